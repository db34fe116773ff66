// The agent's methods in v2.

import { isAbsolute } from "node:path";
import * as acp from "@agentclientprotocol/sdk/experimental/v2";
import { z } from "zod";
import { fixtures, named } from "../../catalogue.js";
import { AUTH_METHOD, v2 } from "../../v2-fixtures.js";
import { type ConnectionState, workFor } from "./directives.js";
import { activeSession, knownSession, Session, sessions } from "./session.js";

/** The agent for one connection. It calls itself `interop-<language>-agent`. */
export function createAgent(language: string): acp.AgentApp {
  const connection: ConnectionState = {};
  const { method, notification, result } = fixtures.ext;
  const app = acp.agent();
  handlePrompts(app, connection);
  handleSessions(app);
  return app
    .onRequest("initialize", ({ params }) => {
      connection.capabilities = params.capabilities;
      return { ...v2.agent, info: named(v2.agent.info, language) };
    })
    .onRequest("auth/login", ({ params: { methodId } }) => {
      if (methodId !== AUTH_METHOD) refuse("unknown login method");
    })
    .onRequest("auth/logout", () => ({}))
    .onRequest(method, z.unknown(), () => result)
    .onNotification(notification, z.unknown(), () => {
      connection.lastNotification = notification;
    });
}

function handlePrompts(app: acp.AgentApp, connection: ConnectionState): void {
  app
    .onRequest("session/prompt", ({ params: { sessionId, prompt, idempotencyKey } }) => {
      const session = activeSession(sessionId);
      const earlier = idempotencyKey && session.messageIds.get(idempotencyKey);
      if (earlier) return { messageId: earlier };
      if (prompt.some(({ type }) => type !== "text" && type !== "resource_link")) {
        refuse("only text and resource links are supported");
      }
      const text = prompt.find(acp.ContentBlock.isText)?.text ?? "";
      const messageId = session.insert(prompt, workFor(text, connection));
      if (idempotencyKey) session.messageIds.set(idempotencyKey, messageId);
      return { messageId };
    })
    .onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId)?.cancel());
}

function handleSessions(app: acp.AgentApp): void {
  app
    .onRequest("session/new", ({ params, client }) => {
      checkSetup(params);
      const session = new Session(params.cwd, client);
      sessions.set(session.id, session);
      return { sessionId: session.id, configOptions: session.configOptions };
    })
    .onRequest("session/resume", async ({ params, client }) => {
      checkSetup(params);
      const { sessionId, replayFrom } = params;
      if (replayFrom && replayFrom.type !== "start") refuse("unknown replay cursor");
      const session = knownSession(sessionId);
      await session.resume(client, !!replayFrom);
      return { configOptions: session.configOptions };
    })
    .onRequest("session/list", ({ params: { cwd, cursor } }) => {
      // Everything fits one page, so no cursor can have come from here.
      if (cursor != null) refuse("unknown cursor");
      if (cwd != null && !isAbsolute(cwd)) refuse("cwd must be absolute");
      const listed = [...sessions.values()].filter((session) => !cwd || session.cwd === cwd);
      listed.sort((a, b) => b.activeAt - a.activeAt);
      return { sessions: listed.map(({ id, cwd }) => ({ sessionId: id, cwd })) };
    })
    .onRequest("session/close", ({ params }) => sessions.get(params.sessionId)?.close())
    .onRequest("session/delete", async ({ params: { sessionId } }) => {
      const session = sessions.get(sessionId);
      sessions.delete(sessionId);
      await session?.close();
    })
    .onRequest("session/set_config_option", ({ params: { sessionId, configId, type, value } }) => {
      const { configOptions } = activeSession(sessionId);
      const option =
        configOptions.find((it) => it.configId === configId) ?? refuse("unknown option");
      const isOffered = option.options
        ? type === "id" && option.options.some((choice) => choice.value === value)
        : type === "boolean";
      if (!isOffered) refuse("unknown value");
      option.currentValue = value;
      return { configOptions };
    });
}

function checkSetup({ cwd, mcpServers }: acp.NewSessionRequest): void {
  if (!isAbsolute(cwd)) refuse("cwd must be absolute");
  acp.assertSupportedMcpServers(mcpServers, v2.agent.capabilities?.session?.mcp);
}

function refuse(problem: string): never {
  throw acp.RequestError.invalidParams(undefined, problem);
}
