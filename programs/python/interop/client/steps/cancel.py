"""The `cancel` and `cancel-request` steps."""

import asyncio
import time

from acp import RequestError

from interop.cancellation import REQUEST_CANCELLED
from interop.client.run import Run, Step, StepError, expect, expect_error, promptly
from interop.values import member

_CANCELLED = {"stopReason": "cancelled"}


async def prompt(run: Run) -> None:
    session = await run.session()
    async with session.slow_turn() as turn:
        await run.main.agent.cancel(session.id)
        expect("#slow", await promptly("end of the turn", turn), _CANCELLED)


async def prompt_while_cancelling(run: Run) -> None:
    session = await run.session()
    async with session.slow_turn("#slow grace=1000") as turn:
        await run.main.agent.cancel(session.id)
        error = await expect_error("a prompt while cancelling", session.prompt("during cancel"))
        expect("error code", error.code, RequestError.invalid_request().code)
        expect("#slow", await turn, _CANCELLED)
    await session.turn("after cancel")


async def grace(run: Run) -> None:
    session = await run.session()
    turn = asyncio.create_task(session.prompt("#hang"))
    await asyncio.sleep(0.2)
    await run.main.agent.cancel(session.id)
    expect("#hang", await promptly("end of the turn", turn, seconds=6), _CANCELLED)


async def max_duration(run: Run) -> None:
    session = await run.session()
    sent = time.monotonic()
    error = await expect_error("#hang", session.prompt("#hang"))
    expect("error code", error.code, REQUEST_CANCELLED)
    if not 7 <= (took := time.monotonic() - sent) <= 11:
        raise StepError(f"wanted the error after 7 to 11 s, got it after {took:.1f} s")
    await session.turn("after max-duration")


async def request_from_client(run: Run) -> None:
    session = await run.session()
    async with session.slow_turn() as turn:
        answer = run.main.cancellations.arm()
        turn.cancel()  # The SDK sends `$/cancel_request` for a call whose task is cancelled.
        response = await promptly("answer to the cancelled prompt", answer)
    if member(response, "error.code") != REQUEST_CANCELLED:
        expect("the cancelled prompt", response, {"result": _CANCELLED})


async def request_from_agent(run: Run) -> None:
    session = await run.session()
    await promptly("end of the turn", session.turn(f"#fs read-slow {run.folder}/slow.txt"))
    await session.expect_chunk("cancel-request sent")


async def unknown_request(run: Run) -> None:
    # The pinned SDK has no such call. This is its own name for the method, should it gain one.
    cancel_request = getattr(run.main.agent, "cancel_request", None)
    if cancel_request is None:
        raise StepError("the SDK cannot express $/cancel_request for an id that is not pending")
    responses = run.main.responses
    ids = [999999, next(response["id"] for response in responses if "result" in response)]
    earlier = len(responses)
    for request_id in ids:
        await cancel_request(request_id)
    await run.turn("after cancel-request")
    expect("replies", [r for r in responses[earlier:] if r.get("id") in (None, *ids)], [])


STEPS: dict[str, Step] = {
    "cancel.prompt": prompt,
    "cancel.prompt-while-cancelling": prompt_while_cancelling,
    "cancel.grace": grace,
    "cancel.max-duration": max_duration,
    "cancel-request.client": request_from_client,
    "cancel-request.agent": request_from_agent,
    "cancel-request.unknown": unknown_request,
}
