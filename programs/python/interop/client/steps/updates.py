"""The `update`, `stop` and `enum` steps."""

from acp import schema

from interop.client.run import Run, Step, expect, expect_among, says
from interop.fixtures import FIXTURES, SELECT_OPTION, UNKNOWN_ENUMS, choices

_EMIT = FIXTURES["emit"]


async def message_chunk(run: Run) -> None:
    await (await run.session()).echo("hello")


def emits(kind: str) -> Step:
    async def step(run: Run) -> None:
        session = await run.turn(f"#emit {kind}")
        expect(kind, await session.update(kind), _EMIT[kind])

    return step


async def tool_call(run: Run) -> None:
    session = await run.turn("#emit tool_call")
    got = {"status": "pending"} | await session.update("tool_call")  # The protocol's default.
    expect("tool_call", got, _EMIT["tool_call"])


async def tool_call_update(run: Run) -> None:
    kind = "tool_call_update"
    session = await run.turn(f"#emit {kind}")
    update = await session.update(kind)
    expect(kind, update, _EMIT[kind])
    announced = {"sessionUpdate": "tool_call", "toolCallId": update["toolCallId"]}
    expect_among("earlier updates", session.updates[: session.updates.index(update)], announced)


async def tool_call_name(run: Run) -> None:
    session = await run.turn("#emit tool_call name=read_file")
    expect("tool_call", await session.update("tool_call"), {"name": "read_file"})


async def config_option_update(run: Run) -> None:
    session = await run.turn("#emit config_option_update")
    options = (await session.update("config_option_update"))["configOptions"]
    wanted = {"id": SELECT_OPTION["id"], "currentValue": choices(SELECT_OPTION)[-1]}
    expect_among("configOptions", options, wanted)


def stops(reason: str) -> Step:
    async def step(run: Run) -> None:
        await run.turn(f"#stop {reason}", reason)

    return step


async def enum_tool_call(run: Run) -> None:
    session = await run.turn("#enum tool_call")
    await session.expect_chunk("after-enum")
    got, sent = await session.update("tool_call", grace=0), UNKNOWN_ENUMS["toolCall"]
    expect("tool_call id", got["toolCallId"], sent["toolCallId"])
    for key, default in (("status", "pending"), ("kind", "other")):
        if got.get(key, default) != default:
            expect(f"tool_call {key}", got[key], sent[key])


async def enum_plan(run: Run) -> None:
    session = await run.turn("#enum plan")
    await session.expect_chunk("after-enum")
    entries = (await session.update("plan", grace=0))["entries"]
    if entries:
        expect("plan entries", entries, UNKNOWN_ENUMS["plan"]["entries"])


async def enum_stop(run: Run) -> None:
    session = await run.turn("#enum stop", UNKNOWN_ENUMS["stopReason"])
    await session.turn("after enum")


async def enum_audience(run: Run) -> None:
    audience = UNKNOWN_ENUMS["audience"]
    # model_construct skips the validation that would refuse the unknown role.
    annotations = schema.Annotations.model_construct(audience=audience)
    block = schema.TextContentBlock(type="text", text="#enum audience", annotations=annotations)
    session = await run.turn(block)
    await session.expect_chunks("the audience", bool)
    if session.chunks() != [f"audience: {audience[0]}"]:
        expect("chunks", session.chunks(), [f"audience: {','.join(audience)}"])


STEPS: dict[str, Step] = {
    "update.agent_message_chunk": message_chunk,
    "update.user_message_chunk": emits("user_message_chunk"),
    "update.agent_thought_chunk": emits("agent_thought_chunk"),
    "update.tool_call": tool_call,
    "update.tool_call_update": tool_call_update,
    "update.tool_call-name": tool_call_name,
    "update.plan": emits("plan"),
    "update.available_commands_update": emits("available_commands_update"),
    "update.current_mode_update": emits("current_mode_update"),
    "update.config_option_update": config_option_update,
    "update.session_info_update": emits("session_info_update"),
    "update.usage_update": emits("usage_update"),
    "update.unknown": says("#emit unknown", "after-unknown"),
    "stop.max_tokens": stops("max_tokens"),
    "stop.refusal": stops("refusal"),
    "stop.max_turn_requests": stops("max_turn_requests"),
    "enum.tool_call": enum_tool_call,
    "enum.plan": enum_plan,
    "enum.stop": enum_stop,
    "enum.audience": enum_audience,
}
