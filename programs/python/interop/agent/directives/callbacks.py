"""Directives that put a question to the client: permission, elicitation and extensions."""

from functools import partial

from acp import schema

from interop.agent.directives.calls import call_client
from interop.agent.turn import Turn
from interop.fixtures import ALLOW_OPTION, EXT, FIXTURES, META
from interop.values import compact, includes, plain

_TOOL_CALL = schema.ToolCallUpdate.model_validate(FIXTURES["permission"]["toolCall"])
_OPTIONS = [schema.PermissionOption.model_validate(o) for o in FIXTURES["permission"]["options"]]
_ELICITATION = FIXTURES["elicitation"]
# For each form of `#permission`: the step, and what the client's response must include.
_PERMISSIONS = {
    "allow": ("perm.selected", {"outcome": {"outcome": "selected", "optionId": ALLOW_OPTION}}),
    "allow meta": ("meta.permission", {"_meta": META}),
    "hold": ("perm.cancelled", {"outcome": {"outcome": "cancelled"}}),
}


async def permission(turn: Turn, arguments: str) -> None:
    if arguments not in _PERMISSIONS:
        raise turn.unknown_directive()
    step, wanted = _PERMISSIONS[arguments]

    async def ask() -> str:
        meta = wanted.get("_meta", {})
        answer = await turn.client.request_permission(turn.session.id, _TOOL_CALL, _OPTIONS, **meta)
        got = plain(answer)
        turn.report(step, includes(got, wanted), f"wanted {compact(wanted)}, got {compact(got)}")
        if isinstance(answer.outcome, schema.AllowedOutcome):
            return f"permission: selected {answer.outcome.option_id}"
        return "permission: cancelled"

    await call_client(turn, "permission", ask, step=step)
    if arguments == "hold":
        turn.stop_reason = "cancelled"


async def elicit(turn: Turn, mode: str) -> None:
    if mode not in ("form", "url"):
        raise turn.unknown_directive()
    ask, step = (_elicit_form, "elicit.form") if mode == "form" else (_elicit_url, None)
    await call_client(
        turn, "elicit", partial(ask, turn), step=step, capability=f"elicitation.{mode}"
    )


async def _elicit_form(turn: Turn) -> str:
    form = _ELICITATION["form"]
    mode = schema.ElicitationFormSessionMode(
        session_id=turn.session.id, requested_schema=form["requestedSchema"]
    )
    answer = plain(await turn.client.create_elicitation(form["message"], mode))
    turn.report("elicit.form", includes(answer, _ELICITATION["formAnswer"]), compact(answer))
    return f"elicit: {answer['action']} {compact(answer.get('content'))}"


async def _elicit_url(turn: Turn) -> str:
    link = _ELICITATION["url"]
    mode = schema.ElicitationUrlSessionMode(
        session_id=turn.session.id, elicitation_id=link["elicitationId"], url=link["url"]
    )
    await turn.client.create_elicitation(link["message"], mode)
    await turn.client.complete_elicitation(link["elicitationId"])
    return "elicit url done"


async def extension(turn: Turn, arguments: str) -> None:
    action, _, method = arguments.partition(" ")
    name = method.removeprefix("_")  # The SDK puts the underscore back.

    async def request() -> str:
        result = await turn.client.ext_method(name, EXT["params"])
        turn.report("ext.agent-request", result == EXT["result"], compact(result))
        return f"ext: {compact(result)}"

    if action == "request" and name:
        await call_client(turn, "ext", request, step="ext.agent-request")
    elif action == "notify" and name:
        await turn.client.ext_notification(name, EXT["params"])
        await turn.say("ext notified")
    elif action == "last-notification":
        await turn.say(f"ext last: {turn.peer.last_notification}")
    else:
        raise turn.unknown_directive()
