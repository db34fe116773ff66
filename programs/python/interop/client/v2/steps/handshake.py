"""`init`, `auth` and the other steps that need no session."""

from interop.client.run import expect, expect_among
from interop.client.v2.run import Run, Step
from interop.fixtures import AUTH_METHOD, EXT, V2
from interop.values import compact


async def initialize(run: Run) -> str:
    await run.open()
    return f"protocolVersion={run.profile['protocolVersion']} info={compact(run.profile['info'])}"


async def agent_capabilities(run: Run) -> None:
    expect("capabilities", run.profile.get("capabilities"), V2["agent"]["capabilities"])


async def agent_info(run: Run) -> None:
    expect("the name's start", run.profile["info"]["name"][: len("interop-")], "interop-")


async def login(run: Run) -> None:
    expect_among("authMethods", run.profile.get("authMethods"), {"methodId": AUTH_METHOD})
    await run.agent.login(AUTH_METHOD)


async def logout(run: Run) -> None:
    expect_among("authMethods", run.profile.get("authMethods"), {"methodId": AUTH_METHOD})
    await run.agent.logout()


async def ext_request(run: Run) -> None:
    expect("result", await run.agent.ext_method(EXT["method"][1:], EXT["params"]), EXT["result"])


async def close(run: Run) -> None:
    await run.agent.close()
    await run.close()


STEPS: dict[str, Step] = {
    "init.initialize": initialize,
    "init.agent-capabilities": agent_capabilities,
    "init.agent-info": agent_info,
    "auth.authenticate": login,
    "auth.logout": logout,
    "ext.client-request": ext_request,
    "conn.close": close,
}
