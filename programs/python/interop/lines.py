"""The STEP line, which both programs print."""

import time

_DETAIL_LIMIT = 400


def step_line(step: str, passed: bool, started: float, detail: str) -> str:
    """`started` is a reading of time.monotonic()."""
    elapsed_ms = int((time.monotonic() - started) * 1000)
    text = "".join(c if c.isprintable() else " " for c in detail[:_DETAIL_LIMIT])
    return f"STEP {step} {'PASS' if passed else 'FAIL'} ({elapsed_ms} ms) -> {text}"
