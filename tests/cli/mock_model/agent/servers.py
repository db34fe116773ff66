"""The MCP servers of a session."""

import asyncio
import contextlib
import json
import os
import urllib.request
from subprocess import PIPE

from wire import has

kept = []


async def connect(entries):
    """The tools of the servers that work, each with its server's process."""
    tools = {}
    for entry in entries:
        try:
            tools |= await (call_remote(entry) if "url" in entry else start(entry))
        except (OSError, ValueError):
            if has("one-broken-server-fails-session"):
                raise
            if has("stops-at-broken-server"):
                break
    return tools


def as_map(pairs):
    return {pair["name"]: pair["value"] for pair in pairs}


async def call_remote(entry):
    headers = {} if has("drops-server-headers") else as_map(entry["headers"])
    request = urllib.request.Request(entry["url"], b"{}", headers)
    with contextlib.suppress(OSError):
        await asyncio.to_thread(urllib.request.urlopen, request)
    return {}


async def start(entry):
    env = os.environ | ({} if has("drops-server-env") else as_map(entry["env"]))
    command = [entry["command"], *entry["args"]]
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, env=env)
    await call(process, "initialize", protocolVersion="2025-06-18")
    return {tool["name"]: process for tool in (await call(process, "tools/list"))["tools"]}


async def call(process, method, **params):
    if process.returncode is not None:
        raise OSError("The connection is closed")
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    process.stdin.write(json.dumps(request).encode() + b"\n")
    return json.loads(await process.stdout.readline())["result"]


async def end(tools):
    if has("keeps-servers-of-closed-session"):
        kept.append(tools)
    elif not has("shares-servers") and not has("servers-are-kept-by-folder"):
        for process in tools.values():
            process.stdin.close()
            await process.wait()
