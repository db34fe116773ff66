// `big.*`, `http.*`, `stdio.*` and `conn.*`: steps that test the transport.

import { PROMPTLY_MS } from "../../catalogue.js";
import { show } from "../../output.js";
import { within } from "../../promises.js";
import { expect } from "../expect.js";
import type { Step, Steps } from "../run.js";
import { Session } from "../session.js";
import { expectsChunk, prompted } from "./common.js";

const MIB = 1024 * 1024;

export const close: Step = async (run) => {
  await (await run.main()).close();
  return "closed";
};

export const transports: Steps = {
  "big.prompt-1m": bigPrompt(MIB),
  "big.update-1m": bigUpdate(MIB),
  "big.prompt-8m": bigPrompt(8 * MIB),
  "big.update-8m": bigUpdate(8 * MIB),

  "http.reconnect": async (run) => {
    const before = await (await run.connect()).newSession();
    await before.turn("before reconnect");
    await before.connection.close();

    const after = new Session(await run.connect(), before.created);
    await after.load();
    const detail = await after.turn("after reconnect");
    await after.connection.close();
    return detail;
  },

  "stdio.eof-exit": async (run) => {
    const { agent } = (await run.connect({})).link;
    if (!agent) throw new Error(`wanted stdio, got ${run.target.transport}`);
    agent.process.stdin.end();
    try {
      return show(await within(PROMPTLY_MS, "an exit", agent.ended));
    } catch (cause) {
      agent.process.kill("SIGKILL");
      throw new Error("no exit on EOF", { cause });
    }
  },

  "conn.close": close,
};

function bigPrompt(size: number): Step {
  return (run) => expectsChunk(`#len ${"x".repeat(size)}`, `len=${size}`)(run);
}

function bigUpdate(size: number): Step {
  return prompted(`#big ${size}`, async (session) => {
    await session.connection.inbox.eventually(() => session.chunks.length > 0);
    const lengths = session.chunks.map((chunk) => chunk.length);
    return expect("chunk lengths", lengths, [size]);
  });
}
