// `session.*` and `config.*`.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { MODEL_OPTION, OTHER_MODEL, PROMPTLY_MS } from "../../../catalogue.js";
import { within } from "../../../promises.js";
import { check, expect, expectItem, matches } from "../../expect.js";
import type { Connection } from "../connection.js";
import type { Steps } from "../run.js";
import { messages, states } from "../session.js";

export const sessions: Steps = {
  "session.new": async (connection) => `sessionId=${(await connection.newSession()).id}`,

  "session.resume": async (connection) => {
    const session = await connection.newSession();
    await session.echo("before resume");
    await session.resume();
    const kinds = session.updates.map(({ sessionUpdate }) => sessionUpdate);
    check(
      !kinds.some((kind) => /^(user|agent)_message|^replay_complete$/.test(kind)),
      "no replay",
      kinds,
    );
    return session.echo("after resume");
  },

  "session.resume-replay": async (connection) => {
    const session = await connection.newSession();
    const messageId = await session.turn("replay me");
    await session.agent.request("session/close", { sessionId: session.id });
    await session.resume({ type: "start" });
    const kinds = session.updates.map(({ sessionUpdate }) => sessionUpdate);
    const marker = kinds.indexOf("replay_complete");
    check(
      marker >= 0 && marker === kinds.lastIndexOf("replay_complete"),
      "one replay_complete",
      kinds,
    );
    const history = session.updates.slice(0, marker);
    expect("user messages", Object.entries(messages(history, "user")), [[messageId, "replay me"]]);
    expect("agent messages", Object.values(messages(history, "agent")), ["echo: replay me"]);
    return expect("the state", states(session.updates.slice(marker)).at(-1), "idle");
  },

  "session.list": async (connection) => {
    const cwd = join(connection.dir, "list");
    mkdirSync(cwd, { recursive: true });
    const { id: sessionId } = await connection.newSession(cwd);
    const { sessions } = await connection.agent.request("session/list", { cwd });
    return expectItem("sessions", sessions, { sessionId, cwd });
  },

  "session.close": async (connection) => {
    const session = await connection.newSession();
    await session.startSlow();
    await session.agent.request("session/close", { sessionId: session.id });
    return within(PROMPTLY_MS, "the end of the work", session.expectStop("cancelled"));
  },

  "session.delete": async (connection) => {
    expect("capabilities", connection.handshake.capabilities, { session: { delete: {} } });
    for (const sessionId of [(await connection.newSession()).id, "no-such-session"]) {
      await connection.agent.request("session/delete", { sessionId });
    }
    return "deleted a session and an unknown id";
  },

  "session.multi": async (connection) => {
    const [a, b] = [await connection.newSession(), await connection.newSession()];
    await a.startSlow();
    const detail = await b.echo("multi B").finally(() => a.cancel());
    const ending = await connection.until(() => a.ending);
    check(!matches(ending, { stopReason: "end_turn" }), "the turns to overlap", ending);
    expect("the first session's chunks", [...new Set(a.chunks)], ["tick"]);
    return detail;
  },

  "config.on-new": async (connection) => {
    const { id: configId, type, currentValue } = MODEL_OPTION;
    const { created } = await connection.newSession();
    return expectItem("configOptions", created.configOptions, { configId, type, currentValue });
  },

  "config.select": (connection) =>
    setOption(connection, "model", { type: "id", value: OTHER_MODEL }),
  "config.boolean": (connection) =>
    setOption(connection, "verbose", { type: "boolean", value: true }),
};

/** The answer must have the new value, and all the other options. */
async function setOption(
  connection: Connection,
  configId: string,
  choice: { type: "id"; value: string } | { type: "boolean"; value: boolean },
): Promise<string> {
  const { id: sessionId, created, agent } = await connection.newSession();
  expectItem("configOptions", created.configOptions, { configId });
  const { configOptions } = await agent.request("session/set_config_option", {
    sessionId,
    configId,
    ...choice,
  });
  for (const offered of created.configOptions ?? []) {
    expectItem("configOptions", configOptions, { configId: offered.configId });
  }
  return expectItem("configOptions", configOptions, { configId, currentValue: choice.value });
}
