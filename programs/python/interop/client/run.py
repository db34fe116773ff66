"""What a step works with: the main connection, its sessions, and ways to state what must hold."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from acp import RequestError, schema

from interop.client.connection import Connection, Endpoint
from interop.fixtures import FIXTURES, PROMPTLY, UPDATE_GRACE, Json, implementation
from interop.values import compact, includes, member, offers, plain, text_block

T = TypeVar("T")


class StepError(Exception):
    """A step's pass rule does not hold."""


def mismatch(what: str, want: object, got: object) -> StepError:
    return StepError(f"{what}: wanted {compact(want)[:170]}, got {compact(got)[:200]}")


def expect(what: str, got: object, want: object) -> None:
    """Objects in `got` may have more members than those in `want`."""
    if not includes(got, want):
        raise mismatch(what, want, got)


def expect_among(what: str, got: list[Any] | None, want: object) -> None:
    if not any(includes(item, want) for item in got or []):
        raise mismatch(what, want, got)


async def expect_error(what: str, call: Awaitable[object]) -> RequestError:
    try:
        result = await call
    except RequestError as error:
        return error
    raise StepError(f"{what}: wanted an error, got {result!r}")


async def promptly(what: str, call: Awaitable[T], seconds: int = PROMPTLY) -> T:
    try:
        return await asyncio.wait_for(call, seconds)
    except TimeoutError:
        raise StepError(f"TIMEOUT: no {what} within {seconds} s") from None


def text_update(kind: str, text: str) -> Json:
    return {"sessionUpdate": kind, "content": {"type": "text", "text": text}}


@dataclass
class Session:
    connection: Connection
    id: str
    # The response that created the session.
    state: Json

    @property
    def updates(self) -> list[Json]:
        return self.connection.handlers.updates[self.id]

    def chunks(self) -> list[str]:
        chunks = (u for u in self.updates if u["sessionUpdate"] == "agent_message_chunk")
        return [member(chunk, "content.text") or "" for chunk in chunks]

    async def prompt(self, prompt: str | schema.TextContentBlock, **meta: Any) -> Json:
        block = text_block(prompt) if isinstance(prompt, str) else prompt
        response: Json = plain(await self.connection.agent.prompt(self.id, [block], **meta))
        return response

    async def turn(self, prompt: str | schema.TextContentBlock, stop: str = "end_turn") -> None:
        expect("stop reason", (await self.prompt(prompt))["stopReason"], stop)

    async def echo(self, text: str) -> None:
        """A plain turn, and the wait for its chunks."""
        self.updates.clear()
        await self.turn(text)
        await self.expect_chunks(f"echo: {text}", lambda c: "".join(c) == f"echo: {text}")

    @asynccontextmanager
    async def slow_turn(self, prompt: str = "#slow") -> AsyncIterator[asyncio.Task[Json]]:
        """Enters once a `#slow` turn has ticked, and does not leave it running."""
        turn = asyncio.create_task(self.prompt(prompt))
        tick = asyncio.create_task(self.connection.handlers.arrivals.wait_until(self.chunks, None))
        try:
            await asyncio.wait([turn, tick], return_when=asyncio.FIRST_COMPLETED)
            if turn.done():
                raise mismatch("#slow", "a running turn", turn.result())
            yield turn
        finally:
            tick.cancel()
            turn.cancel()

    async def expect_chunks(
        self, want: str, holds: Callable[[list[str]], object], grace: float = UPDATE_GRACE
    ) -> None:
        if not await self.connection.handlers.arrivals.wait_until(
            lambda: holds(self.chunks()), grace
        ):
            raise mismatch("chunks", want, self.chunks())

    async def expect_chunk(self, text: str) -> None:
        await self.expect_chunks(text, lambda chunks: text in chunks)

    async def update(self, kind: str, grace: float = UPDATE_GRACE) -> Json:
        """The first update of a kind."""

        def found() -> list[Json]:
            return [update for update in self.updates if update["sessionUpdate"] == kind]

        if not await self.connection.handlers.arrivals.wait_until(found, grace):
            raise mismatch("updates", kind, [update["sessionUpdate"] for update in self.updates])
        return found()[0]


class Run:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.folder = endpoint.folder
        self._main: Connection | None = None
        # The main connection's response to `initialize`.
        self.profile: Json = {}

    @property
    def main(self) -> Connection:
        if self._main is None:
            raise StepError("no connection: init.initialize has not opened one")
        return self._main

    async def open(self) -> None:
        await self.close()
        self._main = await self.endpoint.connect()
        self.profile = await initialize(self._main)

    async def close(self) -> None:
        connection, self._main = self._main, None
        if connection:
            await connection.resources.aclose()

    def require(self, capability: str) -> None:
        """Fails the step if the agent lacks a capability, since calling it would break a rule."""
        capabilities = self.profile.get("agentCapabilities")
        if not offers(capabilities, capability):
            raise mismatch("agentCapabilities", capability, capabilities)

    async def session(self, connection: Connection | None = None, subfolder: str = "") -> Session:
        connection = connection or self.main
        state = await connection.agent.new_session(str(self.folder / subfolder))
        return Session(connection, state.session_id, plain(state))

    async def turn(self, prompt: str | schema.TextContentBlock, stop: str = "end_turn") -> Session:
        """One prompt on a new session."""
        session = await self.session()
        await session.turn(prompt, stop)
        return session


async def initialize(connection: Connection, capabilities: Json | None = None) -> Json:
    client = FIXTURES["client"]
    response = await connection.agent.initialize(
        client["protocolVersion"],
        schema.ClientCapabilities.model_validate(
            client["clientCapabilities"] if capabilities is None else capabilities
        ),
        schema.Implementation(**implementation(client["clientInfo"], "python")),
    )
    expect("protocolVersion", response.protocol_version, client["protocolVersion"])
    profile: Json = plain(response)
    return profile


# A step raises if it fails, and may return the detail of its PASS line.
Step = Callable[[Run], Awaitable[str | None]]


def says(prompt: str, chunk: str) -> Step:
    """The step that sends a prompt, with `{dir}` filled in, and wants one chunk and `end_turn`."""

    async def step(run: Run) -> None:
        session = await run.turn(prompt.replace("{dir}", str(run.folder)))
        await session.expect_chunk(chunk)

    return step
