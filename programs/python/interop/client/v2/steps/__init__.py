"""The steps that the client knows in v2, by id."""

from interop.client.v2.run import Step
from interop.client.v2.steps import handshake, prompts, sessions, updates, work

_GROUPS = (handshake, sessions, prompts, work, updates)

STEPS: dict[str, Step] = {name: step for group in _GROUPS for name, step in group.STEPS.items()}
