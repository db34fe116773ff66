// `session.*`.

import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as acp from "@agentclientprotocol/sdk";
import { conventions, PROMPTLY_MS } from "../../catalogue.js";
import { show } from "../../output.js";
import { answerTo, within } from "../../promises.js";
import { check, expect, expectItem, matches } from "../expect.js";
import type { Run, Steps } from "../run.js";
import { Session } from "../session.js";

const PAGE_LIMIT = 10;

export const sessions: Steps = {
  "session.new": async (run) => `sessionId ${show((await run.session()).id)}`,

  "session.load": async (run) => {
    const session = await afterOneTurn(run, "hello load");
    await session.load();
    const text = "after load";
    await session.turn(text);
    // The replay may come late, so only the prompt's own text proves that it had a chunk.
    return session.expectChunks(show(text), (chunks) => chunks.join("").includes(text));
  },

  "session.load-replay": async (run) => {
    const text = "replay me";
    const session = await afterOneTurn(run, text);
    await session.load();
    const userChunk = { sessionUpdate: "user_message_chunk", content: { text } };
    const replayed = await session.connection.inbox.eventually(
      () =>
        session.updates.some((update) => matches(update, userChunk)) &&
        session.chunks.some((chunk) => chunk.includes(text)),
      conventions.replayGraceMs,
    );
    return check(replayed, `the user's and the agent's ${show(text)} again`, session.updates);
  },

  "session.resume": async (run) => {
    const session = await afterOneTurn(run, "before resume");
    session.connection.require("resume");
    await session.agent.request("session/resume", { sessionId: session.id, cwd: run.dir });
    await sleep(conventions.updateGraceMs);
    check(session.updates.length === 0, "no update after the resume", session.updates);
    return session.turn("after resume");
  },

  "session.list": async (run) => {
    const connection = await run.main();
    connection.require("list");
    const cwd = join(run.dir, "list");
    await mkdir(cwd, { recursive: true });
    const { id } = await connection.newSession(cwd);
    const listed: acp.SessionInfo[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages < PAGE_LIMIT; pages++) {
      const page = await connection.agent.request("session/list", { cwd, cursor });
      check(Array.isArray(page?.sessions), "a list of sessions", page);
      listed.push(...page.sessions);
      if (page.nextCursor == null) break;
      cursor = page.nextCursor;
    }
    return expectItem("sessions", listed, { sessionId: id, cwd });
  },

  "session.close": async (run) => {
    const session = await run.session();
    session.connection.require("close");
    const { answer } = await session.startSlow();
    const closed = await session.agent.request("session/close", { sessionId: session.id });
    expect("the result", closed, {});
    const ended = await within(PROMPTLY_MS, "the turn to end", answerTo(answer));
    if (!(ended instanceof acp.RequestError)) expect("stopReason", ended?.stopReason, "cancelled");
    const refusal = await answerTo(session.prompt("after close"));
    return check(refusal instanceof acp.RequestError, "an error after the close", refusal);
  },

  "session.delete": async (run) => {
    // Over HTTP the SDK opens a stream for any session that it names, and drops the whole
    // connection if the server answers 404 for the unknown one.
    const separate = run.target.transport === "http";
    const connection = await (separate ? run.connect() : run.main());
    connection.require("delete");
    const { id } = await connection.newSession();
    for (const sessionId of [id, "no-such-session"]) {
      await connection.agent.request("session/delete", { sessionId });
    }
    if (separate) await connection.close();
    return "deleted a known and an unknown session";
  },

  "session.multi": async (run) => {
    const [a, b] = [await run.session(), await run.session()];
    const first = answerTo((await a.startSlow()).answer);
    const detail = await b.echo("multi B").finally(() => a.cancel());
    const ending = await first;
    check(!matches(ending, { stopReason: "end_turn" }), "the turns to overlap", ending);
    expect("the first session's chunks", [...new Set(a.chunks)], ["tick"]);
    return detail;
  },

  "session.fork": async (run) => {
    const parent = await afterOneTurn(run, "before fork");
    const params = { sessionId: parent.id, cwd: run.dir };
    const forked = await parent.agent.request<acp.NewSessionResponse>("session/fork", params);
    const fork = new Session(parent.connection, forked);
    check(fork.id !== parent.id, "a new sessionId", fork.id);
    return fork.turn("in fork");
  },
};

/** A session with one finished turn, none of whose updates can be taken for a later one. */
async function afterOneTurn(run: Run, text: string): Promise<Session> {
  const session = await run.session();
  await session.turn(text);
  await session.connection.inbox.eventually(() => session.chunks.join("").includes(text));
  session.forgetUpdates();
  return session;
}
