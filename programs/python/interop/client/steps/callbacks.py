"""The steps in which the agent calls the client: `perm`, `fs`, `term` and `elicit`."""

import json
import time

from interop.client.run import Run, Session, Step, StepError, expect, mismatch, promptly, says
from interop.fixtures import ALLOW_OPTION, FIXTURES, PROMPTLY, UPDATE_GRACE, Json

_CONTENT: str = FIXTURES["fsReadContent"]
_ELICITATION = FIXTURES["elicitation"]


def permission_request(session: Session) -> Json:
    """The session's one permission request."""
    requests = session.connection.handlers.permission_requests[session.id]
    if len(requests) != 1 or not requests[0]["options"]:
        raise mismatch("permission requests", "one, with options", requests)
    return requests[0]


async def expect_notification(run: Run, prompt: str, method: str, params: Json) -> None:
    received = run.main.handlers.notifications[method]
    received.clear()
    await run.turn(prompt)
    if not await run.main.handlers.arrivals.wait_until(lambda: params in received, UPDATE_GRACE):
        raise mismatch(method, params, received)


async def permission_selected(run: Run) -> None:
    session = await run.turn("#permission allow")
    permission_request(session)
    await session.expect_chunk(f"permission: selected {ALLOW_OPTION}")


async def permission_cancelled(run: Run) -> None:
    session = await run.session()
    cancelled = 0.0

    async def cancel() -> None:
        nonlocal cancelled
        cancelled = time.monotonic()
        await run.main.agent.cancel(session.id)

    run.main.handlers.cancel_on_permission[session.id] = cancel
    await session.turn("#permission hold", "cancelled")
    permission_request(session)
    if (took := time.monotonic() - cancelled) > PROMPTLY:
        raise StepError(f"TIMEOUT: the turn ended {took:.1f} s after session/cancel")


async def write(run: Run) -> None:
    path, content = run.folder / "fs-write.txt", "interop write"
    await (await run.turn(f"#fs write {path} {content}")).expect_chunk("fs write ok")
    expect("the file", path.read_text(), content)


async def read_fixture(run: Run, action: str, arguments: str = "") -> Session:
    path = run.folder / "fs-read.txt"
    path.write_text(_CONTENT)
    return await run.turn(f"#fs {action} {path}{arguments}")


async def read(run: Run) -> None:
    await (await read_fixture(run, "read")).expect_chunk(_CONTENT)


async def read_range(run: Run) -> None:
    session = await read_fixture(run, "read-range", " line=2 limit=1")
    line = _CONTENT.splitlines()[1]
    await session.expect_chunks(line, lambda chunks: line in map(str.strip, chunks))


async def read_missing(run: Run) -> None:
    session = await run.turn(f"#fs read-missing {run.folder}/no-such-file.txt")
    start = "fs read error"
    await session.expect_chunks(start, lambda chunks: any(c.startswith(start) for c in chunks))


async def kill(run: Run) -> None:
    session = await run.session()
    await promptly("end of the turn", session.turn("#terminal kill sleep 30"))
    await session.expect_chunk("terminal killed")


async def elicit_form(run: Run) -> None:
    session, answer = await run.turn("#elicit form"), _ELICITATION["formAnswer"]
    start = f"elicit: {answer['action']} "
    await session.expect_chunks(start, lambda chunks: "".join(chunks).startswith(start))
    expect("content", json.loads("".join(session.chunks()).removeprefix(start)), answer["content"])


async def elicit_complete(run: Run) -> None:
    params = {"elicitationId": _ELICITATION["url"]["elicitationId"]}
    await expect_notification(run, "#elicit url", "elicitation/complete", params)


STEPS: dict[str, Step] = {
    "perm.selected": permission_selected,
    "perm.cancelled": permission_cancelled,
    "fs.write": write,
    "fs.read": read,
    "fs.read-range": read_range,
    "fs.read-missing": read_missing,
    "term.run": says("#terminal run echo hi", "terminal: hi exit=0"),
    "term.kill": kill,
    "elicit.form": elicit_form,
    "elicit.complete": elicit_complete,
}
