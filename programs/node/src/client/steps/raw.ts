// The steps of `--mode raw`, in which the raw agent answers a prompt badly.

import { show } from "../../output.js";
import { check, matches } from "../expect.js";
import type { Step, Steps } from "../run.js";
import { expectsChunk } from "./common.js";
import { initialize } from "./handshake.js";
import { close } from "./transports.js";

export const raw: Steps = {
  "init.initialize": initialize,

  "raw.error-no-message": survives("error-no-message", (got) =>
    check(got instanceof Error, "an error", got),
  ),

  "raw.null-id-response": survives("null-id-response", (got) =>
    check(matches(got, { stopReason: "end_turn" }), 'stopReason "end_turn"', got),
  ),

  "raw.unknown-update": expectsChunk("#raw unknown-update", "after-unknown"),

  "raw.null-result": survives("null-result", show),

  "conn.close": close,
};

/** Judges the prompt's result or error, then expects the connection to still work. */
function survives(rawCase: string, judge: (got: unknown) => string): Step {
  return async (run) => {
    const session = await run.session();
    const detail = judge(await session.prompt(`#raw ${rawCase}`).catch((error) => error));
    await run.session();
    return detail;
  };
}
