"""Opens and closes connections to the agent, over the SDK's own transports."""

import asyncio
import os
from collections import Counter
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from acp import Client, connect_to_agent, spawn_agent_process
from acp.client.connection import ClientSideConnection
from acp.connection import StreamDirection, StreamEvent
from acp.core import DEFAULT_STDIO_BUFFER_LIMIT_BYTES
from acp.http.client import create_http_stream
from acp.ws.client import create_websocket_stream

from interop.cancellation import CancellationWatch
from interop.client.handlers import Handlers
from interop.fixtures import FIXTURES, PROMPTLY, Json
from interop.values import member

_COUNTED_KINDS = ["agent_message_chunk", *(kind for kind in FIXTURES["emit"] if kind != "unknown")]

CHILD_OPTIONS: dict[str, Any] = {
    "stderr": asyncio.subprocess.PIPE,
    "limit": DEFAULT_STDIO_BUFFER_LIMIT_BYTES,
}


@dataclass
class Connection:
    agent: ClientSideConnection
    handlers: Handlers
    cancellations: CancellationWatch
    # As they arrived: the SDK hides request ids, and responses that match no request.
    responses: list[Json]
    process: asyncio.subprocess.Process | None
    resources: AsyncExitStack


@dataclass
class Endpoint:
    transport: str
    # A URL, or on stdio the agent's command.
    address: str
    folder: Path
    update_counts: Counter[str] = field(default_factory=Counter)

    @property
    def command(self) -> tuple[str, str, str]:
        return "bash", "-c", f"exec {self.address}"

    async def connect(self) -> Connection:
        handlers, cancellations = Handlers(self.folder), CancellationWatch()
        # `Client` lists every method of the protocol. The SDK answers for those left out.
        client = cast(Client, handlers)
        responses: list[Json] = []

        def keep_response(event: StreamEvent) -> None:
            if event.direction is StreamDirection.INCOMING and "method" not in event.message:
                responses.append(event.message)

        observers = [cancellations, keep_response, self.count_update]
        process = None
        async with AsyncExitStack() as resources:
            resources.push_async_callback(handlers.release_all)
            if self.transport == "stdio":
                # Entered before the child, so that it is left after the SDK has ended the child.
                last = await resources.enter_async_context(AsyncExitStack())
                child = spawn_agent_process(
                    client,
                    *self.command,
                    env=os.environ,
                    transport_kwargs=CHILD_OPTIONS,
                    use_unstable_protocol=True,
                    observers=observers,
                )
                agent, process = await resources.enter_async_context(child)
                watch_child(process, last)
            else:
                stream = await self.open_stream()
                agent = connect_to_agent(
                    client, stream, use_unstable_protocol=True, observers=observers
                )
                resources.push_async_callback(agent.close)
            kept = resources.pop_all()
            return Connection(agent, handlers, cancellations, responses, process, kept)

    async def open_stream(self) -> object:
        if self.transport == "http":
            return create_http_stream(self.address)
        return await create_websocket_stream(self.address)

    def count_update(self, event: StreamEvent) -> None:
        if event.message.get("method") == "session/update":
            kind = member(event.message, "params.update.sessionUpdate")
            self.update_counts[kind if kind in _COUNTED_KINDS else "other"] += 1


def watch_child(process: asyncio.subprocess.Process, resources: AsyncExitStack) -> None:
    """Relays an agent's stderr, and sees that it has ended when `resources` is left."""
    assert process.stderr
    resources.push_async_callback(_reap, process, asyncio.create_task(_relay(process.stderr)))


async def _reap(process: asyncio.subprocess.Process, relay: asyncio.Task[None]) -> None:
    # The child still runs if a step's timeout cut the SDK's shutdown short.
    with suppress(ProcessLookupError):
        process.kill()
    await asyncio.wait([relay, asyncio.create_task(process.wait())], timeout=PROMPTLY)


async def _relay(stderr: asyncio.StreamReader) -> None:
    async for data in stderr:
        line = data.decode(errors="replace").rstrip("\r\n")
        print(line if line.startswith("STEP ") else f"agent| {line}", flush=True)
