// The client's answers where a real one would ask its user: permissions and elicitations.

import * as acp from "@agentclientprotocol/sdk";
import { fixtures } from "../../catalogue.js";
import type { Inbox } from "../inbox.js";

export function handleUserInput(
  app: acp.ClientApp,
  inbox: Inbox,
  cancelOnPermission: Map<string, () => void>,
): void {
  app
    .onRequest("session/request_permission", async ({ params, agent }) => {
      inbox.record(inbox.permissionRequests, params);
      const { sessionId, options, _meta } = params;
      const onCancelled = cancelOnPermission.get(sessionId);
      if (onCancelled) {
        await agent.notify("session/cancel", { sessionId });
        onCancelled();
      }
      const choice = options.find(({ kind }) => kind === "allow_once") ?? options[0];
      if (onCancelled || !choice) return { outcome: { outcome: "cancelled" }, _meta };
      return { outcome: { outcome: "selected", optionId: choice.optionId }, _meta };
    })
    .onRequest("elicitation/create", ({ params: { mode } }) => {
      if (mode === "form") return fixtures.elicitation.formAnswer;
      if (mode === "url") return { action: "accept" };
      throw acp.RequestError.invalidParams({ mode }, "unknown mode");
    })
    .onNotification("elicitation/complete", ({ params }) =>
      inbox.record(inbox.completedElicitations, params.elicitationId),
    );
}
