"""`#terminal`: runs a command through the client."""

import asyncio
import time

from interop.agent.directives.calls import call_client
from interop.agent.turn import Turn
from interop.fixtures import PROMPTLY


async def terminal(turn: Turn, arguments: str) -> None:
    action, *command = arguments.split(" ")
    if action not in ("run", "kill") or not command:
        raise turn.unknown_directive()

    async def use() -> str:
        created = await turn.client.create_terminal(turn.session.id, command[0], command[1:])
        try:
            return await (_run if action == "run" else _kill)(turn, created.terminal_id)
        finally:
            await turn.client.release_terminal(turn.session.id, created.terminal_id)

    await call_client(turn, "terminal", use, step=f"term.{action}", capability="terminal")


async def _run(turn: Turn, terminal_id: str) -> str:
    code = (await turn.client.wait_for_terminal_exit(turn.session.id, terminal_id)).exit_code
    output = (await turn.client.terminal_output(turn.session.id, terminal_id)).output.strip()
    turn.report("term.run", "hi" in output and code == 0, f"output={output!r} exit={code}")
    return f"terminal: {output} exit={code}"


async def _kill(turn: Turn, terminal_id: str) -> str:
    await asyncio.sleep(0.2)
    killed = time.monotonic()
    await turn.client.kill_terminal(turn.session.id, terminal_id)
    await turn.client.wait_for_terminal_exit(turn.session.id, terminal_id)
    took = time.monotonic() - killed
    turn.report("term.kill", took <= PROMPTLY, f"exited {took:.2f} s after the kill")
    return "terminal killed"
