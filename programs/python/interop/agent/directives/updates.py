"""Directives that only send updates or choose how the turn ends."""

from typing import Any, get_args

from acp import schema

from interop.agent.turn import Turn, invalid_params, named_arguments, number
from interop.fixtures import FIXTURES, SELECT_OPTION, UNKNOWN_ENUMS, Json, choices
from interop.values import compact, message_chunk

_EMIT = FIXTURES["emit"]
_BIG_LIMIT = 64 << 20
_STREAM_LIMIT = 65535


async def emit(turn: Turn, arguments: str) -> None:
    kind, *rest = arguments.split(" ")
    if kind not in _EMIT:
        raise turn.unknown_directive()
    fields = _EMIT[kind]
    match kind:
        case "unknown":
            # The typed call refuses a kind that it does not know.
            params = {"sessionId": turn.session.id, "update": fields}
            await turn.client._conn.send_notification("session/update", params)
            await turn.say("after-unknown")
            return
        case "tool_call":
            fields = fields | named_arguments(rest)
        case "tool_call_update":
            await _send(turn, "tool_call", _EMIT["tool_call"])
        case "current_mode_update":
            turn.session.mode = fields["currentModeId"]
        case "config_option_update":
            turn.session.values[SELECT_OPTION["id"]] = choices(SELECT_OPTION)[-1]
            fields = {"configOptions": turn.peer.config_options(turn.session)}
    await _send(turn, kind, fields)


async def _send(turn: Turn, kind: str, fields: Json) -> None:
    """The SDK validates the fields into its model for that kind, and sends the model."""
    await turn.update({"sessionUpdate": kind} | fields)


async def enum(turn: Turn, what: str) -> None:
    # model_construct skips the validation that would refuse these values.
    if what == "tool_call":
        await turn.update(schema.ToolCallStart.model_construct(**UNKNOWN_ENUMS["toolCall"]))
        await turn.say("after-enum")
    elif what == "plan":
        entries = [schema.PlanEntry.model_construct(**e) for e in UNKNOWN_ENUMS["plan"]["entries"]]
        await turn.update(schema.AgentPlanUpdate(session_update="plan", entries=entries))
        await turn.say("after-enum")
    elif what == "stop":
        turn.stop_reason = UNKNOWN_ENUMS["stopReason"]
        await turn.say("stop")
    elif what == "audience":
        annotations, wanted = turn.block.annotations, UNKNOWN_ENUMS["audience"]
        got: list[Any] = (annotations.audience if annotations else None) or []
        is_sound = got in (wanted, wanted[:1])
        turn.report("enum.audience", is_sound, f"wanted {compact(wanted)}, got {compact(got)}")
        await turn.say(f"audience: {','.join(got) or 'none'}")
    else:
        raise turn.unknown_directive()


async def config(turn: Turn, what: str) -> None:
    if what != "grouped":
        raise turn.unknown_directive()
    turn.session.grouped = True
    options = turn.peer.config_options(turn.session)
    await _send(turn, "config_option_update", {"configOptions": options})


async def stop(turn: Turn, reason: str) -> None:
    if reason not in get_args(schema.StopReason):
        raise turn.unknown_directive()
    turn.stop_reason = reason
    await turn.say("stop")


async def meta(turn: Turn, arguments: str) -> None:
    chunk = message_chunk("meta")
    chunk.field_meta = turn.response_meta = turn.meta or None
    await turn.update(chunk)


async def echo_capabilities(turn: Turn, arguments: str) -> None:
    text = compact(turn.peer.capabilities)
    turn.report("init.client-capabilities", turn.peer.capabilities is not None, text)
    await turn.say(text)


async def length(turn: Turn, payload: str) -> None:
    await turn.say(f"len={len(payload)}")


async def big(turn: Turn, size: str) -> None:
    count = number(size)
    if count > _BIG_LIMIT:
        raise invalid_params(f"#big sends at most {_BIG_LIMIT} bytes")
    await turn.say("x" * count)


async def stream(turn: Turn, chunks: str) -> None:
    count = number(chunks)
    if count > _STREAM_LIMIT:
        raise invalid_params(f"#stream sends at most {_STREAM_LIMIT} chunks")
    for _ in range(count):
        await turn.say("word ")
