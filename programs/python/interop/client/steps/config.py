"""The `mode` and `config` steps."""

from interop.client.run import Run, Session, Step, expect, expect_among
from interop.fixtures import (
    BOOLEAN_OPTION,
    GROUPED_OPTION,
    OTHER_MODE,
    SELECT_OPTION,
    Json,
    choices,
)
from interop.values import member, plain


async def set_mode(run: Run) -> None:
    session = await run.session()
    modes = member(session.state, "modes.availableModes")
    expect_among("availableModes", modes, {"id": OTHER_MODE})
    await run.main.agent.set_session_mode(session.id, OTHER_MODE)


async def on_new(run: Run) -> None:
    wanted = {key: SELECT_OPTION[key] for key in ("id", "type", "currentValue")}
    expect_among("configOptions", (await run.session()).state.get("configOptions"), wanted)


async def set_option(session: Session, offered: list[Json], option: Json, to: str | bool) -> None:
    """Sets an option that was offered. The answer must list all of them, and the new value."""
    expect_among("offered options", offered, {"id": option["id"]})
    response = await session.connection.agent.set_config_option(option["id"], session.id, to)
    options = plain(response).get("configOptions")
    expect_among("configOptions", options, {"id": option["id"], "currentValue": to})
    for other in offered:
        expect_among("configOptions", options, {"id": other["id"]})


def sets(option: Json, value: str | bool) -> Step:
    async def step(run: Run) -> None:
        session = await run.session()
        await set_option(session, session.state.get("configOptions", []), option, value)

    return step


async def grouped(run: Run) -> None:
    session = await run.turn("#config grouped")
    offered = (await session.update("config_option_update"))["configOptions"]
    groups = next((o.get("options") for o in offered if o["id"] == GROUPED_OPTION["id"]), None)
    expect("groups", groups, GROUPED_OPTION["options"])
    await set_option(session, offered, GROUPED_OPTION, choices(GROUPED_OPTION)[-1])


STEPS: dict[str, Step] = {
    "mode.set": set_mode,
    "config.on-new": on_new,
    "config.select": sets(SELECT_OPTION, choices(SELECT_OPTION)[-1]),
    "config.boolean": sets(BOOLEAN_OPTION, True),
    "config.grouped": grouped,
}
