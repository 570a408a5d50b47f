// The reader's place, kept in the address: filters, form contents and how far the view is scrolled.

const SAVE_MS = 200;

/** @typedef {{ near: string | null, y: number }} Scroll An offset from the anchor `near`, or from the top. */

/** @type {Scroll | null} */
let awaitedScroll = null;

export function parameters() {
  return new URLSearchParams(location.hash.replace(/^[^?]*\??/, ""));
}

/**
 * Changes the address without making a step for Back. An empty value is left out.
 * @param {Record<string, string | null>} values
 */
export function remember(values) {
  const all = parameters();
  for (const [name, value] of Object.entries(values)) {
    if (value) all.set(name, value);
    else all.delete(name);
  }
  const hash = location.hash.replace(/\?.*/, "") + (all.size > 0 ? `?${all}` : "");
  if (hash !== location.hash) history.replaceState(history.state, "", hash);
}

/**
 * Gives a control the value that the address has for it, and keeps its later values there.
 * @template {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control
 * @param {string} name
 * @param {Control} control
 */
export function remembered(name, control) {
  const box = control instanceof HTMLInputElement && control.type === "checkbox" ? control : null;
  const saved = parameters().get(name);
  if (saved !== null && box) box.checked = true;
  else if (saved !== null) control.value = saved;
  const save = () => remember({ [name]: box ? (box.checked ? "1" : null) : control.value });
  control.dataset.remembered = name;
  control.addEventListener("input", save);
  control.addEventListener("remember", save);
  return control;
}

export function scroller() {
  return /** @type {HTMLElement} */ (document.querySelector(".pane") ?? document.querySelector("main"));
}

/** @param {Element} element */
function depthOf(element) {
  return Math.round(element.getBoundingClientRect().top - scroller().getBoundingClientRect().top);
}

/** @param {string} name */
export function anchorNamed(name) {
  return document.querySelector(`[data-at="${CSS.escape(name)}"]`);
}

/**
 * Goes by the last anchor above the window's top, so that it holds at another width and after an edit.
 * @returns {Scroll}
 */
export function currentScroll() {
  const passed = [...scroller().querySelectorAll("[data-at]")].findLast((one) => one.checkVisibility() && depthOf(one) <= 0);
  return passed ? { near: passed.getAttribute("data-at"), y: -depthOf(passed) } : { near: null, y: Math.round(scroller().scrollTop) };
}

/**
 * Scrolls there now, and again as more of the view arrives, until the reader moves.
 * @param {Scroll | null} scroll
 */
export function scrollToward(scroll) {
  awaitedScroll = scroll;
  const anchor = scroll?.near ? anchorNamed(scroll.near) : null;
  if (!scroll || (scroll.near && !anchor)) return;
  scroller().scrollTop = (anchor ? scroller().scrollTop + depthOf(anchor) : 0) + scroll.y;
}

/** @returns {Scroll | null} */
export function savedScroll() {
  const all = parameters();
  return all.has("y") ? { near: all.get("near"), y: Number(all.get("y")) || 0 } : null;
}

/** @param {HTMLElement} main */
export function followScrolling(main) {
  let timer = 0;
  const save = () => {
    clearTimeout(timer);
    if (awaitedScroll) return;
    const { near, y } = currentScroll();
    remember({ near, y: y > 0 || near ? String(y) : null });
  };
  const saveSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(save, SAVE_MS);
  };
  main.addEventListener("scroll", saveSoon, true);
  addEventListener("hashchange", () => clearTimeout(timer));
  for (const move of ["wheel", "touchstart", "keydown", "pointerdown"]) addEventListener(move, () => (awaitedScroll = null), true);
  addEventListener("click", save, true);
  new MutationObserver(() => scrollToward(awaitedScroll)).observe(main, { childList: true, subtree: true });
}
