// The main connection of a run in v2.

import { PROMPTLY_MS } from "../../catalogue.js";
import { within } from "../../promises.js";
import { openLink } from "../link.js";
import type { Run as Shared } from "../run.js";
import { Connection } from "./connection.js";

/** Plays a step. Returns the detail of its PASS line, or throws that of its FAIL line. */
export type Steps = Record<string, (connection: Connection) => Promise<string> | string>;

export class Run {
  /** The version in the answer to `initialize`. The SDK takes a v1 answer for an invalid one. */
  pickedVersion?: unknown;
  #connection?: Connection;
  #main?: Promise<Connection>;

  constructor(readonly shared: Shared) {}

  /** The main connection. It gets one try, so that an agent that hangs costs one timeout. */
  async main(): Promise<Connection> {
    if (this.#main && !this.#connection?.handshake) {
      throw new Error("no connection: initialize did not succeed");
    }
    this.#main ??= this.#connect();
    return this.#main;
  }

  async #connect(): Promise<Connection> {
    const link = await openLink(this.shared.target, (message) => {
      this.shared.updateCounts.add(message);
      if ("result" in message) this.pickedVersion ??= Object(message.result).protocolVersion;
    });
    this.#connection = new Connection(link, this.shared.dir);
    await this.#connection.initialize();
    return this.#connection;
  }

  /** After a failed step: if the main connection went down with it, later steps get a new one. */
  forgetLostConnection(): void {
    if (this.#connection?.handshake && this.#connection.isClosed) this.#main = undefined;
  }

  async finish(): Promise<void> {
    if (this.#connection)
      await within(PROMPTLY_MS, "a close", this.#connection.dispose()).catch(() => {});
  }
}
