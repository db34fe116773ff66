"""The client's methods in v2: they serve the agent, and record what it sends."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from acp import RequestError
from acp.experimental.v2 import schema
from pydantic import BaseModel

from interop.client.arrivals import Arrivals
from interop.fixtures import EXT, FIXTURES, Json
from interop.values import plain


@dataclass
class Inbox:
    """What has come for one session, and how its permission requests are answered."""

    updates: list[Json] = field(default_factory=list)
    asked: list[Json] = field(default_factory=list)
    withdrawn: list[Json] = field(default_factory=list)
    # If there is one, permission requests stay open until it is set.
    may_answer: asyncio.Event | None = None
    cancelled: bool = False


class Handlers(Arrivals):
    def __init__(self) -> None:
        super().__init__()
        self.sessions: defaultdict[str, Inbox] = defaultdict(Inbox)
        # The parameters received, by method.
        self.notifications: defaultdict[str, list[Json]] = defaultdict(list)

    async def session_update(self, session_id: str, update: BaseModel, **_: Any) -> None:
        self.record(self.sessions[session_id].updates, plain(update))

    async def request_permission(
        self, session_id: str, title: str, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        inbox, request = self.sessions[session_id], {"title": title}
        self.record(inbox.asked, request)
        outcome = {"outcome": "cancelled"}
        try:
            if inbox.may_answer:
                await inbox.may_answer.wait()
        except asyncio.CancelledError:
            # This is how the SDK reports `$/cancel_request`. Left alone, it would answer -32800.
            self.record(inbox.withdrawn, request)
        else:
            if options and not inbox.cancelled:
                chosen = next((it for it in options if it.kind == "allow_once"), options[0])
                outcome = {"outcome": "selected", "optionId": chosen.option_id}
        return schema.RequestPermissionResponse.model_validate({"outcome": outcome})

    async def create_elicitation(self, mode: str, **_: Any) -> schema.AcceptElicitationResponse:
        if mode != "form":
            raise RequestError.invalid_params({"mode": mode})
        return schema.AcceptElicitationResponse(**FIXTURES["elicitation"]["formAnswer"])

    async def ext_method(self, method: str, params: Json) -> Any:
        if f"_{method}" != EXT["method"]:
            raise RequestError.method_not_found(f"_{method}")
        return EXT["result"]

    async def ext_notification(self, method: str, params: Json) -> None:
        self.record(self.notifications[f"_{method}"], params)
