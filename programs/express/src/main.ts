// An Express application that serves an ACP agent at /acp, beside its own routes.

import { createServer } from "node:http";
import { createNodeHttpHandler } from "@agentclientprotocol/sdk/experimental/node";
import { AcpServer } from "@agentclientprotocol/sdk/experimental/server";
import compression from "compression";
import express from "express";
import { createAgent } from "../../node/src/agent/app.js";
import {
  ACP_PATH,
  acceptWebSockets,
  announce,
  HOST,
  isForeign,
  onShutdown,
} from "../../node/src/agent/hosting.js";
import { serverPort } from "../../node/src/flags.js";

const acp = new AcpServer({ createAgent: () => createAgent("express") });
const handleAcp = createNodeHttpHandler(acp);
const app = express();

// ACP goes ahead of the middleware: express.json() would consume the body that the SDK has to read,
// and compression() would hold back the events of its streams.
app.all(ACP_PATH, (request, response) => {
  if (isForeign(request.headers.origin)) response.sendStatus(403);
  else handleAcp(request, response);
});

app.use(compression(), express.json());
app.post("/echo", (request, response) => {
  response.json({ received: request.body });
});

const server = createServer(app);
acceptWebSockets(server, acp);
server.listen(serverPort(), HOST, () => announce(server));

// The server waits for its sockets, and ACP's streams stay open until the SDK ends them.
onShutdown(async () => {
  server.close();
  await acp.close();
  server.closeAllConnections();
});
