// `ext.*`, `meta.*` and `error.*`: methods and data that the protocol does not define.

import type { ContentBlock } from "@agentclientprotocol/sdk";
import { fixtures, META } from "../../catalogue.js";
import { show } from "../../output.js";
import { check, expect, expectError, matches } from "../expect.js";
import type { Steps } from "../run.js";
import { expectsChunk, jsonAfter, prompted } from "./common.js";

const METHOD_NOT_FOUND = -32601;
const { method, notification, params, result } = fixtures.ext;

export const extensions: Steps = {
  "ext.agent-request": prompted(`#ext request ${method}`, async (session) =>
    expect("the result", await jsonAfter(session, "ext: "), result),
  ),

  "ext.agent-notification": prompted(`#ext notify ${notification}`, async ({ connection }) => {
    const { inbox } = connection;
    const arrived = await inbox.eventually(() => inbox.notes.some((note) => matches(note, params)));
    return check(arrived, `${notification} with ${show(params)}`, inbox.notes);
  }),

  "ext.client-request": async (run) => {
    const { agent } = await run.main();
    return expect("the result", await agent.request(method, params), result);
  },

  // Over HTTP a prompt could overtake the notification. The session/new between them cannot.
  "ext.client-notification": async (run) => {
    const { agent } = await run.main();
    await agent.notify(notification, params);
    return expectsChunk("#ext last-notification", `ext last: ${notification}`)(run);
  },

  "meta.prompt": async (run) => {
    const session = await run.session();
    const prompt: ContentBlock[] = [{ type: "text", text: "#meta" }];
    const request = { sessionId: session.id, prompt, _meta: META };
    expect("the response", await session.agent.request("session/prompt", request), { _meta: META });
    const sessionUpdate = "agent_message_chunk";
    return session.expectUpdate({ sessionUpdate, content: { text: "meta" }, _meta: META });
  },

  "meta.permission": prompted("#permission allow meta", async (session) =>
    expect("_meta", session.permissionRequests[0]?._meta, META),
  ),

  "error.method-not-found": async (run) => {
    const { agent } = await run.main();
    const detail = await expectError(agent.request("interop/no_such_method", {}), METHOD_NOT_FOUND);
    await run.session();
    return detail;
  },
};
