"""The client's command line, and the loop that runs the steps and prints their lines."""

import argparse
import asyncio
import os
import tempfile
import time
from collections.abc import Awaitable
from pathlib import Path

from acp import RequestError

from interop.client.connection import Endpoint
from interop.client.player import Player
from interop.client.run import StepError
from interop.client.steps import CATALOGUE, RAW
from interop.fixtures import STEP_TIMEOUT_MS
from interop.lines import step_line
from interop.values import compact


async def attempt(step: Awaitable[str | None], timeout_ms: int) -> tuple[bool, str]:
    try:
        async with asyncio.timeout(timeout_ms / 1000):
            return True, await step or "ok"
    except TimeoutError:
        return False, f"TIMEOUT after {timeout_ms} ms"
    except StepError as error:
        return False, str(error)
    except RequestError as error:
        return False, f"error {error.code}: {error} {compact(error.data)}"
    except Exception as error:  # Whatever else the SDK raises costs one step, not the run.
        return False, f"{type(error).__name__}: {error}"


async def run_steps(player: Player, steps: list[tuple[str, int]]) -> None:
    passes = 0
    for name, timeout_ms in steps:
        passed, detail, seconds = False, "unknown-step", 0.0
        if step := player.steps.get(name):
            started = time.monotonic()
            passed, detail = await attempt(step(), timeout_ms)
            seconds = time.monotonic() - started
        passes += passed
        print(step_line(name, passed, seconds, detail), flush=True)
    await player.close()
    counts = player.endpoint.update_counts
    kinds = "".join(f" upd_{kind}={count}" for kind, count in counts.items())
    fails = len(steps) - passes
    print(f"RESULT pass={passes} fail={fails} updates_total={counts.total()}{kinds}", flush=True)


def listed(variable: str) -> list[str]:
    return [item.strip() for item in os.environ.get(variable, "").split(",") if item.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="client.sh", allow_abbrev=False)
    parser.add_argument("--transport", required=True, choices=["stdio", "http", "ws"])
    parser.add_argument("--url")
    parser.add_argument("--mode", default="catalogue", choices=["catalogue", "raw"])
    parser.add_argument("--protocol", default="1", choices=["1", "2", "all"])
    args = parser.parse_args()
    address = os.environ.get("AGENT_CMD") if args.transport == "stdio" else args.url
    if not address:
        parser.error("stdio needs AGENT_CMD, and http and ws need --url")
    if not listed("STEPS"):
        parser.error("STEPS must list step ids, separated by commas")
    try:
        default = int(os.environ.get("STEP_TIMEOUT_MS") or STEP_TIMEOUT_MS)
        pairs = (item.split("=") for item in listed("STEP_TIMEOUTS"))
        timeouts = {name.strip(): int(ms) for name, ms in pairs}
    except ValueError:
        parser.error("STEP_TIMEOUT_MS must be a number, and STEP_TIMEOUTS id=ms,id=ms")
    steps = [(name, timeouts.get(name, default)) for name in listed("STEPS")]

    if args.transport != "stdio":
        os.environ["no_proxy"] = "127.0.0.1,localhost,::1"
    with tempfile.TemporaryDirectory(prefix="interop-python-") as folder:
        endpoint = Endpoint(args.transport, address, Path(folder).resolve())
        player = Player(endpoint, RAW if args.mode == "raw" else CATALOGUE, args.protocol)
        asyncio.run(run_steps(player, steps))


main()
