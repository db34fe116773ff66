"""The agent's command line."""

import argparse
import asyncio
from typing import TYPE_CHECKING

from acp import run_agent

from interop.agent.handlers import agent_factory

if TYPE_CHECKING:
    from acp.experimental.negotiation import AgentProtocolRouter


def _router(has_v1: bool) -> "AgentProtocolRouter":
    # Imported late, so that an SDK version without v2 can still be tested in v1.
    from acp.experimental.negotiation import AgentProtocolRouter

    from interop.agent.v2 import handlers

    v1 = agent_factory("python") if has_v1 else None
    v2 = handlers.agent_factory("python")
    return AgentProtocolRouter(v1=v1, v2=v2, use_unstable_protocol=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="agent.sh", allow_abbrev=False)
    parser.add_argument("--transport", required=True, choices=["stdio", "http", "ws"])
    parser.add_argument("--port", type=int)
    parser.add_argument("--protocol", default="1", choices=["1", "2", "all"])
    args = parser.parse_args()
    factory = agent_factory("python")
    router = None if args.protocol == "1" else _router(has_v1=args.protocol == "all")
    if args.transport == "stdio" and router:
        asyncio.run(router.run())
    elif args.transport == "stdio":
        # run_agent hands its argument to AgentSideConnection, which also takes a factory.
        asyncio.run(run_agent(factory, use_unstable_protocol=True))  # type: ignore[arg-type]
    elif args.port is None:
        parser.error(f"--transport {args.transport} needs --port")
    else:
        # Imported late, so that a stdio agent starts without loading the HTTP stack.
        from interop.agent.server import serve

        asyncio.run(serve(router or factory, args.port))


main()
