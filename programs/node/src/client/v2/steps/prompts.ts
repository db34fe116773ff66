// `prompt.*`: how a prompt becomes a message.

import { v2 } from "../../../v2-fixtures.js";
import { check, expect } from "../../expect.js";
import type { Steps } from "../run.js";
import { messages, states } from "../session.js";

export const prompts: Steps = {
  "prompt.message-id": async (connection) => {
    const session = await connection.newSession();
    const first = await session.turn("same text");
    await session.expectUserMessage(first, "same text");
    const second = await session.turn("same text");
    check(second !== first, "a new messageId", second);
    return session.expectUserMessage(second, "same text");
  },

  "prompt.retry": async (connection) => {
    const session = await connection.newSession();
    const first = await session.prompt("only once", v2.idempotencyKey);
    await session.expectStop("end_turn");
    await session.expectUserMessage(first, "only once");
    session.updates = [];
    const detail = expect("messageId", await session.prompt("only once", v2.idempotencyKey), first);
    // Whatever the retry set off comes before the end of this turn.
    const last = await session.prompt("after retry");
    await session.expectStop("end_turn");
    expect("the text", session.chunks.join(""), "echo: after retry");
    await session.expectSoon(
      "user messages",
      () => Object.keys(messages(session.updates, "user")),
      [last],
    );
    return detail;
  },

  "prompt.during-work": async (connection) => {
    const session = await connection.newSession();
    const { messageId, answer } = await session.startAsking("#permission allow");
    // The agent may hold it until the work ends, so the permission cannot wait for its result.
    const sent = session.prompt("during work");
    answer();
    const second = await sent;
    check(second !== messageId, "a new messageId", second);
    await connection.until(
      () =>
        session.chunks.join("").includes("echo: during work") &&
        states(session.updates).at(-1) === "idle",
    );
    return session.expectUserMessage(second, "during work");
  },
};
