// One prompt turn: what a directive works with.

import type * as acp from "@agentclientprotocol/sdk";
import { assertion } from "./assertion.js";
import type { Session } from "./session.js";

/** What the agent remembers about one connection. */
export interface ConnectionState {
  capabilities?: acp.ClientCapabilities;
  lastNotification?: string;
}

/** Plays a directive. Without a response of its own, the turn ends with `end_turn`. */
export type Directive = (turn: Turn, args: string[]) => Promise<acp.PromptResponse | undefined>;

/** Directives by name, or by name and first argument. */
export type Directives = Record<string, Directive>;

export class Turn {
  readonly client: acp.AgentContext;
  readonly params: acp.PromptRequest;
  /** Aborted by `$/cancel_request`, and when the connection ends. */
  readonly signal: AbortSignal;
  cancelledBy?: "session/cancel" | "session/close";
  onCancel?: () => void;
  readonly #started = performance.now();

  constructor(
    request: acp.AgentRequestContext<acp.PromptRequest>,
    readonly session: Session,
    readonly connection: ConnectionState,
  ) {
    this.client = request.client;
    this.params = request.params;
    this.signal = request.signal;
  }

  cancel(by: Turn["cancelledBy"]): void {
    if (this.cancelledBy) return;
    this.cancelledBy = by;
    this.onCancel?.();
  }

  update(update: acp.SessionUpdate): Promise<void> {
    return this.client.notify("session/update", { sessionId: this.session.id, update });
  }

  async say(text: string): Promise<undefined> {
    await this.update(chunk(text));
  }

  assert(id: string, passed: boolean, wanted: string, got: string): void {
    assertion(id, passed, wanted, got, performance.now() - this.#started);
  }
}

export function chunk(text: string): acp.SessionUpdate {
  return { sessionUpdate: "agent_message_chunk", content: { type: "text", text } };
}
