// Failing a step with what it wanted and what it got.

import { show } from "../output.js";
import { answerTo, hasCode } from "../promises.js";

/** Fails the step unless `holds`. Otherwise returns `got` as the detail of a pass. */
export function check(holds: unknown, wanted: string, got: unknown): string {
  if (!holds) throw new Error(`wanted ${wanted}, got ${show(got)}`);
  return show(got);
}

export function expect(what: string, got: unknown, wanted: unknown): string {
  return `${what} ${check(matches(got, wanted), `${what} ${show(wanted)}`, got)}`;
}

/** Expects a list to hold an item that matches. */
export function expectItem(what: string, got: unknown[] | null | undefined, item: object): string {
  const found = got?.find((candidate) => matches(candidate, item));
  check(found, `${what} with ${show(item)}`, got);
  return show(found);
}

export async function expectError(request: Promise<unknown>, code: number): Promise<string> {
  const answer = await answerTo(request);
  return check(hasCode(answer, code), `error ${code}`, answer);
}

/** Deep equality, except that an object in `got` may have more members than the one in `wanted`. */
export function matches(got: unknown, wanted: unknown): boolean {
  if (typeof wanted !== "object" || wanted === null) return got === wanted;
  if (typeof got !== "object" || got === null) return false;
  if (Array.isArray(wanted) && !(Array.isArray(got) && got.length === wanted.length)) return false;
  return Object.entries(wanted).every(([key, value]) => matches(Reflect.get(got, key), value));
}
