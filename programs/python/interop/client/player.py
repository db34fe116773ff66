"""Plays each step in the version that the client and its agent have settled on."""

from collections.abc import Awaitable, Callable
from functools import partial

from interop.client.connection import Endpoint
from interop.client.run import Run, Step
from interop.workarounds import works_around

Steps = dict[str, Callable[[], Awaitable[str | None]]]


class Player:
    def __init__(self, endpoint: Endpoint, v1_steps: dict[str, Step], protocol: str) -> None:
        v1 = Run(endpoint)
        self.endpoint = endpoint
        self.steps: Steps = {name: partial(step, v1) for name, step in v1_steps.items()}
        self._closers = [v1.close]
        if protocol != "1":
            self._use_v2(falls_back=protocol == "all")

    def _use_v2(self, falls_back: bool) -> None:
        # Imported late, so that an SDK version without v2 can still be tested in v1.
        from interop.client.v2.run import Run as V2Run
        from interop.client.v2.steps import STEPS

        v2 = V2Run(self.endpoint)
        self._closers.append(v2.close)
        v1_steps = self.steps
        self.steps = {name: partial(step, v2) for name, step in STEPS.items()}

        async def initialize() -> str | None:
            try:
                return await STEPS["init.initialize"](v2)
            except Exception:
                await v2.close()
                if not (falls_back and works_around("fallback") and v2.picked_version == 1):
                    raise
            self.steps = v1_steps
            return await v1_steps["init.initialize"]()

        self.steps["init.initialize"] = initialize

    async def close(self) -> None:
        for close in self._closers:
            await close()
