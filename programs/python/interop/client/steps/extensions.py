"""The `ext`, `meta` and `error` steps. The SDK adds the underscore to an extension's name."""

from acp import RequestError

from interop.client.run import Run, Step, expect, expect_error, says
from interop.client.steps.callbacks import expect_notification, permission_request
from interop.fixtures import EXT, META
from interop.values import compact

_NOTE: str = EXT["notification"]


async def agent_notification(run: Run) -> None:
    await expect_notification(run, f"#ext notify {_NOTE}", _NOTE, EXT["params"])


async def client_request(run: Run) -> None:
    result = await run.main.agent.ext_method(EXT["method"].removeprefix("_"), EXT["params"])
    expect("result", result, EXT["result"])


async def client_notification(run: Run) -> None:
    await run.main.agent.ext_notification(_NOTE.removeprefix("_"), EXT["params"])
    await (await run.turn("#ext last-notification")).expect_chunk(f"ext last: {_NOTE}")


async def prompt_meta(run: Run) -> None:
    session = await run.session()
    expect("response", await session.prompt("#meta", **META), {"_meta": META})
    wanted = {"content": {"text": "meta"}, "_meta": META}
    expect("chunk", await session.update("agent_message_chunk"), wanted)


async def permission_meta(run: Run) -> None:
    session = await run.turn("#permission allow meta")
    expect("the request's _meta", permission_request(session)["_meta"], META)


async def method_not_found(run: Run) -> None:
    # The SDK has no call for an arbitrary method.
    error = await expect_error("providers/list", run.main.agent.list_providers())
    expect("error code", error.code, RequestError.method_not_found("").code)
    await run.session()


STEPS: dict[str, Step] = {
    "ext.agent-request": says(f"#ext request {EXT['method']}", f"ext: {compact(EXT['result'])}"),
    "ext.agent-notification": agent_notification,
    "ext.client-request": client_request,
    "ext.client-notification": client_notification,
    "meta.prompt": prompt_meta,
    "meta.permission": permission_meta,
    "error.method-not-found": method_not_found,
}
