// `state.*`, `stop.*`, `perm.*` and `cancel.*`: how work goes on, and how it ends.

import { SessionUpdate } from "@agentclientprotocol/sdk/experimental/v2";
import { PROMPTLY_MS } from "../../../catalogue.js";
import { within } from "../../../promises.js";
import { expect } from "../../expect.js";
import type { Steps } from "../run.js";
import { type Session, states } from "../session.js";

export const work: Steps = {
  "state.running": async (connection) => {
    const session = await connection.newSession();
    await session.turn("hello");
    const events = session.updates.flatMap((update) => {
      if (SessionUpdate.isStateUpdate(update)) return update.state;
      return SessionUpdate.isAgentMessageChunk(update) ? "chunks" : [];
    });
    const began = events.findIndex((event) => event !== "idle");
    return expect("the order", changes(events.slice(began)), ["running", "chunks", "idle"]);
  },

  "state.requires-action": async (connection) => {
    const session = await connection.newSession();
    const { answer } = await session.startAsking("#permission allow");
    await session.expectState("requires_action");
    answer();
    await session.expectStop("end_turn");
    const all = changes(states(session.updates));
    return expect("the states", all.slice(all.indexOf("requires_action")), [
      "requires_action",
      "running",
      "idle",
    ]);
  },

  "stop.max_tokens": stopsWith("max_tokens"),
  "stop.refusal": stopsWith("refusal"),
  "stop.max_turn_requests": stopsWith("max_turn_requests"),

  "perm.selected": async (connection) => {
    const session = await connection.newSession();
    await session.turn("#permission allow");
    expect("a count of permission requests of", session.permissionRequests.length, 1);
    return session.expectChunk("permission: selected allow");
  },

  "perm.cancelled": async (connection) => {
    const session = await connection.newSession();
    const { answer } = await session.startAsking("#permission hold");
    await session.cancel();
    answer();
    return expectCancelled(session);
  },

  "perm.withdrawn": async (connection) => {
    const session = await connection.newSession();
    await session.startAsking("#permission hold");
    await session.cancel();
    await within(
      PROMPTLY_MS,
      "$/cancel_request",
      connection.until(() => session.withdrawn[0]),
    );
    return expectCancelled(session);
  },

  "cancel.prompt": async (connection) => {
    const session = await connection.newSession();
    await session.startSlow();
    await session.cancel();
    return expectCancelled(session);
  },
};

function stopsWith(reason: string): Steps[string] {
  return async (connection) => {
    const session = await connection.newSession();
    await session.start(`#stop ${reason}`);
    return session.expectStop(reason);
  };
}

function expectCancelled(session: Session): Promise<string> {
  return within(PROMPTLY_MS, "the cancelled turn", session.expectStop("cancelled"));
}

/** Without the items that repeat the one before. */
function changes(items: string[]): string[] {
  return items.filter((item, index) => item !== items[index - 1]);
}
