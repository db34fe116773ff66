"""Serves the SDK's ASGI application with Hypercorn: HTTP/1.1, h2c and WebSocket on one port."""

import asyncio
import socket
import sys
from typing import TYPE_CHECKING, cast

import hypercorn.asyncio
from acp.http.asgi import create_asgi_app
from acp.http.server import AgentFactory
from hypercorn.config import Config
from hypercorn.typing import ASGIFramework

from interop.agent.middleware import AccessLog, LocalOriginsOnly

if TYPE_CHECKING:
    from acp.experimental.negotiation import AgentProtocolRouter


async def serve(factory: "AgentFactory | AgentProtocolRouter", port: int) -> None:
    app = create_asgi_app(factory, use_unstable_protocol=True)
    listener = socket.create_server(("127.0.0.1", port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    port = listener.getsockname()[1]

    config = Config()
    config.bind = [f"fd://{listener.detach()}"]
    config.backlog = socket.SOMAXCONN
    config.loglevel = "WARNING"
    # By default a socket ends at its 1,001st request, and on h2 its event streams go with it.
    config.keep_alive_max_requests = sys.maxsize
    # Every session holds an h2 stream open, and the default allows 100.
    config.h2_max_concurrent_streams = 10_000
    # Longer than clients keep an idle socket, or a POST can meet one that is just closing.
    config.keep_alive_timeout = 120

    async def forever() -> None:
        # Given this, Hypercorn leaves SIGTERM alone, and the process ends at once. Its graceful
        # shutdown would wait for every open stream and socket.
        print("READY", port, flush=True)
        await asyncio.Event().wait()

    served = cast(ASGIFramework, AccessLog(LocalOriginsOnly(app)))
    await hypercorn.asyncio.serve(served, config, shutdown_trigger=forever)
