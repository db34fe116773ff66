// Waiting for what the agent sends.

import { EventEmitter, once } from "node:events";
import { conventions } from "../catalogue.js";

export class Arrivals {
  readonly #events = new EventEmitter().setMaxListeners(0);

  /** Adds to a list, and wakes those who wait. */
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
