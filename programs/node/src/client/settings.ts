// The client's flags and environment.

import { conventions } from "../catalogue.js";
import { Flags } from "../flags.js";
import type { Target } from "./link.js";

const USAGE = `STEPS=ID,... client.sh --transport http|ws --url URL [OPTION...]
       STEPS=ID,... AGENT_CMD=COMMAND client.sh --transport stdio [OPTION...]
options: --mode catalogue|raw, --protocol 1|2|all`;

export interface Settings {
  target: Target;
  mode: "catalogue" | "raw";
  protocol: "1" | "2" | "all";
  steps: string[];
  timeoutMs: (step: string) => number;
}

export function readSettings(): Settings {
  const flags = new Flags(USAGE, ["transport", "url", "mode", "protocol"]);
  const variable = (name: string): string =>
    process.env[name] || flags.refuse(`${name} is not set`);
  const millis = (name: string, text = ""): number =>
    /^[1-9]\d{0,8}$/.test(text.trim())
      ? Number(text)
      : flags.refuse(`${name} needs a positive number of milliseconds, not "${text}"`);

  const { STEP_TIMEOUT_MS, STEP_TIMEOUTS = "" } = process.env;
  const usual = STEP_TIMEOUT_MS
    ? millis("STEP_TIMEOUT_MS", STEP_TIMEOUT_MS)
    : conventions.stepTimeoutMs;
  const overrides = new Map(
    items(STEP_TIMEOUTS).map((item) => {
      const [id = "", ms] = item.split("=");
      return [id.trim(), millis(`${id} in STEP_TIMEOUTS`, ms)];
    }),
  );

  const transport = flags.choice("transport", ["stdio", "http", "ws"]);
  return {
    target:
      transport === "stdio"
        ? { transport, command: variable("AGENT_CMD") }
        : { transport, url: flags.required("url") },
    mode: flags.choice("mode", ["catalogue", "raw"], "catalogue"),
    protocol: flags.choice("protocol", ["1", "2", "all"], "1"),
    steps: items(variable("STEPS")),
    timeoutMs: (step) => overrides.get(step) ?? usual,
  };
}

function items(list: string): string[] {
  return list.split(",").flatMap((item) => item.trim() || []);
}
