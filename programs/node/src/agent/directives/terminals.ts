// `#terminal`: running a command through the client.

import { setTimeout as sleep } from "node:timers/promises";
import type { CreateTerminalRequest, TerminalOutputRequest } from "@agentclientprotocol/sdk";
import { PROMPTLY_MS } from "../../catalogue.js";
import type { Directives, Turn } from "../turn.js";
import { badArgument } from "./arguments.js";
import { callClient, succeeds } from "./call.js";

const KILL_AFTER_MS = 200;

export const terminals: Directives = {
  "#terminal run": (turn, words) =>
    callClient(turn, {
      ...inTerminal(turn, words, async (terminal) => {
        const { exitCode } = await turn.client.request("terminal/wait_for_exit", terminal);
        const { output } = await turn.client.request("terminal/output", terminal);
        return { exitCode, output };
      }),
      report: ({ output, exitCode }) => `terminal: ${output.trim()} exit=${exitCode}`,
      assertion: {
        id: "term.run",
        wanted: 'output with "hi" and exit code 0',
        holds: succeeds(({ output, exitCode }) => output.includes("hi") && exitCode === 0),
      },
    }),

  "#terminal kill": (turn, words) =>
    callClient(turn, {
      ...inTerminal(turn, words, async (terminal) => {
        await sleep(KILL_AFTER_MS);
        const killed = Date.now();
        await turn.client.request("terminal/kill", terminal);
        await turn.client.request("terminal/wait_for_exit", terminal);
        return { exitAfterMs: Date.now() - killed };
      }),
      report: () => "terminal killed",
      assertion: {
        id: "term.kill",
        wanted: `an exit within ${PROMPTLY_MS} ms`,
        holds: succeeds(({ exitAfterMs }) => exitAfterMs <= PROMPTLY_MS),
      },
    }),
};

/** A call that creates a terminal, uses it, and releases it whatever happens. */
function inTerminal<Result>(
  turn: Turn,
  [command, ...args]: string[],
  use: (terminal: TerminalOutputRequest) => Promise<Result>,
): { label: string; capability: unknown; send: () => Promise<Result> } {
  if (!command) badArgument("#terminal needs a command");
  const { client, session, connection } = turn;
  const params: CreateTerminalRequest = { sessionId: session.id, command, args };
  const send = async (): Promise<Result> => {
    const { terminalId } = await client.request("terminal/create", params);
    const terminal: TerminalOutputRequest = { sessionId: session.id, terminalId };
    try {
      return await use(terminal);
    } finally {
      await client.request("terminal/release", terminal);
    }
  };
  return { label: "terminal", capability: connection.capabilities?.terminal, send };
}
