"""ASGI middleware around the SDK's routes. Neither class reads or holds back a body."""

import re
import sys
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOCAL_ORIGIN = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_LOGGED_HEADERS = {
    "ct": "content-type",
    "accept": "accept",
    "conn": "acp-connection-id",
    "sess": "acp-session-id",
    "upgrade": "upgrade",
}


@dataclass
class LocalOriginsOnly:
    """Keeps web pages from other hosts away from the agent. The SDK does not check `Origin`."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        origin = None if scope["type"] == "lifespan" else Headers(scope=scope).get("origin")
        if origin is None or _LOCAL_ORIGIN.fullmatch(origin):
            await self.app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("foreign Origin", 403)(scope, receive, send)


@dataclass
class AccessLog:
    """Prints a request's `[http]` line when its response starts, as a stream may never end."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def log_and_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                _log(scope, message["status"])
            elif message["type"] == "websocket.accept":
                _log(scope, 101)
            await send(message)

        await self.app(scope, receive, log_and_send)


def _log(scope: Scope, status: int) -> None:
    headers = Headers(scope=scope)
    fields = " ".join(f'{key}="{headers.get(name, "")}"' for key, name in _LOGGED_HEADERS.items())
    # The path as it was sent: decoded, it could hold a line break.
    request = f"{scope.get('method', 'GET')} {scope['raw_path'].decode('latin-1')}"
    sys.stderr.write(f"[http] {request} HTTP/{scope['http_version']} -> {status} {fields}\n")
