"""A FastAPI application that serves an ACP agent at /acp, over Streamable HTTP and WebSocket."""

import argparse

import uvicorn
from acp.http.asgi import create_asgi_app
from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware

from interop.agent.handlers import agent_factory
from interop.agent.middleware import AccessLog, LocalOriginsOnly

acp = create_asgi_app(agent_factory("fastapi"), use_unstable_protocol=True)

app = FastAPI()
app.add_middleware(GZipMiddleware)  # It leaves event streams alone, so it may cover /acp.
app.add_middleware(LocalOriginsOnly)
app.add_middleware(AccessLog)

# Take the routes instead of mounting the app. A mount at /acp redirects POSTs and refuses
# WebSockets, and a mount at / hides every route that is added after it.
app.router.routes.extend(acp.routes)


@app.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.post("/echo")
async def echo(body: dict[str, object]) -> dict[str, object]:
    return body


class Server(uvicorn.Server):
    """Ends the ACP connections as soon as the server is told to stop.

    The application's own lifespan is too late for that: uvicorn first waits for every response
    to finish, and an event stream does not finish until its ACP connection ends.
    """

    async def main_loop(self) -> None:
        async with acp.router.lifespan_context(acp):
            print("READY", self.servers[0].sockets[0].getsockname()[1], flush=True)
            await super().main_loop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--transport", required=True, choices=["http", "ws"], help="both are on")
    parser.add_argument("--port", required=True, type=int)
    config = uvicorn.Config(
        app,
        host="127.0.0.1",
        port=parser.parse_args().port,
        access_log=False,
        # Longer than clients keep an idle socket, or a POST can meet one that is just closing.
        timeout_keep_alive=120,
    )
    Server(config).run()


if __name__ == "__main__":
    main()
