// The update counts of the RESULT line. They include updates that the SDK goes on to drop.

import type { AnyMessage, SessionNotification } from "@agentclientprotocol/sdk";
import { fixtures } from "../catalogue.js";

const { unknown: _, ...emittedKinds } = fixtures.emit;
const KINDS = new Set(["agent_message_chunk", ...Object.keys(emittedKinds)]);

export class UpdateCounts {
  readonly #byKind = new Map<string, number>();
  #total = 0;

  add(message: AnyMessage): void {
    if (!("method" in message) || message.method !== "session/update") return;
    const sent = (message.params as Partial<SessionNotification> | null)?.update?.sessionUpdate;
    const kind = sent && KINDS.has(sent) ? sent : "other";
    this.#byKind.set(kind, (this.#byKind.get(kind) ?? 0) + 1);
    this.#total += 1;
  }

  toString(): string {
    const counts = [...this.#byKind].map(([kind, count]) => `upd_${kind}=${count}`);
    return [`updates_total=${this.#total}`, ...counts].join(" ");
  }
}
