// Keeps the page up with the server, and wires its parts to the address and the keyboard.

import { getState } from "./api.js";
import { Detail } from "./detail.js";
import { byId, element, fill, link, offer } from "./dom.js";
import { Controls } from "./drive.js";
import { List } from "./list.js";

/** @import { Finding, State } from "./api.js" */

/** Under a flood of frames, the page rests this long between updates. */
const REST_MS = 15;
const RETRY_MS = 2000;
const PAGE_ROWS = 20;
const ANY_FINDING = "*";

const filters = byId("filters", HTMLFormElement);
const list = new List(select);
const detail = new Detail(() => select(null));
const controls = new Controls(() => {
  list.isFollowing = true;
});

/** @param {string} name */
function menu(name) {
  return /** @type {HTMLSelectElement} */ (filters.elements.namedItem(name));
}

function applyFilters() {
  const data = new FormData(filters);
  const text = (/** @type {string} */ name) => data.get(name)?.toString() || undefined;
  const finding = text("finding") === ANY_FINDING ? "" : text("finding");
  const [search, session, method] = ["search", "session", "method"].map(text);
  list.query = {
    search,
    session,
    method,
    finding,
    split: data.has("split"),
    http: data.has("http"),
    no_stderr: !data.has("stderr"),
  };
  list.emptyText = "Nothing fits these filters.";
}

/**
 * Shows an event, and drops the filters if they hide it.
 * @param {number | null} seq
 */
async function select(seq) {
  history.replaceState(null, "", seq === null ? location.pathname : `#${seq}`);
  list.selected = seq;
  const { query } = list;
  await detail.show(seq, list.findings);
  if (seq !== list.selected) return;
  const isHidden = seq !== null && detail.shown && (await list.reveal(seq)) === false;
  // A filter that was typed meanwhile stays.
  if (isHidden && query === list.query) {
    filters.reset();
    applyFilters();
    if (!(await list.reveal(seq))) {
      /** @type {HTMLInputElement} */ (filters.elements.namedItem("http")).checked = true;
      applyFilters();
      await list.reveal(seq);
    }
  }
  await list.refresh();
}

function selectFromAddress() {
  return select(/^#\d+$/.test(location.hash) ? Number(location.hash.slice(1)) : null);
}

/** @param {number} steps */
async function move(steps) {
  const seq = await list.step(steps);
  if (seq) await select(seq);
  if (steps === Number.POSITIVE_INFINITY) list.isFollowing = true;
}

/** @param {1 | -1} direction */
function moveToFinding(direction) {
  const places = list.findings.flatMap(({ seq }) => seq ?? []).sort((a, b) => direction * (a - b));
  const next = places.find((seq) => direction * (seq - (list.selected ?? 0)) > 0) ?? places[0];
  if (next !== undefined) select(next);
}

/** @type {Record<string, () => unknown>} */
const KEYS = {
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  j: () => move(1),
  k: () => move(-1),
  PageDown: () => move(PAGE_ROWS),
  PageUp: () => move(-PAGE_ROWS),
  Home: () => move(Number.NEGATIVE_INFINITY),
  End: () => move(Number.POSITIVE_INFINITY),
  a: () => detail.shown?.row.partner && select(detail.shown.row.partner),
  n: () => moveToFinding(1),
  N: () => moveToFinding(-1),
  "/": () => menu("search").focus(),
  p: () => controls.prompt.focus(),
  x: () => controls.cancel(),
  "?": () => byId("keys", HTMLElement).togglePopover(),
  Escape: () => select(null),
};

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || !(target instanceof Element)) return;
  if (target.closest("dialog") || (key === "Escape" && document.querySelector(":popover-open")))
    return;
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (key === "Escape") list.box.focus();
    return;
  }
  // The event's own pane scrolls with these.
  if (target.closest("#detail") && /^(Arrow|Page|Home|End)/.test(key)) return;
  const action = /^[1-9]$/.test(key) ? () => controls.answer(Number(key) - 1) : KEYS[key];
  if (!action) return;
  event.preventDefault();
  action();
}

/** @param {Finding} finding */
function findingLine({ id, status, side, detail, path, seq, count }) {
  const text = ` the ${side}${count > 1 ? `, ${count} times` : ""}: ${detail}`;
  return element(
    "li",
    "",
    seq !== null && link(seq),
    element("span", `badge ${status}`, `${status} ${id}`),
    text,
    path && element("span", "soft", ` at ${path}`),
  );
}

/** @param {State} state */
function showSummary({ happened, findings, notes }) {
  byId("heading", HTMLElement).textContent = happened.heading;
  const rank = (/** @type {Finding} */ it) => ["warn", "fail"].indexOf(it.status);
  fill(byId("facts", HTMLElement), [happened.facts, findings, notes], () => [
    ...happened.facts.map(({ seq, text }) => element("li", "", seq !== null && link(seq), text)),
    ...findings.toSorted((a, b) => rank(b) - rank(a)).map(findingLine),
    ...notes.map((note) => element("li", "soft", note)),
  ]);
}

/** @param {State} state */
function showMenus({ sessions, methods, findings }) {
  /** @type {(names: Iterable<string>) => [string, string][]} */
  const named = (names) => [...new Set(names)].map((name) => [name, name]);
  offer(menu("session"), [["", "All sessions"], ...named(sessions)]);
  offer(menu("method"), [["", "All methods"], ...named(methods)]);
  offer(menu("finding"), [
    ["", "All events"],
    [ANY_FINDING, "With a finding"],
    ...named(findings.map(({ id }) => id)),
  ]);
}

/** @param {string} text */
function showStatus(text) {
  const status = byId("status", HTMLElement);
  status.className = text;
  if (status.textContent !== text) status.textContent = text;
}

async function keepUp() {
  /** @type {State | undefined} */
  let last;
  for (;;) {
    const state = await getState(last?.revision).catch(() => undefined);
    if (state) await show(state, last);
    else showStatus("disconnected");
    last = state ?? last;
    await new Promise((resume) => setTimeout(resume, state ? REST_MS : RETRY_MS));
  }
}

/**
 * @param {State} state
 * @param {State | undefined} last
 */
async function show(state, last) {
  const { title, findings, isRead, isJudged, isLive } = state;
  const failures = findings.filter(({ status }) => status === "fail").length;
  document.title = `${failures ? `(${failures}) ` : ""}${title.split("/").at(-1)} – acp-run inspect`;
  byId("title", HTMLElement).textContent = title;
  if (isLive) byId("summary", HTMLElement).className = "live";
  showSummary(state);
  showMenus(state);
  controls.show(state.drive);
  list.findings = findings;
  if (state.events === 0) list.emptyText = "Nothing has been recorded yet.";
  if (state.generation !== last?.generation) {
    list.isFollowing = isLive;
    if (last) await select(null);
  }
  if (state.revision !== last?.revision) {
    // The event that the address names may not have been read before now.
    if (location.hash && !detail.shown) await selectFromAddress();
    await Promise.all([list.refresh(), detail.show(list.selected, findings)]);
  }
  showStatus(!isRead ? "reading" : !isJudged ? "judging" : isLive ? "live" : "");
}

filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", () => {
  applyFilters();
  list.rewind();
});
byId("theme", HTMLButtonElement).addEventListener("click", () => {
  const { style } = document.documentElement;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark;
  style.colorScheme = isDark ? "light" : "dark";
  localStorage.setItem("theme", style.colorScheme);
});
document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
addEventListener("hashchange", selectFromAddress);
addEventListener("keydown", onKey);
list.box.focus();
keepUp();
