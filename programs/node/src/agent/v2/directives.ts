// The work for each prompt: plain text is echoed, and text that starts with `#` is a directive.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as acp from "@agentclientprotocol/sdk/experimental/v2";
import { emitted, fixtures } from "../../catalogue.js";
import type { StopReason, Turn, Work } from "./turn.js";

/** What the agent remembers about one connection. */
export interface ConnectionState {
  capabilities?: acp.ClientCapabilities;
  lastNotification?: string;
}

const TICK_MS = 100;
const TICKS = 100;

const { ext, emit } = fixtures;

/** Throws for an unknown directive, since a prompt can be refused only before it is inserted. */
export function workFor(text: string, connection: ConnectionState): Work {
  if (!text.startsWith("#")) return (turn) => turn.say("echo: ").then(() => turn.say(text));
  switch (text) {
    case "#slow":
      return tick;
    case "#stop max_tokens":
    case "#stop max_turn_requests":
    case "#stop refusal":
      return (turn) => turn.say("stop").then(() => text.slice("#stop ".length) as StopReason);
    case "#permission allow":
      return askPermission;
    case "#permission hold":
      return (turn) => askPermission(turn).then(() => "cancelled");
    case "#elicit form":
      if (connection.capabilities?.elicitation?.form) return askForm;
      return (turn) => turn.say("elicit error capability");
    case "#emit agent_thought_chunk":
      return send({ ...emitted("agent_thought_chunk"), messageId: randomUUID() });
    case "#emit tool_call_update":
      return send(
        { ...emit.tool_call, sessionUpdate: "tool_call_update" },
        emitted("tool_call_update"),
      );
    case "#emit plan":
      return send({
        sessionUpdate: "plan_update",
        plan: { type: "items", planId: "plan", ...emit.plan },
      });
    case "#emit usage_update":
      return send(emitted("usage_update"));
    case "#emit session_info_update":
      return (turn) => {
        turn.session.title = emit.session_info_update.title;
        return send(emitted("session_info_update"))(turn);
      };
    case `#ext request ${ext.method}`:
      return async (turn) => {
        const { client } = turn.session;
        const result = await turn.call((options) =>
          client.request(ext.method, ext.params, options),
        );
        return turn.say(`ext: ${JSON.stringify(result)}`);
      };
    case `#ext notify ${ext.notification}`:
      return async (turn) => {
        await turn.session.client.notify(ext.notification, ext.params);
        return turn.say("ext notified");
      };
    case "#ext last-notification":
      return (turn) => turn.say(`ext last: ${connection.lastNotification ?? "none"}`);
    default:
      throw new acp.RequestError(-32602, `unknown directive: ${text.match(/^\S{1,80}/)?.[0]}`);
  }
}

function send(...updates: object[]): Work {
  return async ({ session }) => {
    for (const update of updates) await session.update(update as acp.SessionUpdate);
  };
}

async function tick(turn: Turn): Promise<undefined> {
  for (let ticks = 0; ticks < TICKS; ticks++) {
    await turn.say("tick");
    await sleep(TICK_MS, undefined, { signal: turn.signal });
  }
}

async function askPermission(turn: Turn): Promise<undefined> {
  const { session } = turn;
  const { options } = fixtures.permission;
  // A finished tool call never starts again, so each request has one of its own.
  const toolCallId = randomUUID();
  const toolCall = { ...fixtures.permission.toolCall, toolCallId } as acp.ToolCallUpdate;
  const request: acp.RequestPermissionRequest = {
    sessionId: session.id,
    title: toolCall.title ?? "",
    subject: { type: "tool_call", toolCall },
    options,
  };
  let status = "cancelled";
  session.update({ sessionUpdate: "tool_call_update", ...toolCall });
  try {
    const { outcome } = await turn.ask((sending) =>
      session.client.request("session/request_permission", request, sending),
    );
    if (!acp.RequestPermissionOutcome.isSelected(outcome))
      return await turn.say("permission: cancelled");
    status = outcome.optionId === options[0].optionId ? "completed" : "failed";
    await turn.say(`permission: selected ${outcome.optionId}`);
  } finally {
    session.update({ sessionUpdate: "tool_call_update", toolCallId, status });
  }
}

async function askForm(turn: Turn): Promise<undefined> {
  const { id: sessionId, client } = turn.session;
  const request = {
    mode: "form",
    sessionId,
    ...fixtures.elicitation.form,
  } as acp.CreateElicitationRequest;
  const answer = await turn.ask((options) =>
    client.request("elicitation/create", request, options),
  );
  const content = acp.CreateElicitationResponse.isAccept(answer) ? answer.content : null;
  return turn.say(`elicit: ${answer.action} ${JSON.stringify(content)}`);
}
