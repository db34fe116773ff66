// v2 sessions: their messages, their state and their work. They belong to the process.

import { randomUUID } from "node:crypto";
import * as acp from "@agentclientprotocol/sdk/experimental/v2";
import { describe } from "../../output.js";
import { v2 } from "../../v2-fixtures.js";
import { Turn, type Work } from "./turn.js";

type Message = { messageId: string; content: acp.ContentBlock[] } & (
  | { sessionUpdate: "user_message" }
  | { sessionUpdate: "agent_message" }
);

export const sessions = new Map<string, Session>();

export function knownSession(sessionId: string): Session {
  const session = sessions.get(sessionId);
  if (!session) throw acp.RequestError.sessionNotFound(sessionId);
  return session;
}

export function activeSession(sessionId: string): Session {
  const session = knownSession(sessionId);
  if (session.isClosed) throw acp.RequestError.sessionNotFound(sessionId);
  return session;
}

export class Session {
  readonly id = randomUUID();
  readonly configOptions = structuredClone(v2.configOptions);
  /** By idempotency key. */
  readonly messageIds = new Map<string, string>();
  activeAt = performance.now();
  isClosed = false;
  title: string | null = null;
  readonly #history = new Map<string, Message>();
  #state: acp.StateUpdate = { state: "idle" };
  /** The work of prompts that are inserted, and wait for that of an earlier one. */
  #queue: Work[] = [];
  #turn?: Turn;
  #working = Promise.resolve();

  constructor(
    readonly cwd: string,
    /** The connection that created or last resumed it. */
    public client: acp.AgentContext,
  ) {}

  /** Adds a prompt to the conversation, and returns its `messageId`. */
  insert(content: acp.ContentBlock[], work: Work): string {
    const message: Message = { sessionUpdate: "user_message", messageId: randomUUID(), content };
    this.#history.set(message.messageId, message);
    this.activeAt = performance.now();
    this.update(message);
    this.#queue.push(work);
    if (!this.#turn) this.#working = this.#work();
    return message.messageId;
  }

  async #work(): Promise<void> {
    for (let work = this.#queue.shift(); work; work = this.#queue.shift()) {
      const turn = new Turn(this);
      this.#turn = turn;
      this.report({ state: "running" });
      const ending = await work(turn).then(
        (reason) => ({ stopReason: reason ?? "end_turn" }) as acp.IdleStateUpdate,
        (error): acp.IdleStateUpdate => ({
          stopReason: "error",
          error: { code: -32603, message: describe(error) },
        }),
      );
      if (turn.signal.aborted) this.report({ state: "idle", stopReason: "cancelled" });
      else if (this.#queue.length === 0) this.report({ state: "idle", ...ending });
    }
    this.#turn = undefined;
  }

  cancel(): void {
    this.#queue = [];
    this.#turn?.cancel();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.cancel();
    await this.#working;
  }

  /** Queues all its updates at once, so that no live one comes between them. */
  async resume(client: acp.AgentContext, replays: boolean): Promise<void> {
    this.client = client;
    this.isClosed = false;
    if (replays) {
      for (const message of this.#history.values()) this.update(structuredClone(message));
      this.update({ sessionUpdate: "replay_complete" });
    }
    this.update({ sessionUpdate: "session_info_update", title: this.title });
    await this.report(this.#state);
  }

  report(state: acp.StateUpdate): Promise<void> {
    this.#state = state;
    return this.update({ sessionUpdate: "state_update", ...state });
  }

  /** Adds a chunk to a message of the agent. */
  append(messageId: string, text: string): Promise<void> {
    const content = { type: "text", text } as const;
    if (!this.#history.has(messageId)) {
      this.#history.set(messageId, { sessionUpdate: "agent_message", messageId, content: [] });
    }
    this.#history.get(messageId)?.content.push(content);
    return this.update({ sessionUpdate: "agent_message_chunk", messageId, content });
  }

  /** Updates leave in the order of the calls. Work that has lost its client is cancelled. */
  update(update: acp.SessionUpdate): Promise<void> {
    const sent = this.client.notify("session/update", { sessionId: this.id, update });
    return sent.catch(() => this.cancel());
  }
}
