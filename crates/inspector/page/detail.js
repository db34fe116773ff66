// The selected event, whole.

import { getEvent } from "./api.js";
import { button, byId, element, fill, link } from "./dom.js";
import { pretty } from "./json.js";

/** @import { Finding, Whole } from "./api.js" */

/** A larger frame is not fetched again at each change of the recording. */
const MAX_REFRESHED = 1_000_000;

export class Detail {
  #box = byId("detail", HTMLElement);
  /** @type {number | null} */
  #wanted = null;
  #onClose;
  /** @type {Whole | null} */
  shown = null;

  /** @param {() => void} onClose */
  constructor(onClose) {
    this.#onClose = onClose;
  }

  /**
   * @param {number | null} seq
   * @param {Finding[]} findings
   */
  async show(seq, findings) {
    const isSame = seq === this.shown?.row.seq;
    this.#wanted = seq;
    if (isSame && (this.shown?.body.length ?? 0) > MAX_REFRESHED) return;
    const whole = seq === null ? null : await getEvent(seq).catch(() => this.shown);
    if (seq !== this.#wanted) return;
    this.shown = whole;
    this.#box.hidden = whole === null;
    if (whole === null) return;
    const own = whole.row.findings.flatMap((index) => findings[index] ?? []);
    fill(this.#box, [whole, own], () => this.#parts(whole, own));
    if (!isSame) this.#box.scrollTop = 0;
  }

  /**
   * @param {Whole} whole
   * @param {Finding[]} findings
   */
  #parts({ row, conn, session, body, text, chunk, model }, findings) {
    const isAnswer = row.partner !== null && row.partner < row.seq;
    const facts = [
      `#${row.seq} at ${row.seconds.toFixed(3)} s`,
      row.from && `from the ${row.from}`,
      row.id && `id ${row.id}`,
      `connection ${conn}`,
      session && `session ${session}`,
      row.took && `after ${row.took}`,
      row.isOpen && "no answer so far",
    ];
    const partner = `${isAnswer ? "Its request" : "Its answer"}: #${row.partner}`;
    return [
      element("div", "top", element("h2", "", row.label), button("Close", this.#onClose)),
      element("p", "soft", facts.filter(Boolean).join(" · ")),
      element(
        "div",
        "controls",
        row.partner !== null && link(row.partner, partner),
        copier("Copy link", `${location.origin}${location.pathname}#${row.seq}`),
        body && copier("Copy frame", body),
      ),
      ...findings.map((finding) => card(finding, row.seq)),
      ...(text === null ? [] : [element("h3", "", "Text"), element("pre", "prose", text)]),
      ...model.flatMap((part) => [
        element("h3", "", part.name.replace("_", " ")),
        element("pre", "prose", part.text),
      ]),
      body &&
        element(
          "h3",
          "controls",
          chunk.count > 1
            ? `Chunk ${chunk.number} of ${chunk.count}`
            : row.from
              ? "Frame"
              : "Event",
          chunk.previous !== null && link(chunk.previous, "previous"),
          chunk.next !== null && link(chunk.next, "next"),
        ),
      body &&
        pretty(
          body,
          findings.map(({ path }) => path),
        ),
    ];
  }
}

/**
 * @param {string} name
 * @param {string} text
 */
function copier(name, text) {
  const made = button(name, async () => {
    const copied = navigator.clipboard.writeText(text).then(() => "Copied");
    made.textContent = await copied.catch(() => "Not allowed");
    setTimeout(() => made.replaceChildren(name), 1500);
  });
  return made;
}

/**
 * @param {Finding} finding
 * @param {number} seq The event beside which it stands.
 */
function card({ id, status, level, side, detail, rule, spec, path, quotes, count }, seq) {
  const source = element("a", "", "Spec");
  Object.assign(source, { href: spec, target: "_blank", rel: "noreferrer" });
  const facts = [level, `the ${side}`, count > 1 && `${count} times`].filter(Boolean).join(", ");
  const others = quotes
    .filter((quoted) => quoted !== seq)
    .map((quoted) => link(quoted, `See #${quoted}`));
  return element(
    "section",
    `finding ${status}`,
    element("p", "", element("span", `badge ${status}`, `${status} ${id}`), ` ${facts}`),
    element("p", "", detail, path && element("span", "soft", ` at ${path}`)),
    element("p", "soft", rule),
    element("p", "controls", ...others, spec?.startsWith("https://") && source),
  );
}
