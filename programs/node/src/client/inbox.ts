// What the agent has sent on one connection, and waiting for more.

import { EventEmitter, once } from "node:events";
import type * as acp from "@agentclientprotocol/sdk";
import { conventions } from "../catalogue.js";

export class Inbox {
  // As the SDK handed them to our handlers.
  readonly updates: acp.SessionNotification[] = [];
  readonly permissionRequests: acp.RequestPermissionRequest[] = [];
  readonly completedElicitations: string[] = [];
  readonly notes: unknown[] = [];
  /** As they arrived: the SDK hides request ids, and responses that match no request. */
  readonly responses: acp.AnyResponse[] = [];
  readonly #events = new EventEmitter().setMaxListeners(0);

  observe(message: acp.AnyMessage): void {
    if (!("method" in message)) this.responses.push(message);
  }

  /** Adds to one of the lists above, and wakes those who wait. */
  record<Item>(list: Item[], item: Item): void {
    list.push(item);
    this.#events.emit("recorded");
  }

  next(signal?: AbortSignal): Promise<unknown> {
    return once(this.#events, "recorded", { signal });
  }

  /** Whether `holds` is true now or becomes so within `ms`: an update may trail its response. */
  async eventually(holds: () => boolean, ms = conventions.updateGraceMs): Promise<boolean> {
    const expiry = AbortSignal.timeout(ms);
    while (!holds()) {
      if (expiry.aborted) return false;
      await this.next(expiry).catch(() => {});
    }
    return true;
  }
}
