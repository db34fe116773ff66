// `perm.*`, `fs.*`, `term.*` and `elicit.*`: turns in which the agent calls the client.

import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fixtures, PROMPTLY_MS, SECOND_LINE } from "../../catalogue.js";
import { show } from "../../output.js";
import { within } from "../../promises.js";
import { check, expect } from "../expect.js";
import type { Step, Steps } from "../run.js";
import { expectStop } from "../session.js";
import { expectsChunk, jsonAfter, prompted } from "./common.js";

export const clientMethods: Steps = {
  "perm.selected": prompted("#permission allow", (session) => {
    const requests = session.permissionRequests;
    const askedOnce = requests.length === 1 && requests[0]?.options.length;
    check(askedOnce, "one permission request, with options", requests);
    return session.expectChunk(`permission: selected ${fixtures.permission.options[0].optionId}`);
  }),

  "perm.cancelled": async (run) => {
    const session = await run.session();
    const cancelled = new Promise<void>((resolve) => {
      session.connection.cancelOnPermission.set(session.id, resolve);
    });
    const answer = session.prompt("#permission hold");
    const early = await Promise.race([cancelled, answer]);
    check(session.permissionRequests.length > 0, "a permission request", early);
    return expectStop(within(PROMPTLY_MS, "the turn to end", answer), "cancelled");
  },

  "fs.write": prompted("#fs write {dir}/fs-write.txt interop write", async (session) => {
    await session.expectChunk("fs write ok");
    const written = await readFile(join(session.connection.dir, "fs-write.txt"), "utf8");
    return expect("the file", written, "interop write");
  }),

  "fs.read": withFile(expectsChunk("#fs read {dir}/fs-read.txt", fixtures.fsReadContent)),

  "fs.read-range": withFile(
    prompted("#fs read-range {dir}/fs-read.txt line=2 limit=1", (session) =>
      session.expectChunks(`the line ${show(SECOND_LINE)}`, (chunks) =>
        chunks.some((chunk) => chunk.trim() === SECOND_LINE),
      ),
    ),
  ),

  "fs.read-missing": prompted("#fs read-missing {dir}/no-such-file.txt", (session) =>
    session.expectChunks('a chunk that begins "fs read error"', (chunks) =>
      chunks.some((chunk) => chunk.startsWith("fs read error")),
    ),
  ),

  "term.run": expectsChunk("#terminal run echo hi", "terminal: hi exit=0"),

  "term.kill": async (run) => {
    const session = await run.session();
    await within(PROMPTLY_MS, "the turn to end", session.turn("#terminal kill sleep 30"));
    return session.expectChunk("terminal killed");
  },

  "elicit.form": prompted("#elicit form", async (session) => {
    const { action, content } = fixtures.elicitation.formAnswer;
    return expect("content", await jsonAfter(session, `elicit: ${action} `), content);
  }),

  "elicit.complete": prompted("#elicit url", async ({ connection: { inbox } }) => {
    const { elicitationId } = fixtures.elicitation.url;
    const arrived = await inbox.eventually(() =>
      inbox.completedElicitations.includes(elicitationId),
    );
    return check(arrived, `elicitation/complete for ${elicitationId}`, inbox.completedElicitations);
  }),
};

function withFile(step: Step): Step {
  return async (run) => {
    await writeFile(join(run.dir, "fs-read.txt"), fixtures.fsReadContent);
    return step(run);
  };
}
