// The timeline. Only the rows in view exist, and the server filters and joins them.

import { getRows } from "./api.js";
import { byId, element, fill } from "./dom.js";

/** @import { Finding, Query, Row, Rows } from "./api.js" */

/** As in the style sheet. */
const ROW_HEIGHT = 26;
/** Browsers limit an element's height. Past this, one pixel of scrolling passes more than one. */
const MAX_EXTENT = 8_000_000;
/** How many rows are fetched on each side of those in view. */
const MARGIN = 40;

export class List {
  box = byId("list", HTMLDivElement);
  #extent = byId("extent", HTMLDivElement);
  #shown = byId("rows", HTMLDivElement);
  /** @type {Rows} */
  #page = { total: 0, from: 0, rows: [], found: null };
  /** @type {Promise<unknown>} Fetches take turns, so that an older answer cannot win. */
  #queue = Promise.resolve();
  #isRefreshQueued = false;
  /** Where the list was last put or seen, which tells the user's scrolling from ours. */
  #top = 0;
  /** @type {Query} */
  query = {};
  /** @type {Finding[]} */
  findings = [];
  /** @type {number | null} */
  selected = null;
  /** It stays at its end as rows come. */
  isFollowing = false;
  emptyText = "";

  /** @param {(seq: number) => void} onPick */
  constructor(onPick) {
    this.box.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = this.box;
      if (scrollTop === this.#top) return;
      this.#top = scrollTop;
      this.isFollowing = scrollTop + clientHeight >= scrollHeight - 2;
      this.#draw();
      this.refresh();
    });
    this.box.addEventListener("mousedown", ({ target }) => {
      const row = target instanceof Element ? target.closest("[data-seq]") : null;
      if (row instanceof HTMLElement) onPick(Number(row.dataset.seq));
    });
    new ResizeObserver(() => {
      const isSelectedShown = this.#shown.querySelector("[aria-selected=true]") !== null;
      if (this.selected !== null && isSelectedShown && !this.isFollowing)
        this.reveal(this.selected);
      this.refresh();
    }).observe(this.box);
  }

  /** Fetches the rows in view again. */
  refresh() {
    if (this.#isRefreshQueued) return this.#queue;
    this.#isRefreshQueued = true;
    return this.#inTurn(async () => {
      this.#isRefreshQueued = false;
      const from = Math.max(0, Math.floor(this.#first) - MARGIN);
      await this.#fetch(this.isFollowing ? {} : { from });
      if (this.isFollowing) this.#scrollTo(this.#page.total);
      this.#draw();
    });
  }

  /** Goes to the first row, as after a change of filter. */
  rewind() {
    this.#scrollTo(0);
    return this.refresh();
  }

  /**
   * Brings an event into view. False if the filters hide it.
   * @param {number} seq
   */
  reveal(seq) {
    return this.#inTurn(async () => {
      await this.#fetch({ around: seq });
      const { found, total } = this.#page;
      if (found === null) return false;
      const [first, room] = [this.#first, this.#room];
      if (found < first - 1 || found > first + room) this.#scrollTo(found - room / 2);
      else if (found < first) this.#scrollTo(found);
      else if (found + 1 > first + room) this.#scrollTo(found + 1 - room);
      this.isFollowing &&= found === total - 1;
      this.#draw();
      return true;
    });
  }

  /**
   * Finds the row that is so many steps from the selected one, and selects it.
   * @param {number} steps
   */
  step(steps) {
    return this.#inTurn(async () => {
      const near = this.selected === null ? {} : { around: this.selected };
      const { found, total } = await getRows({ ...this.query, ...near, count: 0 });
      const index = found === null && Math.abs(steps) === 1 ? this.#first : (found ?? 0) + steps;
      const from = Math.ceil(Math.max(0, Math.min(total, index)));
      const { rows } = await getRows({ ...this.query, from, count: 1 });
      this.selected = rows[0]?.seq ?? this.selected;
      return this.selected;
    });
  }

  /** How many rows fit. */
  get #room() {
    return this.box.clientHeight / ROW_HEIGHT;
  }

  /** How many rows one pixel of scrolling passes. */
  get #pace() {
    const { total } = this.#page;
    if (total * ROW_HEIGHT <= MAX_EXTENT) return 1 / ROW_HEIGHT;
    return (total - this.#room) / (MAX_EXTENT - this.box.clientHeight);
  }

  /** The index of the row at the top, with its fraction. */
  get #first() {
    return this.box.scrollTop * this.#pace;
  }

  /** @param {number} index */
  #scrollTo(index) {
    this.box.scrollTop = index / this.#pace;
    this.#top = this.box.scrollTop;
  }

  /**
   * Gives `undefined` if the server has gone, which the header says.
   * @template Result
   * @param {() => Promise<Result>} work
   */
  #inTurn(work) {
    const done = this.#queue.then(work).catch(() => undefined);
    this.#queue = done;
    return done;
  }

  /** @param {Query} place */
  async #fetch(place) {
    const count = 2 * (Math.ceil(this.#room) + MARGIN);
    this.#page = await getRows({ ...this.query, ...place, count });
    const { total } = this.#page;
    this.#extent.style.height = `${Math.min(total * ROW_HEIGHT, MAX_EXTENT)}px`;
    byId("count", HTMLElement).textContent =
      `${total.toLocaleString("en")} row${total === 1 ? "" : "s"}`;
  }

  #draw() {
    const { from, rows, total } = this.#page;
    const { selected } = this;
    const holds = (/** @type {Row} */ row) =>
      selected !== null && row.seq <= selected && selected <= row.last;
    const active = rows.find(holds);
    this.box.dataset.empty = total === 0 ? this.emptyText : "";
    this.#shown.style.top = `${this.box.scrollTop + (from - this.#first) * ROW_HEIGHT}px`;
    fill(this.#shown, [rows, active?.seq, this.findings.length], () =>
      rows.map((row, at) => {
        const line = this.#row(row);
        line.ariaSelected = `${row === active}`;
        line.ariaPosInSet = `${from + at + 1}`;
        line.ariaSetSize = `${total}`;
        line.classList.toggle("partner", row.seq === active?.partner);
        return line;
      }),
    );
    this.box.setAttribute("aria-activedescendant", active ? `row-${active.seq}` : "");
  }

  /** @param {Row} row */
  #row(row) {
    const findings = row.findings.flatMap((index) => this.findings[index] ?? []);
    const rules = new Map(findings.map(({ id, status }) => [id, status]));
    const sender = { client: "client →", agent: "← agent", none: "" }[row.from ?? "none"];
    const line = element(
      "div",
      `row ${row.kind} from-${row.from ?? "none"}`,
      element("span", "seq", `${row.seq}`),
      element("span", "time", row.seconds.toFixed(3)),
      element("span", "sender", sender),
      element("span", "label", row.label),
      row.count > 1 && element("span", "tag", `×${row.count}`),
      ...[...rules].slice(0, 3).map(([id, status]) => element("span", `badge ${status}`, id)),
      element("span", "gist", row.detail),
      row.isOpen && element("span", "tag open", "no answer"),
      row.took && element("span", "took", row.took),
    );
    line.id = `row-${row.seq}`;
    line.role = "option";
    line.dataset.seq = `${row.seq}`;
    return line;
  }
}
