// `cancel.*` and `cancel-request.*`.

import { setTimeout as sleep } from "node:timers/promises";
import { PROMPTLY_MS, REQUEST_CANCELLED } from "../../catalogue.js";
import { answerTo, hasCode, within } from "../../promises.js";
import { check, expectError, matches } from "../expect.js";
import type { Steps } from "../run.js";
import { expectStop } from "../session.js";

const TURN_END = "the turn to end";
const INVALID_REQUEST = -32600;
const UNUSED_ID = 999_999;

export const cancellation: Steps = {
  "cancel.prompt": async (run) => {
    const session = await run.session();
    const { answer } = await session.startSlow();
    await session.cancel();
    return expectStop(within(PROMPTLY_MS, TURN_END, answer), "cancelled");
  },

  "cancel.prompt-while-cancelling": async (run) => {
    const session = await run.session();
    const { answer } = await session.startSlow("#slow grace=1000");
    await session.cancel();
    const refusal = await expectError(session.prompt("during cancel"), INVALID_REQUEST);
    await expectStop(answer, "cancelled");
    await session.turn("after cancel");
    return refusal;
  },

  "cancel.grace": async (run) => {
    const session = await run.session();
    const answer = session.prompt("#hang");
    await sleep(200);
    await session.cancel();
    return expectStop(within(6000, TURN_END, answer), "cancelled");
  },

  "cancel.max-duration": async (run) => {
    const session = await run.session();
    const sent = Date.now();
    const answer = within(11_000, TURN_END, session.prompt("#hang"));
    const detail = await expectError(answer, REQUEST_CANCELLED);
    const ms = Date.now() - sent;
    check(ms >= 7000, "the error after 7000 ms or more", ms);
    await session.turn("after max-duration");
    return detail;
  },

  "cancel-request.client": async (run) => {
    const session = await run.session();
    const request = new AbortController();
    const { answer } = await session.startSlow("#slow", { cancellationSignal: request.signal });
    request.abort();
    const got = await within(PROMPTLY_MS, TURN_END, answerTo(answer));
    const cancelled = hasCode(got, REQUEST_CANCELLED) || matches(got, { stopReason: "cancelled" });
    return check(cancelled, `error ${REQUEST_CANCELLED} or stopReason "cancelled"`, got);
  },

  "cancel-request.agent": async (run) => {
    const session = await run.session();
    await within(PROMPTLY_MS, TURN_END, session.turn(`#fs read-slow ${run.dir}/slow.txt`));
    return session.expectChunk("cancel-request sent");
  },

  "cancel-request.unknown": async (run) => {
    const { agent, inbox } = await run.main();
    const answeredId = inbox.responses.find((response) => "result" in response)?.id;
    const earlier = inbox.responses.length;
    for (const requestId of [UNUSED_ID, answeredId]) {
      await agent.notify("$/cancel_request", { requestId });
    }
    const detail = await (await run.session()).turn("after cancel-request");
    const replies = inbox.responses
      .slice(earlier)
      .filter(({ id }) => id == null || id === UNUSED_ID || id === answeredId);
    check(replies.length === 0, "no reply to a notification", replies);
    return detail;
  },
};
