// The shapes that most steps have.

import type { Step } from "../run.js";
import type { Session } from "../session.js";

/** A step that plays one turn in a new session, then judges it. `{dir}` is filled in. */
export function prompted(text: string, judge: (session: Session) => Promise<string>): Step {
  return async (run) => {
    const session = await run.session();
    await session.turn(text.replace("{dir}", () => run.dir));
    return judge(session);
  };
}

export function expectsChunk(text: string, chunk: string): Step {
  return prompted(text, (session) => session.expectChunk(chunk));
}

/** Expects a chunk made of `prefix` and then JSON, and returns the JSON's value. */
export async function jsonAfter(session: Session, prefix: string): Promise<unknown> {
  const hasPrefix = (chunk: string): boolean => chunk.startsWith(prefix);
  await session.expectChunks(`a chunk that begins "${prefix}"`, (all) => all.some(hasPrefix));
  return jsonOrText(session.chunks.find(hasPrefix)?.slice(prefix.length) ?? "");
}

/** Text that is not JSON stays text, for the step's failure to show. */
export function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
