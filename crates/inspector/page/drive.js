// The controls with which a person is the agent's client.

import { drive } from "./api.js";
import { button, byId, element, fill, link, offer } from "./dom.js";

/** @import { Panel, Question, Setting } from "./api.js" */

const RAW_EXAMPLE = { jsonrpc: "2.0", id: 1, method: "session/list", params: {} };

export class Controls {
  #current = byId("current", HTMLSelectElement);
  #problem = byId("problem", HTMLElement);
  prompt = byId("prompt", HTMLTextAreaElement);
  /** @type {Panel | null} */
  #panel = null;
  /** Why the server refused the last intent. */
  #refusal = "";
  /** @type {string | null} A prompt that waits for the session that is being made for it. */
  #pending = null;
  #onAct;

  /** @param {() => void} onAct */
  constructor(onAct) {
    this.#onAct = onAct;
    const click = (/** @type {string} */ id, /** @type {() => unknown} */ action) =>
      byId(id, HTMLButtonElement).addEventListener("click", action);
    click("new", () => this.#act({ do: "new_session" }));
    click("restart", () => this.#act({ do: "restart" }));
    click("cancel", () => this.cancel());
    click("load", () => this.#panel?.canList && this.#act({ do: "list_sessions" }));
    this.#dialog("load", () => ({
      do: "load_session",
      session: byId("load-id", HTMLInputElement).value,
    }));
    const raw = byId("raw-text", HTMLTextAreaElement);
    raw.value = JSON.stringify(RAW_EXAMPLE, null, 2);
    this.#dialog("raw", () => ({ do: "raw", text: raw.value }));
    this.#current.addEventListener("change", () => this.show(this.#panel));
    byId("composer", HTMLFormElement).addEventListener("submit", (event) => {
      event.preventDefault();
      this.#send();
    });
    this.prompt.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      this.#send();
    });
  }

  /** @param {Panel | null} panel */
  show(panel) {
    const newest = panel?.sessions[0]?.id;
    const isNew = newest !== this.#panel?.sessions[0]?.id;
    this.#panel = panel;
    byId("drive", HTMLElement).hidden = panel === null;
    if (panel === null) return;
    const { status, sessions, questions, logins, earlier, problem } = panel;
    offer(
      this.#current,
      newest === undefined ? [["", "No session"]] : sessions.map(({ id }) => [id, id]),
    );
    if (isNew) this.#current.selectedIndex = 0;
    const session = this.#session;
    const isReady = status === "ready";
    const enabled = {
      new: isReady,
      send: isReady,
      raw: status !== "gone",
      load: isReady && panel.canLoad,
      cancel: session?.isRunning,
    };
    for (const [id, isOn] of Object.entries(enabled)) byId(id, HTMLButtonElement).disabled = !isOn;
    this.prompt.placeholder = {
      starting: "The agent is starting…",
      ready: session ? "Prompt" : "A prompt starts a session",
      gone: "The agent is gone. Restart it.",
    }[status];
    this.#problem.textContent = this.#refusal || problem;
    this.#current.title = panel.cwd;
    fill(byId("questions", HTMLElement), questions, () =>
      questions.map((it) => this.#question(it)),
    );
    fill(byId("earlier", HTMLElement), earlier, () => earlier.map((id) => new Option(id)));
    fill(byId("logins", HTMLElement), [logins, !session], () =>
      logins.map(
        (id) => !session && button(`Log in: ${id}`, () => this.#act({ do: "log_in", id })),
      ),
    );
    fill(
      byId("settings", HTMLElement),
      [session?.id, session?.modes, session?.options, problem],
      () => [
        session?.modes && this.#setting(session.modes, "set_mode"),
        ...(session?.options ?? []).map((option) => this.#setting(option, "set_option")),
      ],
    );
    if (this.#pending !== null && (session || problem || !isReady)) {
      this.prompt.value = this.#pending;
      this.#pending = null;
      if (session) this.#send();
    }
  }

  cancel() {
    if (this.#session?.isRunning) this.#act({ do: "cancel", session: this.#session.id });
  }

  /**
   * Picks an option of the first question.
   * @param {number} index
   */
  answer(index) {
    const question = this.#panel?.questions[0];
    const option = question?.options[index];
    if (option) this.#act({ do: "answer", seq: question.seq, value: option.value });
  }

  get #session() {
    return this.#panel?.sessions.find(({ id }) => id === this.#current.value);
  }

  async #send() {
    const [text, session] = [this.prompt.value, this.#session];
    if (!text.trim() || this.#panel?.status !== "ready") return;
    this.prompt.value = "";
    if (
      !(await this.#act(
        session ? { do: "prompt", session: session.id, text } : { do: "new_session" },
      ))
    ) {
      this.prompt.value = text;
    } else if (!session) {
      this.#pending = text;
      // An older problem must not be taken for this session's.
      if (this.#panel) this.show({ ...this.#panel, problem: null });
    }
  }

  /**
   * Whether the server took it.
   * @param {Record<string, unknown>} intent
   */
  async #act(intent) {
    this.#onAct();
    this.#refusal = await drive(intent).then(
      () => "",
      (error) => error.message,
    );
    if (this.#refusal) this.#problem.textContent = this.#refusal;
    return !this.#refusal;
  }

  /**
   * Wires the button, dialog and form of this name.
   * @param {string} name
   * @param {() => Record<string, unknown>} intent
   */
  #dialog(name, intent) {
    const dialog = byId(`${name}-dialog`, HTMLDialogElement);
    byId(name, HTMLButtonElement).addEventListener("click", () => dialog.showModal());
    dialog.addEventListener("reset", (event) => {
      event.preventDefault();
      dialog.close();
    });
    dialog.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (await this.#act(intent())) dialog.close();
      dialog.querySelector(".problem")?.replaceChildren(this.#refusal);
    });
  }

  /** @param {Question} question */
  #question({ seq, title, options }) {
    const choices = options.map(({ name, value }) =>
      button(name, () => this.#act({ do: "answer", seq, value })),
    );
    return element(
      "div",
      "question controls",
      element(
        "span",
        "spacer",
        "The agent asks permission: ",
        element("b", "", title),
        " ",
        link(seq),
      ),
      ...choices,
    );
  }

  /**
   * @param {Setting} setting
   * @param {string} intent
   */
  #setting({ id, name, value, choices }, intent) {
    const set = (/** @type {unknown} */ to) =>
      this.#act({ do: intent, session: this.#session?.id, id, value: to });
    if (typeof value === "boolean") {
      const box = Object.assign(element("input", ""), { type: "checkbox", checked: value });
      box.addEventListener("change", () => set(box.checked));
      return element("label", "", box, name);
    }
    const menu = element("select", "", ...choices.map((choice) => new Option(choice.name)));
    menu.selectedIndex = choices.findIndex((choice) => choice.value === value);
    menu.addEventListener("change", () => set(choices[menu.selectedIndex]?.value));
    return element("label", "", name, menu);
  }
}
