"""The `init` and `auth` steps."""

import json

from interop.client.run import Run, Step, expect, expect_among, expect_error, mismatch
from interop.fixtures import AUTH_METHOD, FIXTURES
from interop.values import compact, member, offers


async def initialize(run: Run) -> str:
    await run.open()
    version, info = run.profile["protocolVersion"], run.profile.get("agentInfo")
    return f"protocolVersion={version} agentInfo={compact(info)}"


async def refused(run: Run) -> None:
    error = await expect_error("initialize", run.open())
    want = {"code": -32022, "data": {"requested": 1, "supported": [2]}}
    expect("the error", error.to_error_obj(), want)


async def agent_capabilities(run: Run) -> None:
    run.require("loadSession")
    for name in FIXTURES["agent"]["agentCapabilities"]["sessionCapabilities"]:
        run.require(f"sessionCapabilities.{name}")


def echoes(*capabilities: str) -> Step:
    async def step(run: Run) -> None:
        session = await run.turn("#echo-caps")
        await session.expect_chunks("the client's capabilities", bool)
        echoed = json.loads("".join(session.chunks()))
        for capability in capabilities:
            if not offers(echoed, capability):
                raise mismatch("echoed capabilities", capability, echoed)

    return step


async def auth_methods(run: Run) -> None:
    expect_among("authMethods", run.profile.get("authMethods"), {"id": AUTH_METHOD})


async def agent_info(run: Run) -> None:
    name = member(run.profile, "agentInfo.name")
    if not (name or "").startswith("interop-"):
        raise mismatch("agentInfo.name", "interop-*", name)


async def authenticate(run: Run) -> None:
    await run.main.agent.authenticate(AUTH_METHOD)


async def logout(run: Run) -> None:
    await run.main.agent.logout()


async def logout_capability(run: Run) -> None:
    run.require("auth.logout")


async def terminal_auth(run: Run) -> None:
    method = FIXTURES["agent"]["terminalAuthMethod"]
    wanted = {"type": method["type"], "id": method["id"]}
    expect_among("authMethods", run.profile.get("authMethods"), wanted)


STEPS: dict[str, Step] = {
    "init.initialize": initialize,
    "init.agent-capabilities": agent_capabilities,
    "init.client-capabilities": echoes("fs.readTextFile", "fs.writeTextFile", "terminal"),
    "init.auth-methods": auth_methods,
    "init.agent-info": agent_info,
    "init.config-boolean": echoes("session.configOptions.boolean"),
    "init.refused": refused,
    "auth.authenticate": authenticate,
    "auth.logout": logout,
    "auth.logout-capability": logout_capability,
    "auth.terminal": terminal_auth,
}
