"""A v2 session: its messages, its state and its work."""

import asyncio
import copy
import time
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from uuid import uuid4

from acp import RequestError
from acp.experimental.v2 import AgentSideConnection, schema
from pydantic import TypeAdapter

from interop.fixtures import V2, Json

# Does the work for one prompt, and may give a stop reason other than `end_turn`.
Work = Callable[["Session"], Coroutine[None, None, str | None]]

_UPDATE: TypeAdapter[schema.SessionUpdate] = TypeAdapter(schema.SessionUpdate)


class Session:
    def __init__(self, cwd: str, client: AgentSideConnection) -> None:
        self.id = str(uuid4())
        self.cwd = cwd
        # The connection that created or last resumed it.
        self.client = client
        self.options: list[Json] = copy.deepcopy(V2["configOptions"])
        # By idempotency key.
        self.message_ids: dict[str, str] = {}
        self.title: str | None = None
        self.active_at = time.monotonic()
        self.closed = False
        self._history: dict[str, Json] = {}
        self._state: Json = {"state": "idle"}
        self._answer_id = ""
        # The work of prompts that are inserted, and wait for that of an earlier one.
        self._queue: deque[Work] = deque()
        self._worker: asyncio.Task[None] | None = None
        self._turn: asyncio.Task[str | None] | None = None
        # Keeps live updates out of a replay.
        self._sending = asyncio.Lock()

    async def insert(self, content: list[Json], work: Work, key: str | None) -> str:
        """Adds a prompt to the conversation, and returns its `messageId`."""
        message_id = str(uuid4())
        message = {"sessionUpdate": "user_message", "messageId": message_id, "content": content}
        if key:
            self.message_ids[key] = message_id
        self.active_at = time.monotonic()
        self._queue.append(work)
        if self._turn is None:
            # The turn exists at once, so that a cancel right behind the prompt finds it.
            self._turn = self._next_turn()
            self._worker = asyncio.create_task(self._work())
        async with self._sending:
            self._history[message_id] = message
            await self._send(message)
        return message_id

    def _next_turn(self) -> asyncio.Task[str | None] | None:
        async def play(work: Work) -> str | None:
            self._answer_id = str(uuid4())
            await self._report_running()
            return await work(self)

        return asyncio.create_task(play(self._queue.popleft())) if self._queue else None

    async def _report_running(self) -> None:
        if self._state["state"] == "idle":
            await self.report("running")

    async def _work(self) -> None:
        while turn := self._turn:
            await asyncio.wait([turn])
            if turn.cancelled():
                # It may not have begun.
                await self._report_running()
                await self.report("idle", stopReason="cancelled")
            elif turn.exception():
                error = RequestError.internal_error().to_error_obj()
                await self.report("idle", stopReason="error", error=error)
            elif not self._queue:
                await self.report("idle", stopReason=turn.result() or "end_turn")
            self._turn = self._next_turn()

    def cancel(self) -> None:
        """The SDK withdraws a request that the work is waiting for."""
        self._queue.clear()
        if self._turn and not self._turn.cancelling():
            self._turn.cancel()

    async def close(self) -> None:
        self.closed = True
        self.cancel()
        if self._worker:
            await asyncio.wait([self._worker])

    async def resume(self, client: AgentSideConnection, replays: bool) -> None:
        async with self._sending:
            self.client, self.closed = client, False
            if replays:
                for update in [*self._history.values(), {"sessionUpdate": "replay_complete"}]:
                    await self._send(update)
            await self._send({"sessionUpdate": "session_info_update", "title": self.title})
            await self._send({"sessionUpdate": "state_update"} | self._state)

    async def report(self, state: str, **more: object) -> None:
        async with self._sending:
            self._state = {"state": state, **more}
            await self._send({"sessionUpdate": "state_update"} | self._state)

    async def say(self, text: str) -> None:
        """Adds a chunk to the answer of the current turn."""
        block = {"type": "text", "text": text}
        empty = {"sessionUpdate": "agent_message", "messageId": self._answer_id, "content": []}
        async with self._sending:
            self._history.setdefault(self._answer_id, empty)["content"].append(block)
            await self._send(empty | {"sessionUpdate": "agent_message_chunk", "content": block})

    async def update(self, update: Json) -> None:
        async with self._sending:
            await self._send(update)

    async def _send(self, update: Json) -> None:
        # The session outlives a connection.
        with suppress(ConnectionError):
            await self.client.session_update(self.id, _UPDATE.validate_python(update))
