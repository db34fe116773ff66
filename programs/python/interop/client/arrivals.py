"""Waiting for what the agent sends."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from interop.fixtures import Json


class Arrivals:
    def __init__(self) -> None:
        self._recorded = asyncio.Event()

    def record(self, records: list[Json], value: Json) -> None:
        records.append(value)
        self._recorded.set()

    async def wait_until(self, condition: Callable[[], object], seconds: float | None) -> bool:
        """Waits for the records to meet a condition, and says whether they do."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not condition():
                    self._recorded.clear()
                    await self._recorded.wait()
        return bool(condition())
