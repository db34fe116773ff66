// A Fastify application that serves an ACP agent at /acp, beside its own routes.

import { createNodeHttpHandler } from "@agentclientprotocol/sdk/experimental/node";
import { AcpServer } from "@agentclientprotocol/sdk/experimental/server";
import compress from "@fastify/compress";
import Fastify from "fastify";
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

const acp = new AcpServer({ createAgent: () => createAgent("fastify") });
const handleAcp = createNodeHttpHandler(acp);
// Without forceCloseConnections, a client's kept-alive socket delays the shutdown.
const app = Fastify({ forceCloseConnections: true });

// The SDK reads the body itself. In a plugin of its own, ACP can drop the body parsers without
// taking them from other routes.
await app.register(async (scope) => {
  scope.removeAllContentTypeParsers();
  scope.addContentTypeParser("*", (_request, _body, done) => done(null));
  scope.all(ACP_PATH, (request, reply) => {
    if (isForeign(request.headers.origin)) reply.code(403).send();
    // A response sent through Fastify would keep a stream's headers back until its first event.
    else handleAcp(request.raw, reply.hijack().raw);
  });
  // Not onClose: that runs after the server has closed, which ACP's open streams would prevent.
  scope.addHook("preClose", () => acp.close());
});

await app.register(compress);
app.post("/echo", async (request) => ({ received: request.body }));

acceptWebSockets(app.server, acp);
await app.listen({ port: serverPort(), host: HOST });
onShutdown(() => app.close());
announce(app.server);
