// `#slow` and `#hang`: turns that last long enough to be cancelled.

import { setTimeout as sleep } from "node:timers/promises";
import { REQUEST_CANCELLED } from "../../catalogue.js";
import { hasCode } from "../../promises.js";
import type { Directives } from "../turn.js";
import { numberOption } from "./arguments.js";

const TICK_MS = 100;
const SLOW_TURN_MS = 10_000;

export const cancellation: Directives = {
  "#slow": async (turn, args) => {
    const graceMs = numberOption(args, "grace") ?? 0;
    const stop = new AbortController();
    const stopIn = (ms: number): NodeJS.Timeout => setTimeout(() => stop.abort(), ms);
    let end = stopIn(SLOW_TURN_MS);

    turn.onCancel = () => {
      const bySessionCancel = turn.cancelledBy === "session/cancel";
      if (bySessionCancel) turn.assert("cancel.prompt", true, "a cancel", "session/cancel");
      clearTimeout(end);
      end = stopIn(bySessionCancel ? graceMs : 0);
    };
    turn.signal.addEventListener("abort", () => stop.abort());

    try {
      while (!stop.signal.aborted && !turn.signal.aborted) {
        await turn.say("tick");
        // Being woken early is the only way for this sleep to fail.
        await sleep(TICK_MS, undefined, { signal: stop.signal }).catch(() => {});
      }
    } finally {
      clearTimeout(end);
    }
    if (hasCode(turn.signal.reason, REQUEST_CANCELLED)) {
      turn.assert("cancel-request.client", true, "a cancel", "$/cancel_request");
      if (!turn.cancelledBy) throw turn.signal.reason;
    }
  },

  "#hang": () => new Promise(() => {}),
};
