"""The client's `terminal/*` methods, on real child processes."""

import asyncio
import os
import signal
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from acp import RequestError, schema


class Terminal:
    def __init__(self, process: asyncio.subprocess.Process, byte_limit: int | None) -> None:
        self._process = process
        self._byte_limit = byte_limit
        self._output = bytearray()
        self._truncated = False
        self.exited = asyncio.create_task(self._collect())

    async def _collect(self) -> schema.TerminalExitStatus:
        assert self._process.stdout
        while data := await self._process.stdout.read(1 << 16):
            self._output += data
            if self._byte_limit is not None and len(self._output) > self._byte_limit:
                del self._output[: len(self._output) - self._byte_limit]
                self._truncated = True
        code = await self._process.wait()
        if code < 0:
            return schema.TerminalExitStatus(signal=signal.Signals(-code).name)
        return schema.TerminalExitStatus(exit_code=code)

    def output(self) -> schema.TerminalOutputResponse:
        return schema.TerminalOutputResponse(
            # A character that truncation cut in two is left out.
            output=self._output.decode(errors="ignore"),
            truncated=self._truncated,
            exit_status=self.exited.result() if self.exited.done() else None,
        )

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()


class Terminals:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._terminals: dict[str, Terminal] = {}

    async def create_terminal(
        self,
        command: str,
        args: list[str] | None,
        env: list[schema.EnvVariable] | None,
        cwd: str | None,
        output_byte_limit: int | None,
        **_: Any,
    ) -> schema.CreateTerminalResponse:
        process = await asyncio.create_subprocess_exec(
            command,
            *(args or []),
            cwd=cwd or self.folder,
            env=os.environ | {variable.name: variable.value for variable in env or []},
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        terminal_id = str(uuid.uuid4())
        self._terminals[terminal_id] = Terminal(process, output_byte_limit)
        return schema.CreateTerminalResponse(terminal_id=terminal_id)

    async def terminal_output(self, terminal_id: str, **_: Any) -> schema.TerminalOutputResponse:
        return self._find(terminal_id).output()

    async def wait_for_terminal_exit(
        self, terminal_id: str, **_: Any
    ) -> schema.WaitForTerminalExitResponse:
        status = await asyncio.shield(self._find(terminal_id).exited)
        return schema.WaitForTerminalExitResponse(exit_code=status.exit_code, signal=status.signal)

    async def kill_terminal(self, terminal_id: str, **_: Any) -> None:
        self._find(terminal_id).kill()

    async def release_terminal(self, terminal_id: str, **_: Any) -> None:
        self._find(terminal_id).kill()
        del self._terminals[terminal_id]

    async def release_all(self) -> None:
        for terminal_id in list(self._terminals):
            await self.release_terminal(terminal_id)

    def _find(self, terminal_id: str) -> Terminal:
        if terminal_id not in self._terminals:
            raise RequestError.resource_not_found(terminal_id)
        return self._terminals[terminal_id]
