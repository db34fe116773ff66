// The agent's methods.

import * as acp from "@agentclientprotocol/sdk";
import { z } from "zod";
import { fixtures, GROUPED_CHOICE, named, OTHER_MODE } from "../catalogue.js";
import { show } from "../output.js";
import { assertion } from "./assertion.js";
import { echo, playTurn } from "./prompt.js";
import { endSession, findSession, openSession, sessions } from "./session.js";
import { type ConnectionState, Turn } from "./turn.js";

// The SDK's stable entry point, which the other methods go through, has no session/fork.
const ForkParams = z.object({ sessionId: z.string(), cwd: z.string() });
const AnyParams = z.unknown();

/** The agent for one connection. It calls itself `interop-<language>-agent`. */
export function createAgent(language: string): acp.AgentApp {
  const connection: ConnectionState = {};
  const app = acp.agent();
  // The SDK tries handlers in order, so the busiest come first.
  handleTurns(app, connection);
  handleSessions(app, connection);
  handleSettings(app, connection);
  handleHandshake(app, connection, language);
  handleExtensions(app, connection);
  return app;
}

function handleTurns(app: acp.AgentApp, connection: ConnectionState): void {
  app
    .onRequest("session/prompt", (request) =>
      playTurn(new Turn(request, findSession(request.params.sessionId), connection)),
    )
    .onNotification("session/cancel", ({ params }) => {
      for (const turn of sessions.get(params.sessionId)?.turns ?? []) turn.cancel("session/cancel");
    });
}

function handleSessions(app: acp.AgentApp, connection: ConnectionState): void {
  const open = (cwd: string, history?: string[]): acp.NewSessionResponse => {
    const session = openSession(cwd, history);
    return { sessionId: session.id, ...session.state(connection.capabilities) };
  };
  app
    .onRequest("session/new", ({ params }) => open(params.cwd))
    .onRequest("session/fork", ForkParams, ({ params }) =>
      open(params.cwd, [...findSession(params.sessionId).history]),
    )
    .onRequest("session/load", async ({ params: { sessionId }, client }) => {
      const session = findSession(sessionId);
      for (const text of [...session.history]) {
        const content = { type: "text", text } as const;
        for (const update of [{ sessionUpdate: "user_message_chunk", content }, ...echo(text)]) {
          await client.notify("session/update", { sessionId, update });
        }
      }
      return session.state(connection.capabilities);
    })
    .onRequest("session/resume", ({ params }) =>
      findSession(params.sessionId).state(connection.capabilities),
    )
    .onRequest("session/list", ({ params: { cwd, cursor } }) => {
      // Everything fits one page, so no cursor can have come from here.
      if (cursor != null) throw acp.RequestError.invalidParams({ cursor }, "unknown cursor");
      const listed = [...sessions.values()].filter((session) => !cwd || session.cwd === cwd);
      return { sessions: listed.map((session) => ({ sessionId: session.id, cwd: session.cwd })) };
    })
    .onRequest("session/close", ({ params }) => {
      const turns = endSession(params.sessionId);
      assertion("session.close", turns > 0, "a running turn", `${turns} running`);
    })
    .onRequest("session/delete", ({ params }) => {
      endSession(params.sessionId);
    });
}

function handleSettings(app: acp.AgentApp, connection: ConnectionState): void {
  app
    .onRequest("session/set_mode", ({ params: { sessionId, modeId } }) => {
      const known = sessions.has(sessionId);
      const got = known ? show(modeId) : "an unknown session";
      assertion("mode.set", known && modeId === OTHER_MODE, show(OTHER_MODE), got);
      const session = findSession(sessionId);
      if (!fixtures.modes.availableModes.some((mode) => mode.id === modeId)) {
        throw acp.RequestError.invalidParams({ modeId }, "unknown mode");
      }
      session.modeId = modeId;
    })
    .onRequest("session/set_config_option", ({ params: { sessionId, configId, value } }) => {
      const session = findSession(sessionId);
      session.choose(connection.capabilities, configId, value);
      if (configId === fixtures.groupedConfigOption.id) {
        assertion("config.grouped", value === GROUPED_CHOICE, show(GROUPED_CHOICE), show(value));
      }
      return { configOptions: session.configOptions(connection.capabilities) };
    });
}

function handleHandshake(app: acp.AgentApp, connection: ConnectionState, language: string): void {
  const { terminalAuthMethod, authMethods, agentInfo, ...profile } = fixtures.agent;
  app
    .onRequest("initialize", ({ params: { clientCapabilities } }) => {
      connection.capabilities = clientCapabilities;
      const terminalMethods = clientCapabilities?.auth?.terminal ? [terminalAuthMethod] : [];
      return {
        ...profile,
        authMethods: [...authMethods, ...terminalMethods],
        agentInfo: named(agentInfo, language),
      };
    })
    .onRequest("authenticate", ({ params: { methodId } }) => {
      const [{ id }] = authMethods;
      assertion("auth.authenticate", methodId === id, show(id), show(methodId));
    })
    .onRequest("logout", () => ({}));
}

function handleExtensions(app: acp.AgentApp, connection: ConnectionState): void {
  app
    .onRequest(fixtures.ext.method, AnyParams, () => fixtures.ext.result)
    .onNotification(fixtures.ext.notification, AnyParams, () => {
      connection.lastNotification = fixtures.ext.notification;
    });
}
