// A v2 session, as a step sees it. A prompt's result names its message, and a state ends the work.

import * as acp from "@agentclientprotocol/sdk/experimental/v2";
import { show } from "../../output.js";
import { check, expect, matches } from "../expect.js";
import type { Connection } from "./connection.js";

const is = acp.SessionUpdate;

export class Session {
  readonly id: string;
  readonly agent: acp.ClientContext;
  /** Those since the last `start`. */
  updates: acp.SessionUpdate[] = [];
  readonly permissionRequests: acp.RequestPermissionRequest[] = [];
  readonly withdrawn: acp.RequestPermissionRequest[] = [];
  /** Permission requests stay open until this settles. */
  mayAnswer = Promise.resolve();
  isCancelled = false;

  constructor(
    readonly connection: Connection,
    readonly created: acp.NewSessionResponse,
  ) {
    check(created.sessionId, "a sessionId", created);
    this.id = created.sessionId;
    this.agent = connection.agent;
  }

  get chunks(): string[] {
    return this.updates.filter(is.isAgentMessageChunk).map(({ content }) => textOf([content]));
  }

  /** The `idle` that ends the work. One from before the work began is only a snapshot. */
  get ending(): acp.SessionUpdate | undefined {
    const all = this.updates.filter(is.isStateUpdate);
    const began = all.findIndex(({ state }) => state === "running" || state === "requires_action");
    return began < 0 ? undefined : all.slice(began).find(({ state }) => state === "idle");
  }

  /** Sends a prompt, and gives its `messageId`. */
  async prompt(text: string, idempotencyKey?: string): Promise<string> {
    const prompt: acp.ContentBlock[] = [{ type: "text", text }];
    const result = await this.agent.request("session/prompt", {
      sessionId: this.id,
      prompt,
      idempotencyKey,
    });
    check(result.messageId, "a messageId", result);
    return result.messageId;
  }

  /** Forgets the updates so far, and prompts. */
  start(text: string): Promise<string> {
    this.updates = [];
    return this.prompt(text);
  }

  /** Plays a turn that must stop with `end_turn`, and gives its prompt's `messageId`. */
  async turn(text: string): Promise<string> {
    const messageId = await this.start(text);
    await this.expectStop("end_turn");
    return messageId;
  }

  /** Plays a plain turn, and expects its echo. */
  async echo(text: string): Promise<string> {
    await this.turn(text);
    return expect("the text", this.chunks.join(""), `echo: ${text}`);
  }

  /** Starts `#slow` work, and returns at its first tick. */
  async startSlow(): Promise<void> {
    await this.start("#slow");
    await this.#whileWorking("a tick", () => this.chunks.includes("tick"));
  }

  /** Prompts, and returns with the agent's permission request open. `answer` lets it be answered. */
  async startAsking(text: string): Promise<{ messageId: string; answer: () => void }> {
    let answer = (): void => {};
    this.mayAnswer = new Promise((resolve) => {
      answer = resolve;
    });
    const messageId = await this.start(text);
    await this.#whileWorking("a permission request", () => this.permissionRequests.length > 0);
    return { messageId, answer };
  }

  async #whileWorking(wanted: string, holds: () => boolean): Promise<void> {
    await this.connection.until(() => holds() || this.ending);
    check(holds(), wanted, this.ending);
  }

  cancel(): Promise<void> {
    this.isCancelled = true;
    return this.agent.notify("session/cancel", { sessionId: this.id });
  }

  /** Forgets the updates so far, resumes, and expects the state idle. */
  async resume(replayFrom?: acp.ReplayFrom): Promise<void> {
    this.updates = [];
    await this.agent.request("session/resume", {
      sessionId: this.id,
      cwd: this.connection.dir,
      replayFrom,
    });
    await this.expectState("idle");
  }

  async expectStop(stopReason: string): Promise<string> {
    return expect("the state", await this.connection.until(() => this.ending), { stopReason });
  }

  expectState(state: string): Promise<string> {
    return this.expectSoon("the state", () => states(this.updates).at(-1), state);
  }

  expectChunk(text: string): string {
    return check(this.chunks.includes(text), `the chunk ${show(text)}`, this.chunks);
  }

  /** Expects a prompt to have come back under its id. */
  expectUserMessage(messageId: string, text: string): Promise<string> {
    return this.expectSoon("user messages", () => messages(this.updates, "user"), {
      [messageId]: text,
    });
  }

  async expectSoon(what: string, got: () => unknown, wanted: unknown): Promise<string> {
    await this.connection.eventually(() => matches(got(), wanted));
    return expect(what, got(), wanted);
  }
}

export function states(updates: acp.SessionUpdate[]): string[] {
  return updates.filter(is.isStateUpdate).map(({ state }) => state);
}

/** The text of each message by id, whether it came whole or in chunks. */
export function messages(
  updates: acp.SessionUpdate[],
  from: "user" | "agent",
): Record<string, string> {
  const texts = new Map<string, string>();
  for (const update of updates.filter((it) => it.sessionUpdate.startsWith(from))) {
    if (is.isUserMessageChunk(update) || is.isAgentMessageChunk(update)) {
      texts.set(update.messageId, (texts.get(update.messageId) ?? "") + textOf([update.content]));
    } else if (
      (is.isUserMessage(update) || is.isAgentMessage(update)) &&
      update.content !== undefined
    ) {
      texts.set(update.messageId, textOf(update.content ?? []));
    }
  }
  return Object.fromEntries(texts);
}

function textOf(blocks: acp.ContentBlock[]): string {
  return blocks
    .filter(acp.ContentBlock.isText)
    .map(({ text }) => text)
    .join("");
}
