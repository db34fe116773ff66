// `terminal/*`, on real child processes.

import { randomUUID } from "node:crypto";
import * as acp from "@agentclientprotocol/sdk";
import { type Child, type Exit, startChild } from "../child.js";

const DEFAULT_OUTPUT_LIMIT = 1024 * 1024;

class Terminal {
  #output = Buffer.alloc(0);
  #truncated = false;
  #exitStatus?: Exit;

  constructor(
    readonly child: Child,
    readonly outputLimit: number,
  ) {
    const { stdin, stdout, stderr } = child.process;
    stdin.destroy();
    for (const stream of [stdout, stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => this.#append(text));
    }
    child.ended.then((exit) => {
      this.#exitStatus = exit;
    });
  }

  snapshot(): acp.TerminalOutputResponse {
    const output = this.#output.toString();
    return { output, truncated: this.#truncated, exitStatus: this.#exitStatus };
  }

  kill(): void {
    this.child.process.kill("SIGKILL");
  }

  #append(text: string): void {
    const all = Buffer.concat([this.#output, Buffer.from(text)]);
    let start = Math.max(0, all.length - this.outputLimit);
    // The cut must not fall inside a character, whose later bytes are 10xxxxxx.
    while ((all[start] ?? 0) >> 6 === 0b10) start += 1;
    this.#truncated ||= start > 0;
    this.#output = all.subarray(start);
  }
}

export function handleTerminals(app: acp.ClientApp, dir: string): void {
  const terminals = new Map<string, Terminal>();
  const find = ({ terminalId }: { terminalId: string }): Terminal => {
    const terminal = terminals.get(terminalId);
    if (!terminal) throw acp.RequestError.resourceNotFound(terminalId);
    return terminal;
  };
  app
    .onRequest("terminal/create", async ({ params }) => {
      const added = Object.fromEntries((params.env ?? []).map(({ name, value }) => [name, value]));
      const options = { cwd: params.cwd ?? dir, env: { ...process.env, ...added } };
      const child = await startChild(params.command, params.args ?? [], options);
      const terminalId = randomUUID();
      terminals.set(
        terminalId,
        new Terminal(child, params.outputByteLimit ?? DEFAULT_OUTPUT_LIMIT),
      );
      return { terminalId };
    })
    .onRequest("terminal/output", ({ params }) => find(params).snapshot())
    .onRequest("terminal/wait_for_exit", ({ params }) => find(params).child.ended)
    .onRequest("terminal/kill", ({ params }) => find(params).kill())
    .onRequest("terminal/release", ({ params }) => {
      find(params).kill();
      terminals.delete(params.terminalId);
    });
}
