// Answers a prompt: plain text is echoed, and text that starts with `#` is a directive.

import * as acp from "@agentclientprotocol/sdk";
import { cancellation } from "./directives/cancellation.js";
import { elicitation } from "./directives/elicitation.js";
import { extensions } from "./directives/extensions.js";
import { files } from "./directives/files.js";
import { permissions } from "./directives/permissions.js";
import { terminals } from "./directives/terminals.js";
import { updates } from "./directives/updates.js";
import { chunk, type Turn } from "./turn.js";

const DIRECTIVES = new Map(
  [cancellation, elicitation, extensions, files, permissions, terminals, updates].flatMap((group) =>
    Object.entries(group),
  ),
);

export function echo(text: string): acp.SessionUpdate[] {
  return [chunk("echo: "), chunk(text)];
}

export async function playTurn(turn: Turn): Promise<acp.PromptResponse> {
  const text = turn.params.prompt.find((block) => block.type === "text")?.text ?? "";
  turn.session.turns.add(turn);
  try {
    const response = await (text.startsWith("#") ? playDirective : playEcho)(turn, text);
    if (turn.cancelledBy) return { stopReason: "cancelled" };
    return response ?? { stopReason: "end_turn" };
  } finally {
    turn.session.turns.delete(turn);
  }
}

async function playEcho(turn: Turn, text: string): Promise<undefined> {
  turn.session.history.push(text);
  for (const update of echo(text)) await turn.update(update);
}

function playDirective(turn: Turn, text: string): Promise<acp.PromptResponse | undefined> {
  const words = text.split(" ");
  for (const nameLength of [2, 1]) {
    const directive = DIRECTIVES.get(words.slice(0, nameLength).join(" "));
    if (directive) return directive(turn, words.slice(nameLength));
  }
  // A message is one short line, whatever the prompt holds.
  throw new acp.RequestError(-32602, `unknown directive: ${text.match(/^\S{1,80}/)?.[0]}`);
}
