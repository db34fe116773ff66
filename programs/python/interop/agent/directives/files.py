"""`#fs`: reads and writes through the client."""

import asyncio
from collections.abc import Callable

from interop.agent.directives.calls import call_client
from interop.agent.turn import Turn, named_arguments, number
from interop.cancellation import REQUEST_CANCELLED
from interop.fixtures import FIXTURES, PROMPTLY
from interop.values import compact, member

_CONTENT: str = FIXTURES["fsReadContent"]
_READS: dict[str, Callable[[str], bool]] = {
    "read": lambda content: content == _CONTENT,
    "read-range": lambda content: content.strip() == _CONTENT.splitlines()[1],
    "read-missing": lambda _: False,
}


async def fs(turn: Turn, arguments: str) -> None:
    action, _, rest = arguments.partition(" ")
    path, _, rest = rest.partition(" ")
    if path and action == "write":
        await _write(turn, path, rest)
    elif path and action in _READS:
        await _read(turn, action, path, named_arguments(rest.split()))
    elif path and action == "read-slow":
        await _cancel_a_read(turn, path)
    else:
        raise turn.unknown_directive()


async def _write(turn: Turn, path: str, content: str) -> None:
    async def write() -> str:
        await turn.client.write_text_file(turn.session.id, path, content)
        turn.report("fs.write", True, f"wrote {path}")
        return "fs write ok"

    await call_client(turn, "fs write", write, step="fs.write", capability="fs.writeTextFile")


async def _read(turn: Turn, action: str, path: str, named: dict[str, str]) -> None:
    line, limit = (number(named[key]) if key in named else None for key in ("line", "limit"))
    step = f"fs.{action}"

    async def read() -> str:
        content = (await turn.client.read_text_file(turn.session.id, path, line, limit)).content
        turn.report(step, _READS[action](content), f"content={compact(content)}")
        return content

    missing = action == "read-missing"
    await call_client(
        turn, "fs read", read, step=step, capability="fs.readTextFile", error_passes=missing
    )


async def _cancel_a_read(turn: Turn, path: str) -> None:
    step = "cancel-request.agent"
    answer = turn.peer.cancellations.arm()
    cancelled = False

    async def read() -> str:
        nonlocal cancelled
        try:
            # The timeout cancels the call, and the SDK then sends `$/cancel_request`.
            async with asyncio.timeout(0.2):
                early = await turn.client.read_text_file(turn.session.id, path)
        except TimeoutError:
            cancelled = True
            return "cancel-request sent"
        turn.report(step, False, "the read ended before it could be cancelled")
        return early.content

    await call_client(turn, "fs read", read, step=step, capability="fs.readTextFile")
    if not cancelled:
        answer.cancel()
        return
    try:
        response = await asyncio.wait_for(answer, PROMPTLY)
        turn.report(step, member(response, "error.code") == REQUEST_CANCELLED, compact(response))
    except TimeoutError:
        turn.report(step, False, f"TIMEOUT: no answer {PROMPTLY} s after $/cancel_request")
