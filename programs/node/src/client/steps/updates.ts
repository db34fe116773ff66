// `update.*` and `stop.*`.

import { emitted, MODEL_OPTION, OTHER_MODEL } from "../../catalogue.js";
import { expect, expectItem } from "../expect.js";
import type { Step, Steps } from "../run.js";
import { expectStop } from "../session.js";
import { expectsChunk, prompted } from "./common.js";

const toolCall = emitted("tool_call");

export const updates: Steps = {
  "update.agent_message_chunk": async (run) => (await run.session()).echo("hello"),
  "update.user_message_chunk": emits("user_message_chunk"),
  "update.agent_thought_chunk": emits("agent_thought_chunk"),

  // `pending` is the default status, which some SDKs leave out.
  "update.tool_call": prompted("#emit tool_call", (session) =>
    session.expectUpdate(toolCall, { ...toolCall, status: undefined }),
  ),

  "update.tool_call_update": prompted("#emit tool_call_update", async (session) => {
    const detail = await session.expectUpdate(emitted("tool_call_update"));
    const toolUpdates = session.updates.filter((update) => "toolCallId" in update);
    const { sessionUpdate, toolCallId } = toolCall as Record<string, string>;
    expect("first", toolUpdates[0], { sessionUpdate, toolCallId });
    return detail;
  }),

  "update.tool_call-name": prompted("#emit tool_call name=read_file", (session) =>
    session.expectUpdate({ sessionUpdate: "tool_call", name: "read_file" }),
  ),

  "update.plan": emits("plan"),
  "update.available_commands_update": emits("available_commands_update"),
  "update.current_mode_update": emits("current_mode_update"),

  "update.config_option_update": prompted("#emit config_option_update", async (session) => {
    const wanted = { id: MODEL_OPTION.id, currentValue: OTHER_MODEL };
    return expectItem("configOptions", await session.announcedOptions(), wanted);
  }),

  "update.session_info_update": emits("session_info_update"),
  "update.usage_update": emits("usage_update"),
  "update.unknown": expectsChunk("#emit unknown", "after-unknown"),

  "stop.max_tokens": stops("max_tokens"),
  "stop.refusal": stops("refusal"),
  "stop.max_turn_requests": stops("max_turn_requests"),
};

function emits(kind: string): Step {
  return prompted(`#emit ${kind}`, (session) => session.expectUpdate(emitted(kind)));
}

function stops(reason: string): Step {
  return async (run) => expectStop((await run.session()).prompt(`#stop ${reason}`), reason);
}
