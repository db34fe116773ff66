// `init.*`, `auth.*` and the other steps that need no session.

import { fixtures } from "../../../catalogue.js";
import { show } from "../../../output.js";
import { AUTH_METHOD as methodId, v2 } from "../../../v2-fixtures.js";
import { check, expect, expectItem } from "../../expect.js";
import type { Steps } from "../run.js";

export const handshake: Steps = {
  "init.initialize": ({ handshake }) =>
    `protocolVersion=${handshake.protocolVersion} info=${show(handshake.info)}`,

  "init.agent-capabilities": ({ handshake }) =>
    expect("capabilities", handshake.capabilities, v2.agent.capabilities),

  "init.agent-info": ({ handshake: { info } }) =>
    check(info.name.startsWith("interop-"), 'a name that begins "interop-"', info),

  "auth.authenticate": async ({ agent, handshake }) => {
    expectItem("authMethods", handshake.authMethods, { methodId });
    return show(await agent.request("auth/login", { methodId }));
  },

  "auth.logout": async ({ agent, handshake }) => {
    expectItem("authMethods", handshake.authMethods, { methodId });
    return show(await agent.request("auth/logout", {}));
  },

  "ext.client-request": async ({ agent }) => {
    const { method, params, result } = fixtures.ext;
    return expect("the result", await agent.request(method, params), result);
  },

  "conn.close": async (connection) => {
    await connection.close();
    return "closed";
  },
};
