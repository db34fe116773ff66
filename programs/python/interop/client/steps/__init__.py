"""The steps that the client knows, by id, in each of its modes."""

from interop.client.steps import (
    callbacks,
    cancel,
    config,
    extensions,
    handshake,
    raw,
    sessions,
    transport,
    updates,
)

_GROUPS = (handshake, sessions, updates, config, callbacks, cancel, extensions, transport)

CATALOGUE = {name: step for group in _GROUPS for name, step in group.STEPS.items()}
RAW = raw.STEPS | {name: CATALOGUE[name] for name in ("init.initialize", "conn.close")}
