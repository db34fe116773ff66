// The client program: runs the steps in STEPS and prints a line for each, then the totals.

import { constants } from "node:os";
import { describe, stepLine } from "../output.js";
import { within } from "../promises.js";
import { Run } from "./run.js";
import { readSettings } from "./settings.js";
import { CATALOGUE_STEPS, RAW_STEPS } from "./steps/index.js";

const settings = readSettings();
const steps = settings.mode === "raw" ? RAW_STEPS : CATALOGUE_STEPS;
const run = new Run(settings.target);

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
  else run.forgetLostConnection();
}
await run.finish();

const totals = `pass=${passes} fail=${settings.steps.length - passes} ${run.updateCounts}`;
// A step that timed out may still hold a socket or a timer.
process.stdout.write(`RESULT ${totals}\n`, () => process.exit(0));

async function play(id: string): Promise<{ passed: boolean; ms: number; detail: string }> {
  const step = steps.get(id);
  if (!step) return { passed: false, ms: 0, detail: "unknown-step" };
  const started = performance.now();
  const verdict = await within(settings.timeoutMs(id), "the step to end", step(run)).then(
    (detail) => ({ passed: true, detail }),
    (error) => ({ passed: false, detail: describe(error) }),
  );
  return { ...verdict, ms: performance.now() - started };
}
