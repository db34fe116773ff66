"""The agent's command line."""

import argparse
import asyncio

from acp import run_agent

from interop.agent.handlers import agent_factory


def main() -> None:
    parser = argparse.ArgumentParser(prog="agent.sh", allow_abbrev=False)
    parser.add_argument("--transport", required=True, choices=["stdio", "http", "ws"])
    parser.add_argument("--port", type=int)
    args = parser.parse_args()
    factory = agent_factory("python")
    if args.transport == "stdio":
        # run_agent hands its argument to AgentSideConnection, which also takes a factory.
        asyncio.run(run_agent(factory, use_unstable_protocol=True))  # type: ignore[arg-type]
    elif args.port is None:
        parser.error(f"--transport {args.transport} needs --port")
    else:
        # Imported late, so that a stdio agent starts without loading the HTTP stack.
        from interop.agent.server import serve

        asyncio.run(serve(factory, args.port))


main()
