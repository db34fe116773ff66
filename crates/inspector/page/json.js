// Indents and colours JSON token by token, so that numbers, escapes and repeated keys stay as sent.

import { element } from "./dom.js";

/** A larger frame is shown as plain text, which a browser lays out far sooner. */
const MAX_COLOURED = 200_000;
const MAX_INDENT = 32;
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;

/** @param {string} text */
function isJson(text) {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

/**
 * @param {string} text
 * @param {(string | null)[]} marked Paths such as `$.result.stopReason`.
 */
export function pretty(text, marked) {
  const block = element("pre", "json");
  if (text.length > MAX_COLOURED || !isJson(text)) {
    block.append(text);
    return block;
  }
  const tokens = text.match(TOKEN) ?? [];
  /** @type {(string | number)[]} The key or index at each level. */
  const path = [];
  const line = () => `\n${"  ".repeat(Math.min(path.length, MAX_INDENT))}`;
  const step = (/** @type {string | number} */ at) =>
    typeof at === "number" ? `[${at}]` : `.${at}`;
  const isMarked = () => marked.length > 0 && marked.includes(`$${path.map(step).join("")}`);
  tokens.forEach((token, at) => {
    const [previous, next] = [tokens[at - 1], tokens[at + 1]];
    if (token === "{" || token === "[") {
      path.push(token === "[" ? 0 : "");
      block.append(next === "}" || next === "]" ? token : token + line());
    } else if (token === "}" || token === "]") {
      path.pop();
      block.append(previous === "{" || previous === "[" ? token : line() + token);
    } else if (token === ",") {
      const last = path.pop() ?? "";
      path.push(typeof last === "number" ? last + 1 : last);
      block.append(token + line());
    } else if (token === ":") {
      block.append(": ");
    } else {
      if (next === ":") path[path.length - 1] = token.slice(1, -1);
      const kind = next === ":" ? "key" : token.startsWith('"') ? "string" : "literal";
      block.append(element(isMarked() ? "mark" : "span", kind, token));
    }
  });
  return block;
}
