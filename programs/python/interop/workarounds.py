"""A workaround hides a fault of the SDK. The runner switches one off to show that fault."""

import os


def works_around(fault: str) -> bool:
    return os.environ.get("WITHOUT_WORKAROUND") != fault
