// STEP lines, and the text that goes into their details.

import { RequestError } from "@agentclientprotocol/sdk";

const DETAIL_LIMIT = 600;
const VALUE_LIMIT = 280;

export function stepLine(id: string, passed: boolean, ms: number, detail: string): string {
  const oneLine = cut(detail, DETAIL_LIMIT).replace(/[\p{Cc}\p{Zl}\p{Zp}]/gu, " ");
  return `STEP ${id} ${passed ? "PASS" : "FAIL"} (${Math.round(ms)} ms) -> ${oneLine}`;
}

/** A value as compact JSON, or an error as its code and message, short enough for a detail. */
export function show(value: unknown): string {
  const text = value instanceof Error ? describe(value) : (JSON.stringify(value) ?? "nothing");
  return cut(text, VALUE_LIMIT);
}

export function describe(error: unknown): string {
  if (error instanceof RequestError) {
    const data = error.data === undefined ? "" : ` ${show(error.data)}`;
    return `error ${error.code}: ${error.message}${data}`;
  }
  if (!(error instanceof Error)) return String(error);
  return error.cause ? `${error.message}: ${describe(error.cause)}` : error.message;
}

function cut(text: string, limit: number): string {
  return text.length > limit ? `${text.slice(0, limit)}... (${text.length} characters)` : text;
}
