// The agent program: the handlers of app.ts on the SDK's stdio, HTTP and WebSocket transports.

import { createServer } from "node:http";
import { Readable, Writable } from "node:stream";
import { ndJsonStream } from "@agentclientprotocol/sdk";
import type { AgentConnector } from "@agentclientprotocol/sdk/experimental/v2";
import { Flags } from "../flags.js";
import { LoggedResponse, logRequest } from "./access-log.js";
import { createAgent } from "./app.js";

const LANGUAGE = "typescript";

const flags = new Flags(
  "agent.sh --transport stdio | --transport http|ws --port PORT [--protocol 1|2|all]",
  ["transport", "port", "protocol"],
);
const newAgent = await agentFactory(flags.choice("protocol", ["1", "2", "all"], "1"));

if (flags.choice("transport", ["stdio", "http", "ws"]) === "stdio") {
  const stream = ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin));
  newAgent().connect(stream);
} else {
  await serve(flags.port("port"));
}

async function agentFactory(protocol: "1" | "2" | "all"): Promise<() => AgentConnector> {
  if (protocol === "1") return () => createAgent(LANGUAGE);
  // Loaded here, so that an SDK version without v2 can still be tested in v1.
  const { agentProtocolRouter } = await import("@agentclientprotocol/sdk/experimental/v2");
  const v2 = await import("./v2/app.js");
  if (protocol === "2") return () => v2.createAgent(LANGUAGE);
  return () => agentProtocolRouter().withV1(createAgent(LANGUAGE)).withV2(v2.createAgent(LANGUAGE));
}

async function serve(port: number): Promise<void> {
  // Loaded here, so that an SDK version without a server can still be tested on stdio.
  const { AcpServer } = await import("@agentclientprotocol/sdk/experimental/server");
  const { createNodeHttpHandler } = await import("@agentclientprotocol/sdk/experimental/node");
  const { acceptWebSockets, announce, HOST, isAcpPath, isForeign } = await import("./hosting.js");

  const acp = new AcpServer({ createAgent: newAgent });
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
