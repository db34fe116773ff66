// The SDK's three client transports, each with a way to close it and learn how that went.

import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";
import { type AnyMessage, ndJsonStream, type Stream } from "@agentclientprotocol/sdk";
import { type Child, startChild } from "./child.js";

export type Target =
  { transport: "stdio"; command: string } | { transport: "http" | "ws"; url: string };

export interface Link {
  stream: Stream;
  close: () => Promise<unknown>;
  /** The agent's process, on stdio. */
  agent?: Child;
}

type Observer = (message: AnyMessage) => void;

/** How long an agent has to exit after its input ends, and again after SIGTERM. */
const EXIT_GRACE_MS = 2000;

/**
 * Opens a transport. `observe` sees each incoming message before the SDK handles it.
 * The network transports are loaded on demand, since older SDK versions lack them.
 */
export function openLink(target: Target, observe: Observer): Promise<Link> {
  if (target.transport === "stdio") return openStdio(target.command, observe);
  return (target.transport === "http" ? openHttp : openWebSocket)(target.url, observe);
}

async function openStdio(command: string, observe: Observer): Promise<Link> {
  const agent = await startChild("bash", ["-c", `exec ${command}`]);
  const { stdin, stdout, stderr } = agent.process;
  createInterface({ input: stderr, crlfDelay: Infinity }).on("line", (line) => {
    console.log(line.startsWith("STEP ") ? line : `agent| ${line}`);
  });
  const { stream } = tap(ndJsonStream(Writable.toWeb(stdin), Readable.toWeb(stdout)), observe);
  const close = async (): Promise<void> => {
    stdin.end();
    // A signal for a child that has exited is never sent.
    setTimeout(() => agent.process.kill("SIGTERM"), EXIT_GRACE_MS);
    setTimeout(() => agent.process.kill("SIGKILL"), 2 * EXIT_GRACE_MS);
    await agent.ended;
  };
  return { stream, close, agent };
}

async function openHttp(url: string, observe: Observer): Promise<Link> {
  const { createHttpStream } = await import("@agentclientprotocol/sdk/experimental/http-client");
  return tap(createHttpStream(url), observe);
}

async function openWebSocket(url: string, observe: Observer): Promise<Link> {
  const { createWebSocketStream } = await import("@agentclientprotocol/sdk/experimental/ws-client");
  const { WebSocket } = await import("ws");
  let closed: Promise<unknown>;
  class WatchedSocket extends WebSocket {
    constructor(url: string, protocols?: string | string[], options?: object) {
      super(url, protocols, options);
      // The SDK stops listening as it closes, and an error with no listener ends the process.
      this.on("error", () => {});
      closed = new Promise((resolve) => this.on("close", resolve));
    }
  }
  const { stream, close } = tap(createWebSocketStream(url, { WebSocket: WatchedSocket }), observe);
  return { stream, close: () => close().then(() => closed) };
}

/**
 * Passes a stream through unchanged. Its `close` cancels the stream as the SDK's own does, but
 * reports the outcome, such as a refused DELETE, which the SDK discards.
 */
function tap({ readable, writable }: Stream, observe: Observer): Link {
  const reader = readable.getReader();
  const tapped = new ReadableStream<AnyMessage>(
    {
      pull: async (controller) => {
        const { done, value } = await reader.read();
        if (done) return controller.close();
        observe(value);
        controller.enqueue(value);
      },
      cancel: (reason) => reader.cancel(reason),
    },
    { highWaterMark: 0 },
  );
  return { stream: { readable: tapped, writable }, close: () => reader.cancel() };
}
