"""Directives that keep a turn running, so that it can be cancelled."""

import asyncio
import time

from interop.agent.turn import Turn, named_arguments, number

_TICK = 0.1
_SLOW_TURN = 10


async def slow(turn: Turn, arguments: str) -> None:
    grace = number(named_arguments(arguments.split()).get("grace", "0")) / 1000
    try:
        while not turn.cancelled.done() and time.monotonic() < turn.started + _SLOW_TURN:
            await turn.say("tick")
            await asyncio.wait([turn.cancelled], timeout=_TICK)
    except asyncio.CancelledError:
        # This is how the SDK delivers `$/cancel_request`. It then answers -32800.
        turn.report("cancel-request.client", True, "the handler's task was cancelled")
        raise
    if turn.cancelled.done() and turn.cancelled.result() == "session/cancel":
        turn.report("cancel.prompt", True, "session/cancel reached the turn")
        end = time.monotonic() + grace
        while (left := end - time.monotonic()) > 0:
            await turn.say("tick")
            await asyncio.sleep(min(left, _TICK))


async def hang(turn: Turn, arguments: str) -> None:
    await asyncio.Event().wait()
