// One v2 connection to the agent, and what has come on it.

import { once } from "node:events";
import * as acp from "@agentclientprotocol/sdk/experimental/v2";
import { z } from "zod";
import { fixtures, named } from "../../catalogue.js";
import { describe } from "../../output.js";
import { v2 } from "../../v2-fixtures.js";
import { Arrivals } from "../arrivals.js";
import type { Link } from "../link.js";
import { Session } from "./session.js";

export class Connection extends Arrivals {
  readonly agent: acp.ClientContext;
  readonly notes: unknown[] = [];
  /** The agent's answer to `initialize`. Steps get a connection only once it is set. */
  handshake!: acp.InitializeResponse;
  readonly #sessions = new Map<string, Session>();
  readonly #sdk: acp.ClientConnection;
  #closing?: Promise<unknown>;

  constructor(
    readonly link: Link,
    readonly dir: string,
  ) {
    super();
    const { method, notification, result } = fixtures.ext;
    this.#sdk = acp
      .client()
      .onNotification("session/update", ({ params }) => {
        this.record(this.#sessions.get(params.sessionId)?.updates ?? [], params.update);
      })
      .onRequest("session/request_permission", ({ params, signal }) => this.#permit(params, signal))
      .onRequest("elicitation/create", ({ params }) => {
        if (params.mode !== "form") throw acp.RequestError.invalidParams({ mode: params.mode });
        return fixtures.elicitation.formAnswer;
      })
      .onNotification(notification, z.unknown(), ({ params }) => this.record(this.notes, params))
      .onRequest(method, z.unknown(), () => result)
      .connect(link.stream);
    this.agent = this.#sdk.agent;
  }

  /** Answers once the step lets it, or with `cancelled` if the agent withdraws the request first. */
  async #permit(
    request: acp.RequestPermissionRequest,
    signal: AbortSignal,
  ): Promise<acp.RequestPermissionResponse> {
    const session = this.#sessions.get(request.sessionId);
    if (session) {
      this.record(session.permissionRequests, request);
      if (!signal.aborted) await Promise.race([session.mayAnswer, once(signal, "abort")]);
      if (signal.aborted && !this.isClosed) this.record(session.withdrawn, request);
    }
    const choice = request.options.find(({ kind }) => kind === "allow_once") ?? request.options[0];
    if (signal.aborted || session?.isCancelled || !choice)
      return { outcome: { outcome: "cancelled" } };
    return { outcome: { outcome: "selected", optionId: choice.optionId } };
  }

  get isClosed(): boolean {
    return this.#sdk.signal.aborted;
  }

  async initialize(): Promise<void> {
    const info = named(v2.client.info, "typescript");
    this.handshake = await this.agent.request("initialize", { ...v2.client, info });
  }

  async newSession(cwd = this.dir): Promise<Session> {
    if (!this.handshake.capabilities?.session)
      throw new Error("wanted the capability session, got none");
    const session = new Session(this, await this.agent.request("session/new", { cwd }));
    this.#sessions.set(session.id, session);
    return session;
  }

  /** Waits until `find` gives something, or the connection ends. */
  async until<T>(find: () => T | undefined | false): Promise<T> {
    for (;;) {
      const found = find();
      if (found) return found;
      this.#requireOpen();
      await this.next(this.#sdk.signal).catch(() => {});
    }
  }

  async close(): Promise<void> {
    this.#requireOpen();
    await this.dispose();
  }

  /** Closes the transport, in whatever state the connection is. */
  dispose(): Promise<unknown> {
    this.#closing ??= this.link.close().finally(() => this.#sdk.close());
    return this.#closing;
  }

  #requireOpen(): void {
    if (this.isClosed)
      throw new Error(`the connection ended: ${describe(this.#sdk.signal.reason)}`);
  }
}
