// `#permission`: asking the client for leave to run a tool.

import type { RequestPermissionRequest, RequestPermissionResponse } from "@agentclientprotocol/sdk";
import { fixtures, META } from "../../catalogue.js";
import { show } from "../../output.js";
import type { Directives, Turn } from "../turn.js";
import { callClient, succeeds } from "./call.js";

const { toolCall, options } = fixtures.permission;

export const permissions: Directives = {
  "#permission allow": (turn, [variant]) => {
    if (variant === "meta") {
      const { key, value } = fixtures.meta;
      const echoesMeta = ({ _meta }: RequestPermissionResponse): boolean => _meta?.[key] === value;
      return ask(turn, "meta.permission", `_meta ${show(META)}`, echoesMeta, META);
    }
    const wanted = `selected ${options[0].optionId}`;
    return ask(turn, "perm.selected", wanted, (answer) => decision(answer) === wanted);
  },

  "#permission hold": async (turn) => {
    await ask(turn, "perm.cancelled", "cancelled", (answer) => decision(answer) === "cancelled");
    return { stopReason: "cancelled" };
  },
};

function ask(
  turn: Turn,
  id: string,
  wanted: string,
  test: (answer: RequestPermissionResponse) => boolean,
  _meta?: typeof META,
): Promise<undefined> {
  const params: RequestPermissionRequest = { sessionId: turn.session.id, toolCall, options, _meta };
  return callClient(turn, {
    label: "permission",
    capability: true,
    send: () => turn.client.request("session/request_permission", params),
    report: (answer) => `permission: ${decision(answer)}`,
    assertion: { id, wanted, holds: succeeds(test) },
  });
}

function decision({ outcome }: RequestPermissionResponse): string {
  return outcome.outcome === "selected" ? `selected ${outcome.optionId}` : outcome.outcome;
}
