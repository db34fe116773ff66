"""What a v2 step works with: the main connection, and new sessions on it."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from acp.connection import StreamDirection, StreamEvent
from acp.experimental.v2 import ClientSideConnection, connect_to_agent, schema
from acp.transports import spawn_stdio_transport

from interop.client.connection import CHILD_OPTIONS, Endpoint, watch_child
from interop.client.run import StepError, expect
from interop.client.v2.handlers import Handlers
from interop.client.v2.session import Session
from interop.fixtures import V2, Json, implementation
from interop.values import member, plain


class Run:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.handlers = Handlers()
        # The response to `initialize`.
        self.profile: Json = {}
        # The version in it. The SDK takes a v1 response for an invalid one.
        self.picked_version: object = None
        self._agent: ClientSideConnection | None = None
        self._resources = AsyncExitStack()

    @property
    def agent(self) -> ClientSideConnection:
        if self._agent is None:
            raise StepError("no connection: init.initialize has not opened one")
        return self._agent

    async def open(self) -> None:
        await self.close()
        observers = [self.endpoint.count_update, self._note_version]
        agent = connect_to_agent(self.handlers, *await self._streams(), observers=observers)
        self._resources.push_async_callback(agent.close)
        client = V2["client"]
        response = await agent.initialize(
            client["protocolVersion"],
            schema.Implementation(**implementation(client["info"], "python")),
            schema.ClientCapabilities.model_validate(client["capabilities"]),
        )
        self._agent, self.profile = agent, plain(response)

    async def _streams(self) -> tuple[object, asyncio.StreamReader | None]:
        if self.endpoint.transport != "stdio":
            return await self.endpoint.open_stream(), None
        # Entered before the child, so that it is left after the SDK has ended the child.
        last = await self._resources.enter_async_context(AsyncExitStack())
        child = spawn_stdio_transport(*self.endpoint.command, env=os.environ, **CHILD_OPTIONS)
        reader, writer, process = await self._resources.enter_async_context(child)
        watch_child(process, last)
        return writer, reader

    def _note_version(self, event: StreamEvent) -> None:
        if event.direction is StreamDirection.INCOMING and self.picked_version is None:
            self.picked_version = member(event.message, "result.protocolVersion")

    async def close(self) -> None:
        self._agent = None
        await self._resources.aclose()

    async def session(self, subfolder: str = "") -> Session:
        agent, cwd = self.agent, str(self.endpoint.folder / subfolder)
        expect("capabilities", self.profile.get("capabilities"), {"session": {}})
        return Session(agent, self.handlers, cwd, plain(await agent.new_session(cwd)))

    async def turn(self, prompt: str, stop: str = "end_turn") -> Session:
        """One prompt on a new session."""
        session = await self.session()
        await session.turn(prompt, stop)
        return session


# A step raises if it fails, and may return the detail of its PASS line.
Step = Callable[[Run], Awaitable[str | None]]
