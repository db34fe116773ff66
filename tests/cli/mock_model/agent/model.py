"""One streamed request to OpenAI Chat Completions."""

import asyncio
import codecs
import json
import os
from urllib.parse import urlsplit

from wire import RpcError, has

kept_open = []


class ModelError(Exception):
    pass


async def choices(model, messages, tools):
    """Yields the choice of each event."""
    url = urlsplit(os.environ["OPENAI_BASE_URL"] + "/chat/completions")
    request = {"model": model, "stream": True, "messages": messages}
    body = json.dumps(request | ({"tools": tools} if tools else {})).encode()
    reader, writer = await asyncio.open_connection(url.hostname, url.port)
    try:
        head = f"POST {url.path} HTTP/1.1\r\nhost: {url.netloc}\r\ncontent-length: {len(body)}"
        writer.write(f"{head}\r\n\r\n".encode() + body)
        status = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
        if status == "401" and not has("expired-login-is-internal-error"):
            raise RpcError(-32000, "Log in again")
        if status != "200":
            raise ModelError(f"The model gave HTTP {status}")
        decoder, text = codecs.getincrementaldecoder("utf-8")("replace"), ""
        while size := int(await reader.readuntil(b"\r\n"), 16):
            packet = (await reader.readexactly(size + 2))[:-2]
            text += decoder.decode(packet, final=has("decodes-each-packet"))
            *lines, text = text.split("\n")
            for line in lines:
                if line.startswith('data: {"id"'):
                    for choice in json.loads(line[6:])["choices"]:
                        yield choice
    except (asyncio.IncompleteReadError, ConnectionError) as error:
        if not has("takes-broken-stream-for-whole"):
            raise ModelError("The model's stream broke off") from error
    finally:
        if has("keeps-asking"):
            kept_open.append(writer)
        else:
            writer.close()
