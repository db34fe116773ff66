"""The STEP line, which both programs print."""

_DETAIL_LIMIT = 400


def step_line(step: str, passed: bool, seconds: float, detail: str) -> str:
    text = "".join(c if c.isprintable() else " " for c in detail[:_DETAIL_LIMIT])
    return f"STEP {step} {'PASS' if passed else 'FAIL'} ({int(seconds * 1000)} ms) -> {text}"
