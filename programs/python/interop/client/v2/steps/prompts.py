"""The `prompt` steps: how a prompt becomes a message."""

import asyncio

from interop.client.run import expect, mismatch
from interop.client.v2.run import Run, Step
from interop.client.v2.session import messages, states
from interop.fixtures import V2


async def message_id(run: Run) -> None:
    session = await run.session()
    first = await session.turn("same text")
    await session.expect_user_message(first, "same text")
    second = await session.turn("same text")
    _expect_new(second, first)
    await session.expect_user_message(second, "same text")


async def retry(run: Run) -> None:
    session = await run.session()
    first = await session.prompt("only once", V2["idempotencyKey"])
    await session.expect_stop("end_turn")
    await session.expect_user_message(first, "only once")
    session.updates.clear()
    expect("messageId", await session.prompt("only once", V2["idempotencyKey"]), first)
    # Whatever the retry set off comes before the end of this turn.
    last = await session.prompt("after retry")
    await session.expect_stop("end_turn")
    expect("the text", "".join(session.chunks()), "echo: after retry")
    await session.expect_soon("user messages", lambda: [*messages(session.updates, "user")], [last])


async def during_work(run: Run) -> None:
    session = await run.session()
    first, answer = await session.start_asking("#permission allow")
    # The agent may hold it until the work ends, so the permission cannot wait for its result.
    sent = asyncio.create_task(session.prompt("during work"))
    answer()
    second = await sent
    _expect_new(second, first)

    def has_ended() -> bool:
        is_echoed = "echo: during work" in "".join(session.chunks())
        return is_echoed and states(session.updates)[-1:] == ["idle"]

    await run.handlers.wait_until(has_ended, None)
    await session.expect_user_message(second, "during work")


def _expect_new(got: str, earlier: str) -> None:
    if got == earlier:
        raise mismatch("messageId", "a new one", got)


STEPS: dict[str, Step] = {
    "prompt.message-id": message_id,
    "prompt.retry": retry,
    "prompt.during-work": during_work,
}
