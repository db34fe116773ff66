// The work for one prompt: what a directive works with.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type * as acp from "@agentclientprotocol/sdk/experimental/v2";
import type { Session } from "./session.js";

export type StopReason = "max_tokens" | "max_turn_requests" | "refusal" | "cancelled";

/** Does the work. It may give a stop reason other than `end_turn`. */
export type Work = (turn: Turn) => Promise<StopReason | undefined>;

export class Turn {
  readonly #messageId = randomUUID();
  readonly #cancellation = new AbortController();
  readonly signal = this.#cancellation.signal;

  constructor(readonly session: Session) {}

  cancel(): void {
    this.#cancellation.abort();
  }

  async say(text: string): Promise<undefined> {
    await this.session.append(this.#messageId, text);
  }

  /** Sends a request. A cancel withdraws it, and then this throws without waiting for an answer. */
  call<T>(send: (options: acp.SendRequestOptions) => Promise<T>): Promise<T> {
    this.signal.throwIfAborted();
    const cancelled = once(this.signal, "abort").then(() => Promise.reject(this.signal.reason));
    return Promise.race([send({ cancellationSignal: this.signal }), cancelled]);
  }

  /** Like `call`, for a request that the user must answer. */
  async ask<T>(send: (options: acp.SendRequestOptions) => Promise<T>): Promise<T> {
    this.session.report({ state: "requires_action" });
    try {
      return await this.call(send);
    } finally {
      if (!this.signal.aborted) this.session.report({ state: "running" });
    }
  }
}
