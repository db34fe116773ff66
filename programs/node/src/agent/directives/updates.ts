// Directives that only send: updates of each kind, stop reasons, unknown values and large chunks.

import { isDeepStrictEqual } from "node:util";
import type * as acp from "@agentclientprotocol/sdk";
import { emitted, fixtures, MODEL_OPTION, OTHER_MODE, OTHER_MODEL } from "../../catalogue.js";
import { show } from "../../output.js";
import type { Directives, Turn } from "../turn.js";
import { badArgument, option, wholeNumber } from "./arguments.js";

const BIG_LIMIT = 64 * 1024 * 1024;
const STREAM_LIMIT = 65535;
const { unknownEnums } = fixtures;

export const updates: Directives = {
  "#emit": (turn, [kind = "", ...args]) => {
    if (!Object.hasOwn(fixtures.emit, kind)) badArgument("#emit needs a known kind of update");
    const name = kind === "tool_call" ? option(args, "name") : undefined;
    return send(turn, { ...emitted(kind), name });
  },

  "#emit tool_call_update": async (turn) => {
    await send(turn, emitted("tool_call"));
    await send(turn, emitted("tool_call_update"));
  },

  "#emit current_mode_update": (turn) => {
    turn.session.modeId = OTHER_MODE;
    return send(turn, emitted("current_mode_update"));
  },

  "#emit config_option_update": (turn) => {
    turn.session.choose(turn.connection.capabilities, MODEL_OPTION.id, OTHER_MODEL);
    return sendConfigOptions(turn);
  },

  "#emit unknown": (turn) => send(turn, fixtures.emit.unknown, "after-unknown"),

  "#config grouped": (turn) => {
    turn.session.hasGroupedOption = true;
    return sendConfigOptions(turn);
  },

  "#stop": (turn, [reason]) => stop(turn, reason || badArgument("#stop needs a reason")),

  "#enum tool_call": (turn) => send(turn, unknownEnums.toolCall, "after-enum"),

  "#enum plan": (turn) => send(turn, unknownEnums.plan, "after-enum"),

  "#enum stop": (turn) => stop(turn, unknownEnums.stopReason),

  "#enum audience": (turn) => {
    const audience = turn.params.prompt[0]?.annotations?.audience;
    const readings = [unknownEnums.audience, unknownEnums.audience.slice(0, 1)];
    const isSound = readings.some((roles) => isDeepStrictEqual(audience, roles));
    turn.assert("enum.audience", isSound, show(unknownEnums.audience), show(audience));
    return turn.say(`audience: ${audience?.join(",") || "none"}`);
  },

  "#len": (turn, words) => turn.say(`len=${words.join(" ").length}`),

  "#big": (turn, [bytes]) => {
    const size = wholeNumber(bytes, "the size");
    if (size > BIG_LIMIT) badArgument(`#big sends at most ${BIG_LIMIT} bytes`);
    return turn.say("x".repeat(size));
  },

  "#stream": async (turn, [chunks]) => {
    const count = wholeNumber(chunks, "the count");
    if (count > STREAM_LIMIT) badArgument(`#stream sends at most ${STREAM_LIMIT} chunks`);
    for (let sent = 0; sent < count; sent++) await turn.say("word ");
    return undefined;
  },
};

/** The SDK sends an update as it is given, so one that its types exclude needs only a cast. */
async function send(turn: Turn, update: object, thenSay?: string): Promise<undefined> {
  await turn.update(update as acp.SessionUpdate);
  if (thenSay) await turn.say(thenSay);
}

function sendConfigOptions(turn: Turn): Promise<undefined> {
  const configOptions = turn.session.configOptions(turn.connection.capabilities);
  return send(turn, { sessionUpdate: "config_option_update", configOptions });
}

async function stop(turn: Turn, reason: string): Promise<acp.PromptResponse> {
  await turn.say("stop");
  return { stopReason: reason as acp.StopReason };
}
