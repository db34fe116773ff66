// `#fs`: reading and writing through the client.

import { isAbsolute } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type ReadTextFileRequest,
  type ReadTextFileResponse,
  RequestError,
} from "@agentclientprotocol/sdk";
import { fixtures, PROMPTLY_MS, REQUEST_CANCELLED, SECOND_LINE } from "../../catalogue.js";
import { show } from "../../output.js";
import { hasCode, within } from "../../promises.js";
import type { Directive, Directives, Turn } from "../turn.js";
import { badArgument, numberOption } from "./arguments.js";
import { callClient, lacksCapability, succeeds } from "./call.js";

const CANCEL_AFTER_MS = 200;

export const files: Directives = {
  "#fs write": (turn, [path, ...words]) => {
    const params = { ...file(turn, path), content: words.join(" ") };
    return callClient(turn, {
      label: "fs write",
      capability: turn.connection.capabilities?.fs?.writeTextFile,
      send: () => turn.client.request("fs/write_text_file", params),
      report: () => "fs write ok",
      assertion: { id: "fs.write", wanted: "a result", holds: succeeds(() => true) },
    });
  },

  "#fs read": read(
    "fs.read",
    show(fixtures.fsReadContent),
    succeeds(({ content }) => content === fixtures.fsReadContent),
  ),

  "#fs read-range": read(
    "fs.read-range",
    show(SECOND_LINE),
    succeeds(({ content }) => content.trim() === SECOND_LINE),
  ),

  "#fs read-missing": read("fs.read-missing", "an error", (got) => got instanceof RequestError),

  "#fs read-slow": async (turn, [path]) => {
    const id = "cancel-request.agent";
    const params = file(turn, path);
    if (!canRead(turn)) return lacksCapability(turn, "fs read", id);
    const cancellation = new AbortController();
    const reading = turn.client.request("fs/read_text_file", params, {
      cancellationSignal: cancellation.signal,
    });
    await sleep(CANCEL_AFTER_MS);
    cancellation.abort();
    await turn.say("cancel-request sent");
    const answer = await within(PROMPTLY_MS, "an answer", reading).catch((error) => error);
    turn.assert(id, hasCode(answer, REQUEST_CANCELLED), `error ${REQUEST_CANCELLED}`, show(answer));
  },
};

function read(
  id: string,
  wanted: string,
  holds: (answer: ReadTextFileResponse | RequestError) => boolean,
): Directive {
  return (turn, [path, ...args]) => {
    const range = { line: numberOption(args, "line"), limit: numberOption(args, "limit") };
    const params: ReadTextFileRequest = { ...file(turn, path), ...range };
    return callClient(turn, {
      label: "fs read",
      capability: canRead(turn),
      send: () => turn.client.request("fs/read_text_file", params),
      report: ({ content }) => content,
      assertion: { id, wanted, holds },
    });
  };
}

function canRead(turn: Turn): boolean | undefined {
  return turn.connection.capabilities?.fs?.readTextFile;
}

function file(turn: Turn, path = ""): { sessionId: string; path: string } {
  if (!isAbsolute(path)) badArgument("#fs needs an absolute path");
  return { sessionId: turn.session.id, path };
}
