// What the steps of one run share: the scratch folder, the connections and the update counts.

import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ClientCapabilities } from "@agentclientprotocol/sdk";
import { PROMPTLY_MS } from "../catalogue.js";
import { within } from "../promises.js";
import { Connection } from "./connection.js";
import { Inbox } from "./inbox.js";
import { openLink, type Target } from "./link.js";
import type { Session } from "./session.js";
import { UpdateCounts } from "./update-counts.js";

/** Plays a step. Returns the detail of its PASS line, or throws that of its FAIL line. */
export type Step = (run: Run) => Promise<string>;

export type Steps = Record<string, Step>;

export class Run {
  /** The catalogue's `{dir}`. */
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), "acp-interop-")));
  readonly updateCounts = new UpdateCounts();
  readonly #connections: Connection[] = [];
  #main?: Connection;
  #mainIsDue = true;

  constructor(readonly target: Target) {
    process.on("exit", () => rmSync(this.dir, { recursive: true, force: true }));
  }

  /** Opens and initializes a connection. */
  async connect(capabilities?: ClientCapabilities): Promise<Connection> {
    const inbox = new Inbox();
    const link = await openLink(this.target, (message) => {
      this.updateCounts.add(message);
      inbox.observe(message);
    });
    const connection = new Connection(link, inbox, this.dir);
    this.#connections.push(connection);
    await connection.initialize(capabilities);
    return connection;
  }

  /** The main connection. It gets one try, so that an agent that hangs costs one timeout. */
  async main(): Promise<Connection> {
    if (this.#mainIsDue) {
      this.#mainIsDue = false;
      this.#main = await this.connect();
    }
    if (!this.#main) throw new Error("no connection: initialize did not succeed");
    return this.#main;
  }

  /** A new session on the main connection. */
  async session(): Promise<Session> {
    return (await this.main()).newSession();
  }

  /** After a failed step: if the main connection went down with it, later steps get a new one. */
  forgetLostConnection(): void {
    if (!this.#main?.isClosed) return;
    this.#main = undefined;
    this.#mainIsDue = true;
  }

  /** Closes whatever the steps left open. */
  async finish(): Promise<void> {
    await Promise.allSettled(
      this.#connections.map((connection) => within(PROMPTLY_MS, "a close", connection.dispose())),
    );
  }
}
