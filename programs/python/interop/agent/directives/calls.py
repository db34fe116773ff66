"""What the directives that call the client have in common: how they fail."""

from collections.abc import Awaitable, Callable

from acp import RequestError
from pydantic import ValidationError

from interop.agent.turn import Turn


async def call_client(
    turn: Turn,
    label: str,
    call: Callable[[], Awaitable[str]],
    *,
    step: str | None,
    capability: str | None = None,
    error_passes: bool = False,
) -> None:
    """Says what `call` returns, or `<label> error <cause>`. `call` reports its own success."""
    passed = False
    if capability and not turn.peer.offers(capability):
        cause, detail = "capability", f"the client does not offer {capability}"
    else:
        try:
            return await turn.say(await call())
        except RequestError as error:
            cause, detail, passed = str(error.code), f"error {error.code}: {error}", error_passes
        except ValidationError as error:
            cause = str(RequestError.internal_error().code)
            detail, passed = f"the SDK refused the result: {error}", error_passes
    if step:
        turn.report(step, passed, detail)
    return await turn.say(f"{label} error {cause}")
