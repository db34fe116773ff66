"""The agent's methods. The SDK spreads a request's members and its `_meta` over the keywords."""

import asyncio
from collections.abc import Callable
from typing import Any, cast

from acp import Agent, RequestError, schema
from acp.agent.connection import AgentSideConnection

from interop.agent.directives import run_directive
from interop.agent.sessions import Session, Sessions
from interop.agent.turn import Peer, Turn, invalid_params, report
from interop.fixtures import (
    AUTH_METHOD,
    EXT,
    FIXTURES,
    GROUPED_OPTION,
    OTHER_MODE,
    Json,
    choices,
    implementation,
)
from interop.values import plain, text_block


def agent_factory(language: str) -> Callable[[AgentSideConnection], Agent]:
    """Makes one agent for each connection, all on the same sessions."""
    sessions = Sessions()
    # `Agent` lists every method of the protocol. The SDK answers -32601 for those left out.
    return lambda client: cast(Agent, InteropAgent(language, sessions, Peer(client)))


class InteropAgent:
    def __init__(self, language: str, sessions: Sessions, peer: Peer) -> None:
        self._language = language
        self._sessions = sessions
        self._peer = peer

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None, **_: Any
    ) -> schema.InitializeResponse:
        self._peer.capabilities = plain(client_capabilities) if client_capabilities else None
        profile = dict(FIXTURES["agent"])
        terminal_method = profile.pop("terminalAuthMethod")
        # Given plain values, the SDK would take every method for a terminal one.
        profile["authMethods"] = [schema.AuthMethodAgent(**m) for m in profile["authMethods"]]
        if self._peer.offers("auth.terminal"):
            profile["authMethods"].append(schema.TerminalAuthMethod(**terminal_method))
        profile["agentInfo"] = implementation(profile["agentInfo"], self._language)
        return schema.InitializeResponse.model_validate(profile)

    async def authenticate(self, method_id: str, **_: Any) -> None:
        report("auth.authenticate", method_id == AUTH_METHOD, f"methodId={method_id}")

    async def logout(self, **_: Any) -> None:
        """There is no login to undo."""

    async def new_session(self, cwd: str, **_: Any) -> schema.NewSessionResponse:
        session = self._sessions.add(Session(cwd))
        return schema.NewSessionResponse(session_id=session.id, **self._state(session))

    async def load_session(self, session_id: str, **_: Any) -> schema.LoadSessionResponse:
        session = self._sessions.reopen(session_id)
        for text in list(session.history):
            said = schema.UserMessageChunk(
                session_update="user_message_chunk", content=text_block(text)
            )
            await self._peer.client.session_update(session_id, said)
            await self._peer.echo(session, text)
        return schema.LoadSessionResponse(**self._state(session))

    async def resume_session(self, session_id: str, **_: Any) -> schema.ResumeSessionResponse:
        return schema.ResumeSessionResponse(**self._state(self._sessions.reopen(session_id)))

    async def fork_session(self, session_id: str, cwd: str, **_: Any) -> schema.ForkSessionResponse:
        history = list(self._sessions.active(session_id).history)
        session = self._sessions.add(Session(cwd, history=history))
        return schema.ForkSessionResponse(session_id=session.id, **self._state(session))

    async def list_sessions(
        self, cwd: str | None, cursor: str | None, **_: Any
    ) -> schema.ListSessionsResponse:
        if cursor is not None:
            raise invalid_params("unknown cursor: the list has one page")
        found = (session for session in self._sessions.values() if cwd in (None, session.cwd))
        return schema.ListSessionsResponse(
            sessions=[schema.SessionInfo(session_id=s.id, cwd=s.cwd) for s in found]
        )

    async def close_session(self, session_id: str, **_: Any) -> None:
        session = self._sessions.get(session_id)
        running = len(session.turns) if session else 0
        report("session.close", running > 0, f"known={session is not None} running={running}")
        if session:
            session.closed = True
            session.cancel_turns("session/close")

    async def delete_session(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.pop(session_id, None):
            session.cancel_turns("session/delete")

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        known = session_id in self._sessions
        report("mode.set", known and mode_id == OTHER_MODE, f"known={known} modeId={mode_id}")
        session = self._sessions.active(session_id)
        if all(mode["id"] != mode_id for mode in FIXTURES["modes"]["availableModes"]):
            raise invalid_params(f"unknown mode: {mode_id!r}")
        session.mode = mode_id

    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        session = self._sessions.active(session_id)
        option = next((o for o in self._peer.config_options(session) if o["id"] == config_id), None)
        if option is None:
            raise invalid_params(f"unknown config option: {config_id!r}")
        if value not in ([True, False] if option["type"] == "boolean" else choices(option)):
            raise invalid_params(f"{config_id} cannot be {value!r}")
        session.values[config_id] = value
        if config_id == GROUPED_OPTION["id"]:
            report("config.grouped", value == choices(option)[-1], f"{config_id}={value}")
        options = self._peer.config_options(session)
        return schema.SetSessionConfigOptionResponse.model_validate({"configOptions": options})

    async def prompt(
        self, session_id: str, prompt: list[object], **meta: Any
    ) -> schema.PromptResponse:
        session = self._sessions.active(session_id)
        texts = (block for block in prompt if isinstance(block, schema.TextContentBlock))
        block = next(texts, None) or text_block("")
        turn = Turn(self._peer, session, block, meta, asyncio.get_running_loop().create_future())
        session.turns.add(turn.cancelled)
        try:
            if block.text.startswith("#"):
                await run_directive(turn)
            else:
                session.history.append(block.text)
                await self._peer.echo(session, block.text)
        finally:
            session.turns.remove(turn.cancelled)
        reason: Any = "cancelled" if turn.cancelled.done() else turn.stop_reason
        # Not validated, because `#enum stop` gives a reason that the SDK does not know.
        return schema.PromptResponse.model_construct(
            stop_reason=reason, field_meta=turn.response_meta
        )

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel_turns("session/cancel")

    async def ext_method(self, method: str, params: Json) -> Any:
        if f"_{method}" != EXT["method"]:
            raise RequestError.method_not_found(f"_{method}")
        return EXT["result"]

    async def ext_notification(self, method: str, params: Json) -> None:
        self._peer.last_notification = f"_{method}"

    def _state(self, session: Session) -> Json:
        return {
            "modes": FIXTURES["modes"] | {"currentModeId": session.mode},
            "config_options": self._peer.config_options(session),
        }
