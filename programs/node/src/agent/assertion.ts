// The agent's own STEP lines.

import { stepLine } from "../output.js";

/** Prints the agent's verdict on its half of a step. */
export function assertion(id: string, passed: boolean, wanted: string, got: string, ms = 0): void {
  const detail = passed ? got : `wanted ${wanted}, got ${got}`;
  console.error(stepLine(`agent.${id}`, passed, ms, detail));
}
