// `mode.*` and `config.*`.

import type { SessionConfigOption, SetSessionConfigOptionRequest } from "@agentclientprotocol/sdk";
import {
  BOOLEAN_OPTION,
  fixtures,
  GROUPED_CHOICE,
  MODEL_OPTION,
  OTHER_MODE,
  OTHER_MODEL,
} from "../../catalogue.js";
import { show } from "../../output.js";
import { expect, expectItem } from "../expect.js";
import type { Steps } from "../run.js";
import type { Session } from "../session.js";
import { prompted } from "./common.js";

export const config: Steps = {
  "mode.set": async (run) => {
    const { id, agent, created } = await run.session();
    expectItem("availableModes", created.modes?.availableModes, { id: OTHER_MODE });
    return show(await agent.request("session/set_mode", { sessionId: id, modeId: OTHER_MODE }));
  },

  "config.on-new": async (run) => {
    const { created } = await run.session();
    const { id, type, currentValue } = MODEL_OPTION;
    return expectItem("configOptions", created.configOptions, { id, type, currentValue });
  },

  "config.select": async (run) => {
    const session = await run.session();
    return set(session, MODEL_OPTION.id, OTHER_MODEL, session.created.configOptions);
  },

  "config.boolean": async (run) => set(await run.session(), BOOLEAN_OPTION.id, true),

  "config.grouped": prompted("#config grouped", async (session) => {
    const { id, options } = fixtures.groupedConfigOption;
    const announced = await session.announcedOptions();
    const grouped = announced?.find((option) => option.id === id);
    expect("the option", grouped, { id, options });
    return set(session, id, GROUPED_CHOICE, announced);
  }),
};

/** Sets an option. The answer must show the new value, and still list everything in `known`. */
async function set(
  session: Session,
  configId: string,
  value: string | boolean,
  known?: SessionConfigOption[] | null,
): Promise<string> {
  const choice = typeof value === "boolean" ? { type: "boolean" as const, value } : { value };
  const params: SetSessionConfigOptionRequest = { sessionId: session.id, configId, ...choice };
  const { configOptions } = await session.agent.request("session/set_config_option", params);
  for (const { id } of known ?? []) expectItem("configOptions", configOptions, { id });
  return expectItem("configOptions", configOptions, { id: configId, currentValue: value });
}
