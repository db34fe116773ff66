"""Finds out how the peer answered a request that this side cancelled.

The SDK forgets a request when its task is cancelled, whatever the peer goes on to do, so only an
observer of the connection can tell whether the cancellation worked.
"""

import asyncio

from acp.connection import StreamDirection, StreamEvent

from interop.fixtures import Json

REQUEST_CANCELLED = -32800


class CancellationWatch:
    """A stream observer that, once armed, waits for the answer to the next cancelled request."""

    def __init__(self) -> None:
        self._answer: asyncio.Future[Json] | None = None
        self._cancelled: object = None
        self._responses: list[Json] = []

    def arm(self) -> asyncio.Future[Json]:
        self._cancelled, self._responses = None, []
        self._answer = asyncio.get_running_loop().create_future()
        return self._answer

    def __call__(self, event: StreamEvent) -> None:
        if self._answer is None or self._answer.done():
            return
        message = event.message
        if event.direction is StreamDirection.INCOMING:
            if "method" not in message and message.get("id") is not None:
                self._responses.append(message)
        elif message.get("method") == "$/cancel_request":
            self._cancelled = message["params"]["requestId"]
        # Over HTTP the answer can come before the SDK reports that the notification went out.
        for response in self._responses:
            if response["id"] == self._cancelled:
                self._answer.set_result(response)
                return
