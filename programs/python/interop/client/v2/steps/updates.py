"""The `update`, `elicit` and `ext` steps: one turn, and what it must bring."""

from interop.client.run import expect_among, mismatch
from interop.client.v2.run import Run, Step
from interop.fixtures import EXT, FIXTURES, UPDATE_GRACE, Json, emitted
from interop.values import compact, includes

_CALL = {key: emitted("tool_call")[key] for key in ("toolCallId", "title")}
_PLAN = {"type": "items"} | FIXTURES["emit"]["plan"]
_FORM_CONTENT = FIXTURES["elicitation"]["formAnswer"]["content"]


async def echo(run: Run) -> None:
    await (await run.session()).echo("hello")


def emits(kind: str, *wanted: Json) -> Step:
    """`#emit <kind>` must bring these updates in this order, or else the kind's fixture."""

    async def step(run: Run) -> None:
        updates = (await run.turn(f"#emit {kind}")).updates
        got = [u for u in updates if u["sessionUpdate"] not in ("state_update", "user_message")]
        rest = iter(got)
        for want in wanted or [emitted(kind)]:
            if not any(includes(update, want) for update in rest):
                raise mismatch("updates", want, got)

    return step


def says(prompt: str, chunk: str) -> Step:
    async def step(run: Run) -> None:
        expect_among("chunks", (await run.turn(prompt)).chunks(), chunk)

    return step


async def agent_notification(run: Run) -> None:
    await run.turn(f"#ext notify {EXT['notification']}")
    notes = run.handlers.notifications[EXT["notification"]]
    await run.handlers.wait_until(lambda: notes, UPDATE_GRACE)
    expect_among(EXT["notification"], notes, EXT["params"])


async def client_notification(run: Run) -> None:
    await run.agent.ext_notification(EXT["notification"][1:], EXT["params"])
    await says("#ext last-notification", f"ext last: {EXT['notification']}")(run)


STEPS: dict[str, Step] = {
    "update.agent_message_chunk": echo,
    "update.agent_thought_chunk": emits("agent_thought_chunk"),
    "update.tool_call_update": emits(
        "tool_call_update",
        {"sessionUpdate": "tool_call_update"} | _CALL,
        emitted("tool_call_update"),
    ),
    "update.plan": emits("plan", {"sessionUpdate": "plan_update", "plan": _PLAN}),
    "update.session_info_update": emits("session_info_update"),
    "update.usage_update": emits("usage_update"),
    "elicit.form": says("#elicit form", f"elicit: accept {compact(_FORM_CONTENT)}"),
    "ext.agent-request": says(f"#ext request {EXT['method']}", f"ext: {compact(EXT['result'])}"),
    "ext.agent-notification": agent_notification,
    "ext.client-notification": client_notification,
}
