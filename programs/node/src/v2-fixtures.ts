// The fixtures of steps.json in v2's types.

import type * as acp from "@agentclientprotocol/sdk/experimental/v2";
import { fixtures } from "./catalogue.js";

export const v2 = fixtures.v2 as {
  client: acp.InitializeRequest;
  agent: acp.InitializeResponse & { authMethods: [acp.AuthMethodAgent & { type: "agent" }] };
  configOptions: (acp.SessionConfigOption & {
    currentValue: unknown;
    options?: { value: string }[];
  })[];
  idempotencyKey: string;
};

export const [{ methodId: AUTH_METHOD }] = v2.agent.authMethods;
