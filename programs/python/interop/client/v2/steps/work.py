"""The `state`, `stop`, `perm` and `cancel` steps: how work goes on, and how it ends."""

from collections.abc import Iterable
from itertools import dropwhile, groupby

from interop.client.run import expect, expect_among, promptly
from interop.client.v2.run import Run, Step
from interop.client.v2.session import states


async def running(run: Run) -> None:
    updates = (await run.turn("hello")).updates
    kinds = ("state_update", "agent_message_chunk")
    events = (u.get("state", "chunks") for u in updates if u["sessionUpdate"] in kinds)
    since = dropwhile(lambda event: event == "idle", events)
    expect("the order", _changes(since), ["running", "chunks", "idle"])


async def requires_action(run: Run) -> None:
    session = await run.session()
    _, answer = await session.start_asking("#permission allow")
    await session.expect_state("requires_action")
    answer()
    await session.expect_stop("end_turn")
    since = dropwhile(lambda state: state != "requires_action", states(session.updates))
    expect("the states", _changes(since), ["requires_action", "running", "idle"])


def stops_with(reason: str) -> Step:
    async def step(run: Run) -> None:
        await run.turn(f"#stop {reason}", reason)

    return step


async def permission_selected(run: Run) -> None:
    session = await run.turn("#permission allow")
    expect("permission requests", len(session.inbox.asked), 1)
    expect_among("chunks", session.chunks(), "permission: selected allow")


async def permission_cancelled(run: Run) -> None:
    session = await run.session()
    _, answer = await session.start_asking("#permission hold")
    await session.cancel()
    answer()
    await promptly("cancelled turn", session.expect_stop("cancelled"))


async def permission_withdrawn(run: Run) -> None:
    session = await run.session()
    await session.start_asking("#permission hold")
    await session.cancel()
    withdrawn = run.handlers.wait_until(lambda: session.inbox.withdrawn, None)
    await promptly("$/cancel_request", withdrawn)
    await promptly("cancelled turn", session.expect_stop("cancelled"))


async def cancel(run: Run) -> None:
    session = await run.session()
    await session.start_slow()
    await session.cancel()
    await promptly("cancelled turn", session.expect_stop("cancelled"))


def _changes(items: Iterable[str]) -> list[str]:
    """Without the items that repeat the one before."""
    return [item for item, _ in groupby(items)]


STEPS: dict[str, Step] = {
    "state.running": running,
    "state.requires-action": requires_action,
    "stop.max_tokens": stops_with("max_tokens"),
    "stop.refusal": stops_with("refusal"),
    "stop.max_turn_requests": stops_with("max_turn_requests"),
    "perm.selected": permission_selected,
    "perm.cancelled": permission_cancelled,
    "perm.withdrawn": permission_withdrawn,
    "cancel.prompt": cancel,
}
