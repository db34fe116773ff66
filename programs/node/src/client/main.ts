// The client program: runs the steps in STEPS and prints a line for each, then the totals.

import { constants } from "node:os";
import { describe, stepLine } from "../output.js";
import { within } from "../promises.js";
import { worksAround } from "../workarounds.js";
import { Run } from "./run.js";
import { readSettings } from "./settings.js";
import { CATALOGUE_STEPS, RAW_STEPS } from "./steps/index.js";
import type * as V2 from "./v2/index.js";

const settings = readSettings();
const steps = settings.mode === "raw" ? RAW_STEPS : CATALOGUE_STEPS;
const run = new Run(settings.target);
/** Unset once a client of both versions has fallen back. */
let v2 = settings.protocol === "1" ? undefined : await loadV2();

// Dying of a signal would skip the exit hooks that end child processes and remove files.
for (const signal of ["SIGINT", "SIGTERM"] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}
// Nobody reads the results any more.
process.stdout.on("error", () => process.exit(0));

let passes = 0;
for (const id of settings.steps) {
  const { passed, ms, detail } = await play(id);
  console.log(stepLine(id, passed, ms, detail));
  if (passed) passes += 1;
  else (v2?.run ?? run).forgetLostConnection();
}
await Promise.all([run.finish(), v2?.run.finish()]);

const totals = `pass=${passes} fail=${settings.steps.length - passes} ${run.updateCounts}`;
// A step that timed out may still hold a socket or a timer.
process.stdout.write(`RESULT ${totals}\n`, () => process.exit(0));

async function loadV2(): Promise<{ steps: typeof V2.STEPS; run: V2.Run }> {
  const { STEPS, Run } = await import("./v2/index.js");
  return { steps: STEPS, run: new Run(run) };
}

function find(id: string): (() => Promise<string>) | undefined {
  const inV1 = steps.get(id);
  if (!v2) return inV1 && (() => inV1(run));
  const { run: v2Run, steps: v2Steps } = v2;
  const inV2 = v2Steps.get(id);
  const fallBack = async (error: unknown): Promise<string> => {
    const gotV1 = worksAround("fallback") && v2Run.pickedVersion === 1;
    if (settings.protocol !== "all" || !gotV1 || !inV1) throw error;
    v2 = undefined;
    await v2Run.finish();
    return inV1(run);
  };
  return inV2 && (() => v2Run.main().then(inV2, fallBack));
}

async function play(id: string): Promise<{ passed: boolean; ms: number; detail: string }> {
  const step = find(id);
  if (!step) return { passed: false, ms: 0, detail: "unknown-step" };
  const started = performance.now();
  const verdict = await within(settings.timeoutMs(id), "the step to end", step()).then(
    (detail) => ({ passed: true, detail }),
    (error) => ({ passed: false, detail: describe(error) }),
  );
  return { ...verdict, ms: performance.now() - started };
}
