"""A v2 session, as a step sees it. A prompt's result names its message, and a state ends work."""

import asyncio
from collections.abc import Callable
from itertools import dropwhile

from acp.experimental.v2 import ClientSideConnection, schema

from interop.client.run import expect, mismatch
from interop.client.v2.handlers import Handlers
from interop.fixtures import UPDATE_GRACE, Json
from interop.values import includes


class Session:
    def __init__(
        self, agent: ClientSideConnection, handlers: Handlers, cwd: str, created: Json
    ) -> None:
        self.agent = agent
        self.handlers = handlers
        self.cwd = cwd
        # The result of `session/new`.
        self.created = created
        self.id: str = created["sessionId"]
        self.inbox = handlers.sessions[self.id]
        self.updates = self.inbox.updates

    def chunks(self) -> list[str]:
        return [_text([u["content"]]) for u in _of_kind(self.updates, "agent_message_chunk")]

    def ending(self) -> Json | None:
        """The `idle` that ends the work. One from before the work began is only a snapshot."""
        reports = _of_kind(self.updates, "state_update")
        since = dropwhile(lambda u: u["state"] not in ("running", "requires_action"), reports)
        return next((update for update in since if update["state"] == "idle"), None)

    async def prompt(self, text: str, key: str | None = None) -> str:
        """Sends a prompt, and gives its `messageId`."""
        block = schema.TextContentBlock(type="text", text=text)
        return (await self.agent.prompt(self.id, [block], key)).message_id

    async def start(self, text: str) -> str:
        """Forgets the updates so far, and prompts."""
        self.updates.clear()
        return await self.prompt(text)

    async def turn(self, text: str, stop: str = "end_turn") -> str:
        message_id = await self.start(text)
        await self.expect_stop(stop)
        return message_id

    async def echo(self, text: str) -> None:
        await self.turn(text)
        expect("the text", "".join(self.chunks()), f"echo: {text}")

    async def start_slow(self) -> None:
        """Starts `#slow` work, and returns at its first tick."""
        await self.start("#slow")
        await self._while_working("a tick", lambda: "tick" in self.chunks())

    async def start_asking(self, text: str) -> tuple[str, Callable[[], None]]:
        """Returns with a permission request open: the `messageId`, and a call that answers it."""
        self.inbox.may_answer = may_answer = asyncio.Event()
        message_id = await self.start(text)
        await self._while_working("a permission request", lambda: self.inbox.asked)
        return message_id, may_answer.set

    async def _while_working(self, want: str, holds: Callable[[], object]) -> None:
        await self.handlers.wait_until(lambda: holds() or self.ending(), None)
        if not holds():
            raise mismatch("the work", want, self.ending())

    async def cancel(self) -> None:
        self.inbox.cancelled = True
        await self.agent.cancel_session(self.id)

    async def resume(self, replay_from: schema.ReplayFromStartVariant | None = None) -> None:
        """Forgets the updates so far, resumes, and expects the state idle."""
        self.updates.clear()
        await self.agent.resume_session(self.id, self.cwd, replay_from=replay_from)
        await self.expect_state("idle")

    async def expect_stop(self, reason: str) -> None:
        await self.handlers.wait_until(self.ending, None)
        expect("the state", self.ending(), {"stopReason": reason})

    async def expect_state(self, state: str) -> None:
        await self.expect_soon("the state", lambda: states(self.updates)[-1:], [state])

    async def expect_user_message(self, message_id: str, text: str) -> None:
        want = {message_id: text}
        await self.expect_soon("user messages", lambda: messages(self.updates, "user"), want)

    async def expect_soon(self, what: str, got: Callable[[], object], want: object) -> None:
        await self.handlers.wait_until(lambda: includes(got(), want), UPDATE_GRACE)
        expect(what, got(), want)


def states(updates: list[Json]) -> list[str]:
    return [update["state"] for update in _of_kind(updates, "state_update")]


def messages(updates: list[Json], sender: str) -> dict[str, str]:
    """The text of each message of the `user` or `agent` by id, whole or joined from chunks."""
    texts: dict[str, str] = {}
    for update in updates:
        if update["sessionUpdate"] == f"{sender}_message_chunk":
            before = texts.get(update["messageId"], "")
            texts[update["messageId"]] = before + _text([update["content"]])
        elif update["sessionUpdate"] == f"{sender}_message" and "content" in update:
            texts[update["messageId"]] = _text(update["content"])
    return texts


def _of_kind(updates: list[Json], kind: str) -> list[Json]:
    return [update for update in updates if update["sessionUpdate"] == kind]


def _text(blocks: list[Json]) -> str:
    return "".join(block.get("text", "") for block in blocks)
