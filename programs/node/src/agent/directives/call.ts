// The shape that directives which call the client share: check the capability, call, judge, report.

import { RequestError } from "@agentclientprotocol/sdk";
import { show } from "../../output.js";
import { answerTo } from "../../promises.js";
import type { Turn } from "../turn.js";

interface Call<Result> {
  /** What the chunk begins with when the call fails or cannot be made. */
  label: string;
  /** The client's capability for the call. */
  capability: unknown;
  send: () => Promise<Result>;
  /** The chunk for a result. */
  report: (result: Result) => string;
  assertion?: {
    id: string;
    wanted: string;
    holds: (answer: Result | RequestError) => boolean;
  };
}

export async function callClient<Result>(turn: Turn, call: Call<Result>): Promise<undefined> {
  const { label, assertion } = call;
  if (!call.capability) return lacksCapability(turn, label, assertion?.id);
  const answer = await answerTo(call.send());
  if (assertion) turn.assert(assertion.id, assertion.holds(answer), assertion.wanted, show(answer));
  const failed = answer instanceof RequestError;
  return turn.say(failed ? `${label} error ${answer.code}` : call.report(answer));
}

export function lacksCapability(turn: Turn, label: string, id?: string): Promise<undefined> {
  if (id) turn.assert(id, false, `the capability for ${label}`, "a client without it");
  return turn.say(`${label} error capability`);
}

/** An assertion that holds for a result which passes `test`, and never for an error. */
export function succeeds<Result>(
  test: (result: Result) => boolean,
): (answer: Result | RequestError) => boolean {
  return (answer) => !(answer instanceof RequestError) && test(answer);
}
