"""The agent's methods in v2. The SDK spreads a request's members over the keywords."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from acp import RequestError
from acp.experimental.v2 import AgentSideConnection, schema

from interop.agent.turn import invalid_params
from interop.agent.v2.directives import Peer, work_for
from interop.agent.v2.session import Session
from interop.fixtures import AUTH_METHOD, EXT, V2, Json, choices, implementation
from interop.values import plain


def agent_factory(language: str) -> Callable[[AgentSideConnection], "InteropAgent"]:
    """Makes one agent for each connection, all on the same sessions."""
    sessions: dict[str, Session] = {}
    return lambda client: InteropAgent(language, sessions, client)


class InteropAgent:
    def __init__(
        self, language: str, sessions: dict[str, Session], client: AgentSideConnection
    ) -> None:
        self._language = language
        self._sessions = sessions
        self._client = client
        self._peer = Peer()

    async def initialize(
        self, capabilities: schema.ClientCapabilities | None, **_: Any
    ) -> schema.InitializeResponse:
        self._peer.capabilities = plain(capabilities) if capabilities else None
        info = implementation(V2["agent"]["info"], self._language)
        return schema.InitializeResponse.model_validate(V2["agent"] | {"info": info})

    async def login(self, method_id: str, **_: Any) -> None:
        if method_id != AUTH_METHOD:
            raise invalid_params("unknown login method")

    async def logout(self, **_: Any) -> None:
        """There is no login to undo."""

    async def new_session(
        self, cwd: str, mcp_servers: list[object] | None, **_: Any
    ) -> schema.NewSessionResponse:
        _check_setup(cwd, mcp_servers)
        session = Session(cwd, self._client)
        self._sessions[session.id] = session
        return schema.NewSessionResponse.model_validate(
            _options(session) | {"sessionId": session.id}
        )

    async def resume_session(
        self,
        session_id: str,
        cwd: str,
        mcp_servers: list[object] | None,
        replay_from: schema.ReplayFromStartVariant | schema.OtherReplayFrom | None,
        **_: Any,
    ) -> schema.ResumeSessionResponse:
        _check_setup(cwd, mcp_servers)
        if isinstance(replay_from, schema.OtherReplayFrom):
            raise invalid_params("unknown replay cursor")
        if (session := self._sessions.get(session_id)) is None:
            raise RequestError.session_not_found(session_id)
        await session.resume(self._client, replays=replay_from is not None)
        return schema.ResumeSessionResponse.model_validate(_options(session))

    async def list_sessions(
        self, cwd: str | None, cursor: str | None, **_: Any
    ) -> schema.ListSessionsResponse:
        if cursor is not None:
            raise invalid_params("unknown cursor: the list has one page")
        if cwd is not None:
            _check_setup(cwd, None)
        found = [session for session in self._sessions.values() if cwd in (None, session.cwd)]
        found.sort(key=lambda session: -session.active_at)
        return schema.ListSessionsResponse(
            sessions=[schema.SessionInfo(session_id=s.id, cwd=s.cwd) for s in found]
        )

    async def close_session(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            await session.close()

    async def delete_session(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.pop(session_id, None):
            await session.close()

    async def set_config_option(
        self, session_id: str, config_id: str, value: object, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        session = self._active(session_id)
        option = next((o for o in session.options if o["configId"] == config_id), None)
        if option is None:
            raise invalid_params("unknown config option")
        if not (value in choices(option) if "options" in option else isinstance(value, bool)):
            raise invalid_params(f"{config_id} has no such value")
        option["currentValue"] = value
        return schema.SetSessionConfigOptionResponse.model_validate(_options(session))

    async def prompt(
        self,
        session_id: str,
        prompt: list[schema.ContentBlock],
        idempotency_key: str | None,
        **_: Any,
    ) -> schema.PromptResponse:
        session = self._active(session_id)
        if idempotency_key and (earlier := session.message_ids.get(idempotency_key)):
            return schema.PromptResponse(message_id=earlier)
        if any(block.type not in ("text", "resource_link") for block in prompt):
            raise invalid_params("only text and resource links are supported")
        text = next((b.text for b in prompt if isinstance(b, schema.TextContentBlock)), "")
        work = work_for(text, self._peer)
        message_id = await session.insert([plain(b) for b in prompt], work, idempotency_key)
        return schema.PromptResponse(message_id=message_id)

    async def cancel_session(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def ext_method(self, method: str, params: Json) -> Any:
        if f"_{method}" != EXT["method"]:
            raise RequestError.method_not_found(f"_{method}")
        return EXT["result"]

    async def ext_notification(self, method: str, params: Json) -> None:
        self._peer.last_notification = f"_{method}"

    def _active(self, session_id: str) -> Session:
        session = self._sessions.get(session_id)
        if session is None or session.closed:
            raise RequestError.session_not_found(session_id)
        return session


def _options(session: Session) -> Json:
    return {"configOptions": session.options}


def _check_setup(cwd: str, mcp_servers: list[object] | None) -> None:
    if not PurePath(cwd).is_absolute():
        raise invalid_params("cwd must be absolute")
    if mcp_servers:
        raise invalid_params("no MCP transport is supported")
