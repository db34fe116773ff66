// The fixtures and timing conventions of steps.json.

import { readFileSync } from "node:fs";
import type * as acp from "@agentclientprotocol/sdk";

type Select<Options> = acp.SessionConfigOption & { type: "select"; options: Options };

interface Catalogue {
  conventions: { stepTimeoutMs: number; replayGraceMs: number; updateGraceMs: number };
  fixtures: {
    client: acp.InitializeRequest & { clientInfo: acp.Implementation };
    agent: acp.InitializeResponse & {
      authMethods: [acp.AuthMethod];
      terminalAuthMethod: acp.AuthMethod & { type: "terminal" };
      agentInfo: acp.Implementation;
    };
    modes: acp.SessionModeState;
    configOptions: [
      Select<[acp.SessionConfigSelectOption, acp.SessionConfigSelectOption]>,
      acp.SessionConfigOption & { type: "boolean"; requires: string },
    ];
    groupedConfigOption: Select<acp.SessionConfigSelectGroup[]>;
    permission: {
      toolCall: acp.ToolCallUpdate;
      options: [allow: acp.PermissionOption, reject: acp.PermissionOption];
    };
    fsReadContent: string;
    emit: Record<string, object> & {
      current_mode_update: acp.CurrentModeUpdate;
      session_info_update: { title: string };
      tool_call: acp.ToolCall;
      unknown: object;
    };
    ext: { method: `_${string}`; notification: `_${string}`; params: object; result: object };
    meta: { key: string; value: string };
    unknownEnums: { toolCall: object; plan: object; stopReason: string; audience: string[] };
    elicitation: {
      form: { message: string; requestedSchema: acp.ElicitationSchema };
      formAnswer: { action: "accept"; content: Record<string, string> };
      url: { elicitationId: string; url: string; message: string };
    };
    /** v2-fixtures.ts has the types. */
    v2: unknown;
  };
}

// TextDecoder drops a byte order mark, which JSON.parse would refuse.
export const { conventions, fixtures }: Catalogue = JSON.parse(
  new TextDecoder().decode(readFileSync(new URL("../../../steps.json", import.meta.url))),
);

/** The `_meta` object that the `meta.*` steps pass around. */
export const META = { [fixtures.meta.key]: fixtures.meta.value };

export const [MODEL_OPTION, BOOLEAN_OPTION] = fixtures.configOptions;

/** The model that steps switch to. */
export const OTHER_MODEL = MODEL_OPTION.options[1].value;

/** The mode that steps switch to. */
export const OTHER_MODE = fixtures.emit.current_mode_update.currentModeId;

/** The value that `config.grouped` selects: the last one of the last group. */
export const GROUPED_CHOICE = choices(fixtures.groupedConfigOption.options).at(-1) as string;

/** The line that `fs.read-range` asks for. */
export const SECOND_LINE = fixtures.fsReadContent.split("\n")[1];

/** How long a step allows for something that should happen at once, such as a cancellation. */
export const PROMPTLY_MS = 5000;

export const REQUEST_CANCELLED = -32800;

/** The values that a select offers, whether they are grouped or not. */
export function choices(options: acp.SessionConfigSelectOptions): string[] {
  return options.flatMap((entry) => ("group" in entry ? choices(entry.options) : entry.value));
}

/** A fixture's `agentInfo` or `clientInfo`, for the given language or framework. */
export function named(info: acp.Implementation, language: string): acp.Implementation {
  return { ...info, name: info.name.replace("<lang>", language) };
}

/** The update that `#emit <kind>` sends. */
export function emitted(kind: string): object {
  return { sessionUpdate: kind, ...fixtures.emit[kind] };
}
