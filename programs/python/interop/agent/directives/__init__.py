"""Prompts that start with `#`. Each directive takes the turn and the text after its name."""

from collections.abc import Awaitable, Callable

from interop.agent.directives import callbacks, files, terminals, timing, updates
from interop.agent.turn import Turn, invalid_params

_DIRECTIVES: dict[str, Callable[[Turn, str], Awaitable[None]]] = {
    "#permission": callbacks.permission,
    "#elicit": callbacks.elicit,
    "#ext": callbacks.extension,
    "#fs": files.fs,
    "#terminal": terminals.terminal,
    "#slow": timing.slow,
    "#hang": timing.hang,
    "#emit": updates.emit,
    "#enum": updates.enum,
    "#config": updates.config,
    "#stop": updates.stop,
    "#meta": updates.meta,
    "#echo-caps": updates.echo_capabilities,
    "#len": updates.length,
    "#big": updates.big,
    "#stream": updates.stream,
}


async def run_directive(turn: Turn) -> None:
    name, _, arguments = turn.block.text.partition(" ")
    if name not in _DIRECTIVES:
        raise invalid_params(f"unknown directive: {name[:80].splitlines()[0]}")
    await _DIRECTIVES[name](turn, arguments)
