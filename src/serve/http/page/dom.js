// Building the page. A string only ever becomes a text node, so no text can be taken for markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes A string is the class, and a function listens for that event.
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = "", ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes || null } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Rebuilds a region only if what it shows has changed, and keeps the keyboard's place in it.
 * @param {Element} region
 * @param {unknown} state
 * @param {() => Child | Child[]} build
 */
export function fill(region, state, build) {
  const key = JSON.stringify(state) ?? "";
  if (shown.get(region) === key) return;
  shown.set(region, key);
  const focused = region.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  region.replaceChildren(...h("div", "", build()).childNodes);
  const again = focused && region.querySelector(`[data-key="${CSS.escape(focused)}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @param {(string | number)[]} parts */
export function address(...parts) {
  return `#/${parts.map(encodeURIComponent).join("/")}`;
}

/**
 * @param {string} className
 * @param {string} href
 * @param {boolean} isCurrent
 * @param {(Child | Child[])[]} children
 */
export function choice(className, href, isCurrent, ...children) {
  return h("a", { class: className, href, "data-key": href, "aria-current": isCurrent }, ...children);
}

/**
 * Lets the arrow keys move between the links in `region`.
 * @param {HTMLElement} region
 */
export function withArrowKeys(region) {
  region.addEventListener("keydown", (event) => {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!move) return;
    const stops = /** @type {HTMLElement[]} */ ([...region.querySelectorAll("input, a[data-key]")]);
    stops[stops.findIndex((stop) => stop === document.activeElement) + move]?.focus();
    event.preventDefault();
  });
  return region;
}

const PAUSE_MS = 120;

/**
 * Makes a function that asks for `load` to run. Loads never overlap, and a burst of asking is one more.
 * @param {() => Promise<void>} load
 * @param {(error: unknown) => void} fail
 */
export function refresher(load, fail) {
  let [isLoading, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isLoading) return;
    isLoading = true;
    while (isWanted) {
      isWanted = false;
      await load().catch(fail);
      if (isWanted) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    isLoading = false;
  };
}
