// One session, as a step sees it: prompts out, updates in.

import type * as acp from "@agentclientprotocol/sdk";
import { show } from "../output.js";
import type { Connection } from "./connection.js";
import { check, expect, matches } from "./expect.js";

type Answer = Promise<acp.PromptResponse>;

export class Session {
  readonly id: string;
  readonly agent: acp.ClientContext;
  #skipped = 0;

  constructor(
    readonly connection: Connection,
    readonly created: acp.NewSessionResponse,
  ) {
    const id = created?.sessionId;
    check(typeof id === "string" && id !== "", "a sessionId", created);
    this.id = id;
    this.agent = connection.agent;
  }

  get updates(): acp.SessionUpdate[] {
    return this.connection.inbox.updates
      .slice(this.#skipped)
      .flatMap(({ sessionId, update }) => (sessionId === this.id ? update : []));
  }

  get chunks(): string[] {
    return this.updates.flatMap((update) =>
      update.sessionUpdate === "agent_message_chunk" && update.content.type === "text"
        ? update.content.text
        : [],
    );
  }

  get permissionRequests(): acp.RequestPermissionRequest[] {
    const all = this.connection.inbox.permissionRequests;
    return all.filter(({ sessionId }) => sessionId === this.id);
  }

  /** Leaves the updates so far out of later checks. */
  forgetUpdates(): void {
    this.#skipped = this.connection.inbox.updates.length;
  }

  prompt(text: string, options?: acp.SendRequestOptions): Answer {
    const prompt: acp.ContentBlock[] = [{ type: "text", text }];
    return this.agent.request("session/prompt", { sessionId: this.id, prompt }, options);
  }

  /** Prompts, and expects `end_turn`. */
  turn(text: string): Promise<string> {
    return expectStop(this.prompt(text), "end_turn");
  }

  /** Plays a plain turn, and expects its echo. */
  async echo(text: string): Promise<string> {
    await this.turn(text);
    const wanted = `echo: ${text}`;
    return this.expectChunks(
      `chunks that join to ${show(wanted)}`,
      (all) => all.join("") === wanted,
    );
  }

  /** Sends a `#slow` prompt and waits for its first tick. The turn is still running then. */
  async startSlow(text = "#slow", options?: acp.SendRequestOptions): Promise<{ answer: Answer }> {
    const answer = this.prompt(text, options);
    const endedEarly = answer.then((response) => check(false, "a running turn", response));
    endedEarly.catch(() => {});
    while (!this.chunks.includes("tick")) {
      await Promise.race([this.connection.inbox.next(), endedEarly]);
    }
    return { answer };
  }

  cancel(): Promise<void> {
    return this.agent.notify("session/cancel", { sessionId: this.id });
  }

  async load(): Promise<void> {
    this.connection.require("load");
    const params = { sessionId: this.id, cwd: this.connection.dir, mcpServers: [] };
    await this.agent.request("session/load", params);
  }

  expectChunk(text: string): Promise<string> {
    return this.expectChunks(`the chunk ${show(text)}`, (all) => all.includes(text));
  }

  async expectChunks(wanted: string, test: (chunks: string[]) => boolean): Promise<string> {
    const held = await this.connection.inbox.eventually(() => test(this.chunks));
    return `chunks ${check(held, wanted, this.chunks)}`;
  }

  /** Expects an update that matches one of `alternatives`. */
  async expectUpdate(...alternatives: object[]): Promise<string> {
    const find = (): unknown =>
      this.updates.find((update) => alternatives.some((wanted) => matches(update, wanted)));
    const held = await this.connection.inbox.eventually(() => find() !== undefined);
    check(held, `the update ${show(alternatives[0])}`, this.updates);
    return show(find());
  }

  /** The options in the session's first `config_option_update`. */
  async announcedOptions(): Promise<acp.SessionConfigOption[] | undefined> {
    const sessionUpdate = "config_option_update";
    await this.expectUpdate({ sessionUpdate });
    return this.updates.find((update) => update.sessionUpdate === sessionUpdate)?.configOptions;
  }
}

export async function expectStop(answer: Answer, reason: string): Promise<string> {
  return expect("stopReason", (await answer)?.stopReason, reason);
}
