"""The `session` steps."""

import asyncio
from contextlib import suppress

from acp import RequestError

from interop.client.run import (
    Run,
    Session,
    Step,
    expect,
    expect_error,
    mismatch,
    promptly,
    text_update,
)
from interop.fixtures import REPLAY_GRACE, UPDATE_GRACE
from interop.values import plain

_MAX_PAGES = 10


async def new(run: Run) -> str:
    session = await run.session()
    if not session.id:
        raise mismatch("sessionId", "an id", session.id)
    return f"sessionId={session.id}"


async def load(run: Run) -> None:
    run.require("loadSession")
    session = await run.turn("hello load")
    await run.main.agent.load_session(str(run.folder), session.id)
    await session.turn("after load")
    # The replay may come late, so only the second prompt's own text proves that it had a chunk.
    await session.expect_chunks("after load", lambda chunks: "after load" in "".join(chunks))


async def load_replay(run: Run) -> None:
    run.require("loadSession")
    session, text = await run.session(), "replay me"
    await session.echo(text)
    session.updates.clear()
    await run.main.agent.load_session(str(run.folder), session.id)
    await session.expect_chunks(text, lambda chunks: any(text in c for c in chunks), REPLAY_GRACE)
    kind = "user_message_chunk"
    expect("replay", await session.update(kind, REPLAY_GRACE), text_update(kind, text))


async def resume(run: Run) -> None:
    run.require("sessionCapabilities.resume")
    session = await run.session()
    await session.echo("before resume")
    session.updates.clear()
    await run.main.agent.resume_session(session.id, str(run.folder))
    await asyncio.sleep(UPDATE_GRACE)
    expect("updates after session/resume", session.updates, [])
    await session.turn("after resume")


async def list_sessions(run: Run) -> None:
    run.require("sessionCapabilities.list")
    cwd = run.folder / "list"
    cwd.mkdir(exist_ok=True)
    session = await run.session(subfolder=cwd.name)
    listed, cursor = {}, None
    for _ in range(_MAX_PAGES):
        page = await run.main.agent.list_sessions(str(cwd), cursor)
        listed.update({info.session_id: info.cwd for info in page.sessions})
        if (cursor := page.next_cursor) is None:
            break
    expect("listed sessions", listed, {session.id: str(cwd)})


async def close(run: Run) -> None:
    run.require("sessionCapabilities.close")
    session = await run.session()
    async with session.slow_turn() as turn:
        await run.main.agent.close_session(session.id)
        with suppress(RequestError):
            expect("#slow", await promptly("end of the turn", turn), {"stopReason": "cancelled"})
    await expect_error("a prompt after session/close", session.prompt("after close"))


async def delete(run: Run) -> None:
    run.require("sessionCapabilities.delete")
    await run.main.agent.delete_session((await run.session()).id)
    await run.main.agent.delete_session("no-such-session")


async def multi(run: Run) -> None:
    first, second = await run.session(), await run.session()
    async with first.slow_turn() as turn:
        try:
            await second.echo("multi B")
        finally:
            await run.main.agent.cancel(first.id)
        # How a cancelled turn ends is the matter of `cancel.prompt`.
        with suppress(RequestError):
            if (await turn)["stopReason"] == "end_turn":
                raise mismatch("the turns", "an overlap", "the first one's end_turn")
    expect("the first session's chunks", sorted(set(first.chunks())), ["tick"])


async def fork(run: Run) -> None:
    parent = await run.turn("before fork")
    forked = await run.main.agent.fork_session(parent.id, str(run.folder))
    if forked.session_id == parent.id:
        raise mismatch("the fork's sessionId", "a new id", parent.id)
    await Session(run.main, forked.session_id, plain(forked)).turn("in fork")


STEPS: dict[str, Step] = {
    "session.new": new,
    "session.load": load,
    "session.load-replay": load_replay,
    "session.resume": resume,
    "session.list": list_sessions,
    "session.close": close,
    "session.delete": delete,
    "session.multi": multi,
    "session.fork": fork,
}
