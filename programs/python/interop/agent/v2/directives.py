"""The work for each prompt: plain text is echoed, and text that starts with `#` is a directive."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar
from uuid import uuid4

from acp import RequestError
from acp.experimental.v2 import schema

from interop.agent.turn import invalid_params
from interop.agent.v2.session import Session, Work
from interop.fixtures import ALLOW_OPTION, EXT, FIXTURES, Json, emitted
from interop.values import compact, offers, plain

T = TypeVar("T")

_TICK = 0.1
_TICKS = 100


@dataclass
class Peer:
    """What the client has said on one connection."""

    capabilities: Json | None = None
    last_notification: str = "none"


def work_for(text: str, peer: Peer) -> Work:
    """Raises for an unknown directive: a prompt can be refused only before it is inserted."""
    if not text.startswith("#"):
        return _says("echo: ", text)
    match text.split(" "):
        case ["#slow"]:
            return _tick
        case ["#stop", "max_tokens" | "max_turn_requests" | "refusal" as reason]:
            return _says("stop", stop=reason)
        case ["#permission", "allow"]:
            return _ask_permission
        case ["#permission", "hold"]:
            return partial(_ask_permission, stop="cancelled")
        case ["#elicit", "form"]:
            is_offered = offers(peer.capabilities, "elicitation.form")
            return _ask_form if is_offered else _says("elicit error capability")
        case ["#emit", "agent_thought_chunk" as kind]:
            return _sends(emitted(kind) | {"messageId": str(uuid4())})
        case ["#emit", "tool_call_update" as kind]:
            return _sends(emitted("tool_call") | {"sessionUpdate": kind}, emitted(kind))
        case ["#emit", "plan"]:
            plan = {"type": "items", "planId": "plan"} | FIXTURES["emit"]["plan"]
            return _sends({"sessionUpdate": "plan_update", "plan": plan})
        case ["#emit", "session_info_update" | "usage_update" as kind]:
            return _sends(emitted(kind))
        case ["#ext", "request", method] if method.startswith("_"):
            return partial(_ext_request, method[1:])
        case ["#ext", "notify", method] if method.startswith("_"):
            return partial(_ext_notify, method[1:])
        case ["#ext", "last-notification"]:
            return _says(f"ext last: {peer.last_notification}")
    raise invalid_params(f"unknown directive: {text[:80].splitlines()[0]}")


def _says(*chunks: str, stop: str | None = None) -> Work:
    async def work(session: Session) -> str | None:
        for chunk in chunks:
            await session.say(chunk)
        return stop

    return work


def _sends(*updates: Json) -> Work:
    async def work(session: Session) -> None:
        for update in updates:
            if update["sessionUpdate"] == "session_info_update":
                session.title = update["title"]
            await session.update(update)

    return work


async def _tick(session: Session) -> None:
    for _ in range(_TICKS):
        await session.say("tick")
        await asyncio.sleep(_TICK)


async def _ask(session: Session, request: Callable[[], Awaitable[T]]) -> T:
    """Sends a request that the user must answer."""
    await session.report("requires_action")
    try:
        answer = await request()
    except RequestError:
        await session.report("running")
        raise
    await session.report("running")
    return answer


async def _ask_permission(session: Session, stop: str | None = None) -> str | None:
    fixture = FIXTURES["permission"]
    # A finished tool call never starts again, so each request has one of its own.
    update = {"sessionUpdate": "tool_call_update", "toolCallId": str(uuid4())}
    call = fixture["toolCall"] | {"toolCallId": update["toolCallId"]}
    request = partial(
        session.client.request_permission,
        session.id,
        call["title"],
        [schema.PermissionOption.model_validate(option) for option in fixture["options"]],
        subject=schema.ToolCallPermissionSubjectVariant.model_validate(
            {"type": "tool_call", "toolCall": call}
        ),
    )
    status = "cancelled"
    try:
        await session.update(update | call)
        outcome = plain((await _ask(session, request)).outcome)
        if outcome["outcome"] == "selected":
            status = "completed" if outcome["optionId"] == ALLOW_OPTION else "failed"
            await session.say(f"permission: selected {outcome['optionId']}")
        else:
            await session.say("permission: cancelled")
    finally:
        await session.update(update | {"status": status})
    return stop


async def _ask_form(session: Session) -> None:
    form = FIXTURES["elicitation"]["form"]
    request = partial(
        session.client.create_elicitation,
        form["message"],
        "form",
        session_id=session.id,
        requested_schema=schema.ElicitationSchema.model_validate(form["requestedSchema"]),
    )
    answer = plain(await _ask(session, request))
    await session.say(f"elicit: {answer['action']} {compact(answer.get('content'))}")


async def _ext_request(method: str, session: Session) -> None:
    await session.say(f"ext: {compact(await session.client.ext_method(method, EXT['params']))}")


async def _ext_notify(method: str, session: Session) -> None:
    await session.client.ext_notification(method, EXT["params"])
    await session.say("ext notified")
