// The agent program: the handlers of app.ts on the SDK's stdio, HTTP and WebSocket transports.

import { createServer } from "node:http";
import { Readable, Writable } from "node:stream";
import { ndJsonStream } from "@agentclientprotocol/sdk";
import { Flags } from "../flags.js";
import { LoggedResponse, logRequest } from "./access-log.js";
import { createAgent } from "./app.js";

const LANGUAGE = "typescript";

const flags = new Flags("agent.sh --transport stdio | --transport http|ws --port PORT", [
  "transport",
  "port",
]);

if (flags.choice("transport", ["stdio", "http", "ws"]) === "stdio") {
  const stream = ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin));
  createAgent(LANGUAGE).connect(stream);
} else {
  await serve(flags.port("port"));
}

async function serve(port: number): Promise<void> {
  // Loaded here, so that an SDK version without a server can still be tested on stdio.
  const { AcpServer } = await import("@agentclientprotocol/sdk/experimental/server");
  const { createNodeHttpHandler } = await import("@agentclientprotocol/sdk/experimental/node");
  const { acceptWebSockets, announce, HOST, isAcpPath, isForeign } = await import("./hosting.js");

  const acp = new AcpServer({ createAgent: () => createAgent(LANGUAGE) });
  const handleAcp = createNodeHttpHandler(acp);
  const server = createServer({ ServerResponse: LoggedResponse }, (request, response) => {
    if (!isAcpPath(request)) response.writeHead(404).end();
    else if (isForeign(request.headers.origin)) response.writeHead(403).end();
    else handleAcp(request, response);
  });
  // Closing an idle socket races with the client's next POST, which no client may repeat.
  server.keepAliveTimeout = 0;
  acceptWebSockets(server, acp).on("headers", (_, request) => logRequest(request, 101));
  server.listen(port, HOST, () => announce(server));
}
