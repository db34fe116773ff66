"""The steps that test the transport: `big`, `http`, `stdio` and `conn`."""

from interop.client.run import Run, Session, Step, StepError, expect, initialize, promptly

_MIB = 1 << 20


def big_prompt(size: int) -> Step:
    async def step(run: Run) -> None:
        await (await run.turn("#len " + "x" * size)).expect_chunk(f"len={size}")

    return step


def big_update(size: int) -> Step:
    async def step(run: Run) -> None:
        session = await run.turn(f"#big {size}")
        await session.expect_chunks(f"{size} characters", bool)
        expect("chunk lengths", [len(chunk) for chunk in session.chunks()], [size])

    return step


async def reconnect(run: Run) -> None:
    run.require("loadSession")
    first = await run.endpoint.connect()
    async with first.resources:
        await initialize(first)
        session = await run.session(first)
        await session.turn("before reconnect")
    second = await run.endpoint.connect()
    async with second.resources:
        await initialize(second)
        await second.agent.load_session(str(run.folder), session.id)
        await Session(second, session.id, session.state).turn("after reconnect")


async def eof_exit(run: Run) -> str:
    connection = await run.endpoint.connect()
    async with connection.resources:
        process = connection.process
        if process is None or process.stdin is None:
            raise StepError("this step needs --transport stdio")
        await initialize(connection, capabilities={})
        process.stdin.close()
        try:
            return f"exit code {await promptly('exit on EOF', process.wait())}"
        except StepError:
            process.kill()
            raise


async def close(run: Run) -> None:
    await run.main.resources.aclose()


STEPS: dict[str, Step] = {
    "big.prompt-1m": big_prompt(_MIB),
    "big.update-1m": big_update(_MIB),
    "big.prompt-8m": big_prompt(8 * _MIB),
    "big.update-8m": big_update(8 * _MIB),
    "http.reconnect": reconnect,
    "stdio.eof-exit": eof_exit,
    "conn.close": close,
}
