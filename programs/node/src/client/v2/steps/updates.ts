// `update.*`, `elicit.*` and `ext.*`: one turn, and what it must bring.

import { emitted, fixtures } from "../../../catalogue.js";
import { show } from "../../../output.js";
import { check, expectItem, matches } from "../../expect.js";
import type { Steps } from "../run.js";

const { emit, ext, elicitation } = fixtures;
const { toolCallId, title } = emit.tool_call;

export const updates: Steps = {
  "update.agent_message_chunk": async (connection) => (await connection.newSession()).echo("hello"),
  "update.agent_thought_chunk": emits("agent_thought_chunk", [emitted("agent_thought_chunk")]),
  "update.tool_call_update": emits("tool_call_update", [
    { sessionUpdate: "tool_call_update", toolCallId, title },
    emitted("tool_call_update"),
  ]),
  "update.plan": emits("plan", [
    { sessionUpdate: "plan_update", plan: { type: "items", ...emit.plan } },
  ]),
  "update.session_info_update": emits("session_info_update", [emitted("session_info_update")]),
  "update.usage_update": emits("usage_update", [emitted("usage_update")]),

  "elicit.form": says("#elicit form", `elicit: accept ${show(elicitation.formAnswer.content)}`),
  "ext.agent-request": says(`#ext request ${ext.method}`, `ext: ${show(ext.result)}`),

  "ext.agent-notification": async (connection) => {
    await (await connection.newSession()).turn(`#ext notify ${ext.notification}`);
    await connection.eventually(() => connection.notes.length > 0);
    return expectItem(ext.notification, connection.notes, ext.params);
  },

  "ext.client-notification": async (connection) => {
    await connection.agent.notify(ext.notification, ext.params);
    return says("#ext last-notification", `ext last: ${ext.notification}`)(connection);
  },
};

function says(prompt: string, chunk: string): Steps[string] {
  return async (connection) => {
    const session = await connection.newSession();
    await session.turn(prompt);
    return session.expectChunk(chunk);
  };
}

/** `#emit <kind>` must bring these updates, in this order. */
function emits(kind: string, wanted: object[]): Steps[string] {
  return async (connection) => {
    const session = await connection.newSession();
    await session.turn(`#emit ${kind}`);
    let rest = session.updates.filter(
      ({ sessionUpdate }) => !/^(state_update|user_message)/.test(sessionUpdate),
    );
    for (const update of wanted) {
      const at = rest.findIndex((got) => matches(got, update));
      check(at >= 0, `the update ${show(update)}`, rest);
      rest = rest.slice(at + 1);
    }
    return show(wanted);
  };
}
