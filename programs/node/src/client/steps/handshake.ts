// `init.*` and `auth.*`.

import type { ClientCapabilities, InitializeResponse } from "@agentclientprotocol/sdk";
import { fixtures } from "../../catalogue.js";
import { show } from "../../output.js";
import { answerTo } from "../../promises.js";
import { check, expect, expectItem } from "../expect.js";
import type { Run, Step, Steps } from "../run.js";
import { jsonOrText } from "./common.js";

const { agentCapabilities, authMethods, terminalAuthMethod } = fixtures.agent;
const [{ id: methodId }] = authMethods;
const offered = fixtures.client.clientCapabilities;

export const initialize: Step = inHandshake(
  ({ protocolVersion, agentInfo }) =>
    `protocolVersion=${protocolVersion} agentInfo=${show(agentInfo ?? null)}`,
);

export const handshake: Steps = {
  "init.initialize": initialize,

  "init.agent-capabilities": inHandshake((got) =>
    expect("agentCapabilities", got.agentCapabilities, {
      loadSession: true,
      sessionCapabilities: agentCapabilities?.sessionCapabilities,
    }),
  ),

  "init.client-capabilities": (run) =>
    expectEchoed(run, { fs: offered?.fs, terminal: offered?.terminal }),

  "init.auth-methods": inHandshake((got) =>
    expectItem("authMethods", got.authMethods, { id: methodId }),
  ),

  "init.agent-info": inHandshake(({ agentInfo }) =>
    check(agentInfo?.name?.startsWith("interop-"), 'a name that begins "interop-"', agentInfo),
  ),

  "init.config-boolean": (run) => expectEchoed(run, { session: offered?.session }),

  "init.refused": async (run) => {
    const answer = await answerTo(run.connect().then(({ handshake }) => handshake));
    return expect("the error", answer, { code: -32022, data: { requested: 1, supported: [2] } });
  },

  "auth.authenticate": async (run) => {
    const { agent, handshake } = await run.main();
    expectItem("authMethods", handshake.authMethods, { id: methodId });
    return show(await agent.request("authenticate", { methodId }));
  },

  // The raw agent advertises no logout, yet this step must reach it.
  "auth.logout": async (run) => show(await (await run.main()).agent.request("logout", {})),

  "auth.logout-capability": inHandshake((got) =>
    expect("auth", got.agentCapabilities?.auth, agentCapabilities?.auth),
  ),

  "auth.terminal": inHandshake((got) => {
    const { type, id } = terminalAuthMethod;
    return expectItem("authMethods", got.authMethods, { type, id });
  }),
};

function inHandshake(judge: (response: InitializeResponse) => string): Step {
  return async (run) => judge((await run.main()).handshake);
}

async function expectEchoed(run: Run, wanted: ClientCapabilities): Promise<string> {
  const session = await run.session();
  await session.turn("#echo-caps");
  await session.expectChunks("a chunk", (chunks) => chunks.length > 0);
  return expect("capabilities", jsonOrText(session.chunks.join("")), wanted);
}
