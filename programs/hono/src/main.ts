// A Hono application that serves an ACP agent at /acp, beside its own routes.

import { createServer } from "node:http";
import { DEFAULT_MAX_REQUEST_BODY_BYTES } from "@agentclientprotocol/sdk/experimental/node";
import { AcpServer } from "@agentclientprotocol/sdk/experimental/server";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { compress } from "hono/compress";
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

const acp = new AcpServer({ createAgent: () => createAgent("hono") });
const app = new Hono();

// compress() leaves event streams alone. The size limit is needed because handleRequest has none.
app.use(compress(), bodyLimit({ maxSize: DEFAULT_MAX_REQUEST_BODY_BYTES }));

// The SDK reads the body itself. Behind a middleware that reads it first, pass cloneRawRequest(c.req).
app.all(ACP_PATH, (c) =>
  isForeign(c.req.header("origin")) ? c.body(null, 403) : acp.handleRequest(c.req.raw),
);

app.post("/echo", async (c) => c.json({ received: await c.req.json() }));

const server = createServer(getRequestListener(app.fetch));
acceptWebSockets(server, acp);
server.listen(serverPort(), HOST, () => announce(server));

// Stop accepting, let the SDK end its streams and WebSockets, then drop the sockets that clients
// keep alive.
onShutdown(async () => {
  server.close();
  await acp.close();
  server.closeAllConnections();
});
