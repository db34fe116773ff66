// What the SDK leaves to whoever hosts it on a Node HTTP server. The framework apps use it too.

import type { IncomingMessage, Server } from "node:http";
import type { AddressInfo } from "node:net";
import { createNodeWebSocketUpgradeHandler } from "@agentclientprotocol/sdk/experimental/node";
import type { AcpServer } from "@agentclientprotocol/sdk/experimental/server";
import { WebSocketServer } from "ws";
import { worksAround } from "../workarounds.js";

export const HOST = "127.0.0.1";
export const ACP_PATH = "/acp";

// By default, a peer that never answers the close frame holds up a shutdown for 30 s.
const WEBSOCKET_OPTIONS = { noServer: true, closeTimeout: 1000 };

const LOCAL_ORIGIN = /^https?:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/;

/** Whether a request comes from another site's web page. The SDK would let it drive the agent. */
export function isForeign(origin: string | undefined): boolean {
  return origin !== undefined && !LOCAL_ORIGIN.test(origin);
}

export function isAcpPath(request: IncomingMessage): boolean {
  return request.url?.split("?")[0] === ACP_PATH;
}

/**
 * Serves ACP over WebSocket. Upgrades bypass a framework's routes and middleware, and the SDK's
 * handler takes whatever it is given, so the path and the origin are checked here.
 */
export function acceptWebSockets(server: Server, acp: AcpServer): WebSocketServer {
  const webSockets = new WebSocketServer(WEBSOCKET_OPTIONS);
  const upgrade = createNodeWebSocketUpgradeHandler(acp, webSockets);
  server.on("upgrade", (request, socket, head) => {
    const { upgrade: protocol, origin } = request.headers;
    const isForSdk = protocol?.toLowerCase() === "websocket" || !worksAround("h2c-offer");
    if (isForSdk && isAcpPath(request) && !isForeign(origin)) {
      upgrade(request, socket, head);
    } else {
      // Node sends every upgrade offer here, such as the h2c one of Java's HTTP client. Handing
      // the request back without the offer gets it an ordinary answer.
      socket.unshift(Buffer.concat([withoutUpgrade(request), head]));
      server.emit("connection", socket);
    }
  });
  return webSockets;
}

function withoutUpgrade({ method, url, httpVersion, headersDistinct }: IncomingMessage): Buffer {
  const headers = Object.entries(headersDistinct)
    .filter(([name]) => name !== "upgrade")
    .flatMap(([name, values = []]) => values.map((value) => `${name}: ${value}\r\n`));
  return Buffer.from(`${method} ${url} HTTP/${httpVersion}\r\n${headers.join("")}\r\n`, "latin1");
}

/** Tells the runner that the server accepts connections. */
export function announce(server: Server): void {
  console.log(`READY ${(server.address() as AddressInfo).port}`);
}

export function onShutdown(stop: () => Promise<void>): void {
  process.once("SIGTERM", stop).once("SIGINT", stop);
}
