"""What a directive works with: the client at the other end, and the turn in progress."""

import asyncio
import sys
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from acp import RequestError
from acp.agent.connection import AgentSideConnection
from acp.schema import TextContentBlock

from interop.agent.sessions import Session
from interop.cancellation import CancellationWatch
from interop.fixtures import Json
from interop.lines import step_line
from interop.values import message_chunk, offers


def report(step: str, passed: bool, detail: str, seconds: float = 0) -> None:
    """Prints the agent's side of a step."""
    line = step_line(f"agent.{step}", passed, seconds, detail)
    sys.stderr.write(line + "\n")


def invalid_params(message: str) -> RequestError:
    return RequestError(RequestError.invalid_params().code, message)


@dataclass
class Peer:
    """One connection, and what the client has said on it."""

    client: AgentSideConnection
    capabilities: Json | None = None
    last_notification: str = "none"

    def offers(self, capability: str) -> bool:
        return offers(self.capabilities, capability)

    def config_options(self, session: Session) -> list[Json]:
        return session.config_options(self.offers("session.configOptions.boolean"))

    async def echo(self, session: Session, text: str) -> None:
        for chunk in ("echo: ", text):
            await self.client.session_update(session.id, message_chunk(chunk))

    @cached_property
    def cancellations(self) -> CancellationWatch:
        # The SDK copies every message for its observers, so this one joins only when needed.
        watch = CancellationWatch()
        self.client._conn.add_observer(watch)
        return watch


@dataclass
class Turn:
    peer: Peer
    session: Session
    block: TextContentBlock
    meta: Json
    cancelled: asyncio.Future[str]
    stop_reason: str = "end_turn"
    response_meta: Json | None = None
    started: float = field(default_factory=time.monotonic)

    @property
    def client(self) -> AgentSideConnection:
        return self.peer.client

    async def update(self, update: Any) -> None:
        await self.client.session_update(self.session.id, update)

    async def say(self, text: str) -> None:
        await self.update(message_chunk(text))

    def report(self, step: str, passed: bool, detail: str) -> None:
        report(step, passed, detail, time.monotonic() - self.started)

    def unknown_directive(self) -> RequestError:
        return invalid_params(f"unknown directive: {self.block.text[:80].splitlines()[0]}")


def named_arguments(words: list[str]) -> dict[str, str]:
    """Reads arguments of the form `name=value`."""
    return {name: value for name, _, value in (word.partition("=") for word in words)}


def number(text: str) -> int:
    if not text.isdecimal():
        raise invalid_params(f"not a number: {text[:80]!r}")
    return int(text)
