"""The `session` and `config` steps."""

from acp.experimental.v2 import schema

from interop.client.run import expect, expect_among, mismatch, promptly
from interop.client.v2.run import Run, Step
from interop.client.v2.session import messages, states
from interop.fixtures import V2, Json, choices
from interop.values import includes, plain

_SELECT, _BOOLEAN = V2["configOptions"]


async def new(run: Run) -> str:
    session = await run.session()
    if not session.id:
        raise mismatch("session/new", "a sessionId", session.created)
    return f"sessionId={session.id}"


async def resume(run: Run) -> None:
    session = await run.turn("before resume")
    await session.resume()
    kinds = [update["sessionUpdate"] for update in session.updates]
    if any(kind.startswith(("user_message", "agent_message", "replay_complete")) for kind in kinds):
        raise mismatch("updates", "no replay", kinds)
    await session.echo("after resume")


async def replay(run: Run) -> None:
    session = await run.session()
    message_id = await session.turn("replay me")
    await run.agent.close_session(session.id)
    await session.resume(schema.ReplayFromStartVariant(type="start"))
    kinds = [update["sessionUpdate"] for update in session.updates]
    if kinds.count("replay_complete") != 1:
        raise mismatch("updates", "one replay_complete", kinds)
    marker = kinds.index("replay_complete")
    history, live = session.updates[:marker], session.updates[marker:]
    expect("user messages", [*messages(history, "user").items()], [(message_id, "replay me")])
    expect("agent messages", [*messages(history, "agent").values()], ["echo: replay me"])
    expect("the state", states(live)[-1:], ["idle"])


async def listing(run: Run) -> None:
    (run.endpoint.folder / "list").mkdir(exist_ok=True)
    session = await run.session("list")
    listed = plain(await run.agent.list_sessions(session.cwd))["sessions"]
    expect_among("sessions", listed, {"sessionId": session.id, "cwd": session.cwd})


async def close(run: Run) -> None:
    session = await run.session()
    await session.start_slow()
    await run.agent.close_session(session.id)
    await promptly("end of the work", session.expect_stop("cancelled"))


async def delete(run: Run) -> None:
    expect("capabilities", run.profile.get("capabilities"), {"session": {"delete": {}}})
    for session_id in ((await run.session()).id, "no-such-session"):
        await run.agent.delete_session(session_id)


async def multi(run: Run) -> None:
    a, b = await run.session(), await run.session()
    await a.start_slow()
    try:
        await b.echo("multi B")
    finally:
        await a.cancel()
    await run.handlers.wait_until(a.ending, None)
    if includes(a.ending(), {"stopReason": "end_turn"}):
        raise mismatch("the turns", "an overlap", "the first one's end_turn")
    expect("the first session's chunks", sorted(set(a.chunks())), ["tick"])


async def options_on_new(run: Run) -> None:
    want = {key: _SELECT[key] for key in ("configId", "type", "currentValue")}
    expect_among("configOptions", (await run.session()).created.get("configOptions"), want)


def sets(option: Json, value: str | bool) -> Step:
    """The answer must have the new value, and all the other options."""

    async def step(run: Run) -> None:
        session, named = await run.session(), {"configId": option["configId"]}
        offered = session.created.get("configOptions", [])
        expect_among("configOptions", offered, named)
        answer = plain(await run.agent.set_config_option(option["configId"], session.id, value))
        for other in offered:
            expect_among("configOptions", answer["configOptions"], {"configId": other["configId"]})
        expect_among("configOptions", answer["configOptions"], named | {"currentValue": value})

    return step


STEPS: dict[str, Step] = {
    "session.new": new,
    "session.resume": resume,
    "session.resume-replay": replay,
    "session.list": listing,
    "session.close": close,
    "session.delete": delete,
    "session.multi": multi,
    "config.on-new": options_on_new,
    "config.select": sets(_SELECT, choices(_SELECT)[-1]),
    "config.boolean": sets(_BOOLEAN, True),
}
