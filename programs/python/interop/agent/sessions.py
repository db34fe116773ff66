"""The sessions, which belong to the process and outlive its connections."""

import asyncio
import uuid
from dataclasses import dataclass, field

from acp import RequestError

from interop.fixtures import BOOLEAN_OPTION, FIXTURES, GROUPED_OPTION, SELECT_OPTION, Json


@dataclass(eq=False)
class Session:
    cwd: str
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    mode: str = FIXTURES["modes"]["currentModeId"]
    # The config options that have been set, by id.
    values: dict[str, str | bool] = field(default_factory=dict)
    grouped: bool = False
    closed: bool = False
    # The text of each plain prompt.
    history: list[str] = field(default_factory=list)
    # One future for each running turn. It resolves to the method that cancelled the turn.
    turns: set[asyncio.Future[str]] = field(default_factory=set)

    def config_options(self, booleans: bool) -> list[Json]:
        offered = [SELECT_OPTION] + [BOOLEAN_OPTION] * booleans + [GROUPED_OPTION] * self.grouped
        return [o | {"currentValue": self.values.get(o["id"], o["currentValue"])} for o in offered]

    def cancel_turns(self, method: str) -> None:
        for cancelled in self.turns:
            if not cancelled.done():
                cancelled.set_result(method)


class Sessions(dict[str, Session]):
    """Indexing by an unknown id raises the protocol's error for it."""

    def __missing__(self, session_id: str) -> Session:
        raise RequestError.session_not_found(session_id)

    def add(self, session: Session) -> Session:
        self[session.id] = session
        return session

    def active(self, session_id: str) -> Session:
        session = self[session_id]
        if session.closed:
            raise RequestError.session_not_found(session_id)
        return session

    def reopen(self, session_id: str) -> Session:
        session = self[session_id]
        session.closed = False
        return session
