// `#ext`, `#meta` and `#echo-caps`: what peers add to the protocol, and what they say they support.

import { isDeepStrictEqual } from "node:util";
import { fixtures } from "../../catalogue.js";
import { show } from "../../output.js";
import { chunk, type Directives } from "../turn.js";
import { badArgument } from "./arguments.js";
import { callClient, succeeds } from "./call.js";

const { params, result } = fixtures.ext;

export const extensions: Directives = {
  "#ext request": (turn, [name]) => {
    const method = extensionMethod(name);
    return callClient(turn, {
      label: "ext",
      capability: true,
      send: () => turn.client.request(method, params),
      report: (answer) => `ext: ${JSON.stringify(answer)}`,
      assertion: {
        id: "ext.agent-request",
        wanted: show(result),
        holds: succeeds((answer) => isDeepStrictEqual(answer, result)),
      },
    });
  },

  "#ext notify": async (turn, [name]) => {
    await turn.client.notify(extensionMethod(name), params);
    await turn.say("ext notified");
  },

  "#ext last-notification": (turn) =>
    turn.say(`ext last: ${turn.connection.lastNotification ?? "none"}`),

  "#meta": async (turn) => {
    const { _meta } = turn.params;
    await turn.update({ ...chunk("meta"), _meta });
    return { stopReason: "end_turn", _meta };
  },

  "#echo-caps": (turn) => {
    const { capabilities = null } = turn.connection;
    turn.assert("init.client-capabilities", !!capabilities, "capabilities", show(capabilities));
    return turn.say(JSON.stringify(capabilities));
  },
};

function extensionMethod(name = ""): string {
  return name.startsWith("_") ? name : badArgument("#ext needs a method that starts with _");
}
