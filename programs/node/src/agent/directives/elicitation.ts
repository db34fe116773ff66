// `#elicit`: asking the user through the client.

import { isDeepStrictEqual } from "node:util";
import type { CreateElicitationRequest, CreateElicitationResponse } from "@agentclientprotocol/sdk";
import { fixtures } from "../../catalogue.js";
import { show } from "../../output.js";
import type { Directives } from "../turn.js";
import { callClient, succeeds } from "./call.js";

const { form, formAnswer, url } = fixtures.elicitation;

export const elicitation: Directives = {
  "#elicit form": (turn) => {
    const params: CreateElicitationRequest = { sessionId: turn.session.id, mode: "form", ...form };
    return callClient(turn, {
      label: "elicit",
      capability: turn.connection.capabilities?.elicitation?.form,
      send: () => turn.client.request("elicitation/create", params).then(actionAndContent),
      report: ({ action, content }) => `elicit: ${action} ${JSON.stringify(content)}`,
      assertion: {
        id: "elicit.form",
        wanted: show(formAnswer),
        holds: succeeds((answer) => isDeepStrictEqual(answer, formAnswer)),
      },
    });
  },

  "#elicit url": (turn) => {
    const params: CreateElicitationRequest = { sessionId: turn.session.id, mode: "url", ...url };
    return callClient(turn, {
      label: "elicit",
      capability: turn.connection.capabilities?.elicitation?.url,
      send: async () => {
        await turn.client.request("elicitation/create", params);
        await turn.client.notify("elicitation/complete", { elicitationId: url.elicitationId });
      },
      report: () => "elicit url done",
    });
  },
};

function actionAndContent(answer: CreateElicitationResponse): { action: string; content: unknown } {
  return { action: answer.action, content: "content" in answer ? answer.content : null };
}
