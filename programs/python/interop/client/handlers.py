"""The client's methods: they serve the agent, and record what it sends for the steps to check."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from acp import RequestError, schema
from pydantic import BaseModel

from interop.client.arrivals import Arrivals
from interop.client.terminals import Terminals
from interop.fixtures import EXT, FIXTURES, Json
from interop.values import plain

_SLOW_READ = 10


class Handlers(Terminals):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # By session id.
        self.updates: defaultdict[str, list[Json]] = defaultdict(list)
        self.permission_requests: defaultdict[str, list[Json]] = defaultdict(list)
        # For a session listed here, a permission request runs the callback and is then cancelled.
        self.cancel_on_permission: dict[str, Callable[[], Awaitable[None]]] = {}
        # The parameters received, by method.
        self.notifications: defaultdict[str, list[Json]] = defaultdict(list)
        self.arrivals = Arrivals()

    async def session_update(self, session_id: str, update: BaseModel, **_: Any) -> None:
        self.arrivals.record(self.updates[session_id], plain(update))

    async def request_permission(
        self,
        session_id: str,
        tool_call: object,
        options: list[schema.PermissionOption],
        **meta: Any,
    ) -> schema.RequestPermissionResponse:
        request = {"options": [plain(option) for option in options], "_meta": meta}
        self.arrivals.record(self.permission_requests[session_id], request)
        outcome: schema.AllowedOutcome | schema.DeniedOutcome
        outcome = schema.DeniedOutcome(outcome="cancelled")
        if cancel := self.cancel_on_permission.get(session_id):
            await cancel()
        elif options:
            chosen = next((option for option in options if option.kind == "allow_once"), options[0])
            outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=outcome, field_meta=meta or None)

    async def write_text_file(
        self, path: str, content: str, **_: Any
    ) -> schema.WriteTextFileResponse:
        self._inside_folder(path).write_bytes(content.encode())
        return schema.WriteTextFileResponse()

    async def read_text_file(
        self, path: str, line: int | None, limit: int | None, **_: Any
    ) -> schema.ReadTextFileResponse:
        if path.endswith("slow.txt"):
            # On `$/cancel_request` the SDK cancels this task and answers -32800.
            await asyncio.sleep(_SLOW_READ)
        try:
            lines = self._inside_folder(path).read_bytes().splitlines(keepends=True)
        except FileNotFoundError:
            raise RequestError.resource_not_found(path) from None
        return schema.ReadTextFileResponse(
            content=b"".join(lines[(line or 1) - 1 :][:limit]).decode()
        )

    def _inside_folder(self, path: str) -> Path:
        resolved = Path(path).resolve()
        if not resolved.is_relative_to(self.folder):
            raise RequestError.invalid_params({"path": path, "reason": f"outside {self.folder}"})
        return resolved

    async def create_elicitation(self, mode: object, **_: Any) -> schema.AcceptElicitationResponse:
        if isinstance(mode, schema.ElicitationFormSessionMode | schema.ElicitationFormRequestMode):
            return schema.AcceptElicitationResponse(**FIXTURES["elicitation"]["formAnswer"])
        return schema.AcceptElicitationResponse(action="accept")

    async def complete_elicitation(self, elicitation_id: str, **_: Any) -> None:
        self.arrivals.record(
            self.notifications["elicitation/complete"], {"elicitationId": elicitation_id}
        )

    async def ext_method(self, method: str, params: Json) -> Any:
        if f"_{method}" != EXT["method"]:
            raise RequestError.method_not_found(f"_{method}")
        return EXT["result"]

    async def ext_notification(self, method: str, params: Json) -> None:
        self.arrivals.record(self.notifications[f"_{method}"], params)
