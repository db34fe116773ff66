// Builds elements. A peer's text only ever becomes a text node.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...present(children));
  return made;
}

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
export function present(children) {
  return children.flatMap((child) => (child ? [child] : []));
}

/**
 * The page's element with this id.
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`the page lacks #${id}`);
}

/**
 * @param {string} text
 * @param {() => unknown} action
 */
export function button(text, action) {
  const made = element("button", "", text);
  made.type = "button";
  made.addEventListener("click", action);
  return made;
}

/**
 * A link to an event.
 * @param {number} seq
 */
export function link(seq, text = `#${seq}`) {
  const made = element("a", "", text);
  made.href = `#${seq}`;
  return made;
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Fills an element anew, but only if its data has changed, so that focus and selection stay.
 * @param {Element} target
 * @param {unknown} data
 * @param {() => Child[]} build
 */
export function fill(target, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(target) === key) return;
  shown.set(target, key);
  target.replaceChildren(...present(build()));
}

/**
 * Gives a menu these values and names, and keeps its choice.
 * @param {HTMLSelectElement} menu
 * @param {[string, string][]} options
 */
export function offer(menu, options) {
  const chosen = menu.value;
  fill(menu, options, () => options.map(([value, name]) => new Option(name, value)));
  if (menu.value !== chosen && options.some(([value]) => value === chosen)) menu.value = chosen;
}
