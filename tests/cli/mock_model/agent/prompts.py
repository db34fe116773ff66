"""Turns the blocks of a prompt into parts for the model."""

from pathlib import Path
from urllib.parse import urlsplit

from wire import RpcError, has


def parts(blocks):
    if has("takes-last-block"):
        blocks = blocks[-1:]
    if has("needs-text") and not any(block["type"] == "text" for block in blocks):
        raise RpcError(-32602, "The prompt is empty")
    all_parts = [part for block in blocks if (part := convert(block))]
    if has("keeps-one-image"):
        images = [part for part in all_parts if part["type"] == "image_url"]
        all_parts = [part for part in all_parts if part not in images[1:]]
    return all_parts


def text(words):
    return {"type": "text", "text": words}


def data(holder, key):
    url = f"data:{holder.get('mimeType', 'application/octet-stream')};base64,{holder[key]}"
    return {"type": "image_url", "image_url": {"url": url}}


def convert(block):
    resource = block.get("resource", {})
    match block["type"]:
        case "text":
            return text(block["text"])
        case "image":
            return None if has("drops-images") else data(block, "data")
        case "resource_link" if has("opens-links-undecoded"):
            return text(block["uri"] + str(Path(urlsplit(block["uri"]).path).stat().st_size))
        case "resource_link":
            return None if has("drops-links") else text(f"See {block['uri']}")
        case "resource" if "text" in resource:
            source = "" if has("embedded-text-loses-its-uri") else resource["uri"]
            return text(source if has("drops-embedded-text") else f"{source}\n{resource['text']}")
        case "resource":
            return None if has("drops-blobs") else data(resource, "blob")
    raise RpcError(-32602, "This type of block is not taken")
