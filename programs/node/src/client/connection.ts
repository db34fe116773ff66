// One connection to the agent.

import * as acp from "@agentclientprotocol/sdk";
import { z } from "zod";
import { fixtures, named } from "../catalogue.js";
import { describe } from "../output.js";
import { expect } from "./expect.js";
import { handleFiles } from "./handlers/files.js";
import { handleTerminals } from "./handlers/terminals.js";
import { handleUserInput } from "./handlers/user-input.js";
import type { Inbox } from "./inbox.js";
import type { Link } from "./link.js";
import { Session } from "./session.js";

export class Connection {
  readonly agent: acp.ClientContext;
  /** Sessions to cancel when they ask for permission, each with what to call once that is done. */
  readonly cancelOnPermission = new Map<string, () => void>();
  /** The agent's answer to `initialize`. `Run` hands a connection to steps only once it is set. */
  handshake!: acp.InitializeResponse;
  readonly #sdk: acp.ClientConnection;
  #closing?: Promise<unknown>;

  constructor(
    readonly link: Link,
    readonly inbox: Inbox,
    readonly dir: string,
  ) {
    const { method, notification, result } = fixtures.ext;
    const app = acp
      .client()
      .onNotification("session/update", ({ params }) => inbox.record(inbox.updates, params))
      .onNotification(notification, z.unknown(), ({ params }) => inbox.record(inbox.notes, params))
      .onRequest(method, z.unknown(), () => result);
    handleUserInput(app, inbox, this.cancelOnPermission);
    handleFiles(app, dir);
    handleTerminals(app, dir);
    this.#sdk = app.connect(link.stream);
    this.agent = this.#sdk.agent;
  }

  get isClosed(): boolean {
    return this.#sdk.signal.aborted;
  }

  async initialize(clientCapabilities = fixtures.client.clientCapabilities): Promise<void> {
    const { protocolVersion, clientInfo } = fixtures.client;
    this.handshake = await this.agent.request("initialize", {
      protocolVersion,
      clientCapabilities,
      clientInfo: named(clientInfo, "typescript"),
    });
    expect("protocolVersion", this.handshake?.protocolVersion, protocolVersion);
  }

  /** Fails the step unless the agent advertised `method`: calling it anyway would break a rule. */
  require(method: "load" | "list" | "resume" | "close" | "delete"): void {
    const { loadSession, sessionCapabilities } = this.handshake.agentCapabilities ?? {};
    const advertised = { ...sessionCapabilities, load: loadSession };
    if (!advertised[method]) throw new Error(`wanted the capability for ${method}, got none`);
  }

  async newSession(cwd = this.dir): Promise<Session> {
    const created = await this.agent.request("session/new", { cwd, mcpServers: [] });
    return new Session(this, created);
  }

  async close(): Promise<void> {
    if (this.isClosed) {
      throw new Error(`the connection had already ended: ${describe(this.#sdk.signal.reason)}`);
    }
    await this.dispose();
  }

  /** Closes the transport, in whatever state the connection is. */
  dispose(): Promise<unknown> {
    this.#closing ??= this.link.close().finally(() => this.#sdk.close());
    return this.#closing;
  }
}
