// Sessions. They belong to the process, so that any connection can load them.

import { randomUUID } from "node:crypto";
import { isAbsolute } from "node:path";
import * as acp from "@agentclientprotocol/sdk";
import { BOOLEAN_OPTION, choices, fixtures, MODEL_OPTION } from "../catalogue.js";
import type { Turn } from "./turn.js";

const { requires: _, ...booleanOption } = BOOLEAN_OPTION;

export const sessions = new Map<string, Session>();

export function findSession(sessionId: string): Session {
  const session = sessions.get(sessionId);
  // Spelled out, since older SDK versions have no RequestError.sessionNotFound.
  if (!session) throw new acp.RequestError(-32002, "Resource not found", { sessionId });
  return session;
}

export function openSession(cwd: string, history: string[] = []): Session {
  if (!isAbsolute(cwd)) throw acp.RequestError.invalidParams({ cwd }, "cwd must be absolute");
  const session = new Session(cwd, history);
  sessions.set(session.id, session);
  return session;
}

/** Forgets a session, if it is known, and cancels its turns. Returns how many were running. */
export function endSession(sessionId: string): number {
  const turns = [...(sessions.get(sessionId)?.turns ?? [])];
  sessions.delete(sessionId);
  for (const turn of turns) turn.cancel("session/close");
  return turns.length;
}

export class Session {
  readonly id = randomUUID();
  readonly turns = new Set<Turn>();
  modeId = fixtures.modes.currentModeId;
  hasGroupedOption = false;
  readonly #chosen = new Map<string, string | boolean>();

  constructor(
    readonly cwd: string,
    /** The text of each plain prompt so far. */
    readonly history: string[],
  ) {}

  /** The part that the answers to new, load, resume and fork share. */
  state(client: acp.ClientCapabilities | undefined): acp.LoadSessionResponse {
    return {
      modes: { ...fixtures.modes, currentModeId: this.modeId },
      configOptions: this.configOptions(client),
    };
  }

  /** The options that this client may see, at their current values. */
  configOptions(client: acp.ClientCapabilities | undefined): acp.SessionConfigOption[] {
    const offered: acp.SessionConfigOption[] = [MODEL_OPTION];
    if (client?.session?.configOptions?.boolean) offered.push(booleanOption);
    if (this.hasGroupedOption) offered.push(fixtures.groupedConfigOption);
    return offered.map((option) => {
      const currentValue = this.#chosen.get(option.id) ?? option.currentValue;
      return { ...option, currentValue } as acp.SessionConfigOption;
    });
  }

  choose(client: acp.ClientCapabilities | undefined, id: string, value: string | boolean): void {
    const option = this.configOptions(client).find((offered) => offered.id === id);
    if (!option) throw acp.RequestError.invalidParams({ configId: id }, "unknown option");
    const allowed: unknown[] = option.type === "select" ? choices(option.options) : [true, false];
    if (!allowed.includes(value)) throw acp.RequestError.invalidParams({ value }, "unknown value");
    this.#chosen.set(id, value);
  }
}
