"""The steps of `--mode raw`, in which the raw agent answers a prompt badly."""

from contextlib import suppress

from acp import RequestError
from pydantic import ValidationError

from interop.client.run import Run, Step, expect_error, says


async def error_no_message(run: Run) -> str:
    session = await run.session()
    error = await expect_error("the prompt", session.prompt("#raw error-no-message"))
    await run.session()
    return f"error {error.code}"


async def null_id_response(run: Run) -> None:
    await run.turn("#raw null-id-response")
    await run.session()


async def null_result(run: Run) -> None:
    session = await run.session()
    with suppress(RequestError, ValidationError):
        await session.prompt("#raw null-result")
    await run.session()


STEPS: dict[str, Step] = {
    "raw.error-no-message": error_no_message,
    "raw.null-id-response": null_id_response,
    "raw.unknown-update": says("#raw unknown-update", "after-unknown"),
    "raw.null-result": null_result,
}
