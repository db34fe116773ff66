// `enum.*`: values that a later version of the protocol might add.

import type { ContentBlock, Role } from "@agentclientprotocol/sdk";
import { fixtures } from "../../catalogue.js";
import type { Step, Steps } from "../run.js";
import { expectStop } from "../session.js";
import { prompted } from "./common.js";

const { toolCall, plan, stopReason, audience } = fixtures.unknownEnums;

// The schema tells an SDK to read an unknown value as the default, or to leave its list item out.
const toolCallReadings = [Reflect.get(toolCall, "kind"), "other", undefined].flatMap((kind) =>
  [Reflect.get(toolCall, "status"), "pending", undefined].map((status) => ({
    ...toolCall,
    kind,
    status,
  })),
);

export const enums: Steps = {
  "enum.tool_call": survives("tool_call", ...toolCallReadings),

  "enum.plan": survives("plan", plan, { ...plan, entries: [] }),

  "enum.stop": async (run) => {
    const session = await run.session();
    const detail = await expectStop(session.prompt("#enum stop"), stopReason);
    await session.turn("after enum");
    return detail;
  },

  "enum.audience": async (run) => {
    const session = await run.session();
    const prompt: ContentBlock[] = [
      { type: "text", text: "#enum audience", annotations: { audience: audience as Role[] } },
    ];
    const answer = session.agent.request("session/prompt", { sessionId: session.id, prompt });
    await expectStop(answer, "end_turn");
    const readings = [audience.join(","), audience[0]].map((roles) => `audience: ${roles}`);
    return session.expectChunks(`the chunk "${readings[0]}"`, (all) =>
      all.some((chunk) => readings.includes(chunk)),
    );
  },
};

function survives(kind: string, ...alternatives: object[]): Step {
  return prompted(`#enum ${kind}`, async (session) => {
    await session.expectChunk("after-enum");
    return session.expectUpdate(...alternatives);
  });
}
