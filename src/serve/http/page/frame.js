// The frame around every view: which one is shown, the search box, the theme and the shortcuts.

import { address } from "./dom.js";
import { followScrolling, parameters, savedScroll, scroller, scrollToward } from "./place.js";

/** @typedef {Map<string, { tab: string, make: (signal: AbortSignal) => View }>} Views */

/** @type {Record<string, string | undefined>} */
const SHORTCUTS = { s: "specs", c: "changes", d: "decisions", 1: "runs", 2: "specs", 3: "tools", n: "start" };
const THEME = "specloom-theme";
const TYPING_MS = 200;

export const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Views} */
let knownViews = new Map();
/** @type {{ name: string, view: View, life: AbortController } | null} */
let currentView = null;

function addressParts() {
  try {
    return location.hash.replace(/\?.*/, "").split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

/** @param {string} name */
export function markTab(name) {
  for (const link of document.querySelectorAll(".bar nav a")) link.ariaCurrent = link.getAttribute("href") === `#/${name}` ? "page" : null;
}

export function closeView() {
  currentView?.life.abort();
  currentView = null;
}

/** Shows what the address says. A view stays while the reader moves within it, and is made anew for Back. */
export function route() {
  const [name = "", ...rest] = addressParts();
  const known = knownViews.get(name);
  if (!known) return location.replace("#/specs");
  const isWithin = currentView?.name === name && !history.state && [...parameters().keys()].every((key) => ["at", "line"].includes(key));
  history.replaceState({ isVisited: true }, "");
  if (!currentView || !isWithin) {
    closeView();
    const life = new AbortController();
    currentView = { name, life, view: known.make(life.signal) };
    byId("view").replaceChildren(currentView.view.element);
    byId("view").scrollTop = 0;
  }
  markTab(known.tab);
  scrollToward(savedScroll());
  currentView.view.show(rest);
  for (const control of document.querySelectorAll("[data-remembered]")) control.dispatchEvent(new Event("remember"));
  // The keys that scroll act on what has the focus, and a link that is replaced loses it.
  if (document.activeElement === document.body || document.activeElement?.closest(".bar nav")) scroller().focus({ preventScroll: true });
  const box = searchField();
  if (document.activeElement !== box) box.value = (name === "search" && parameters().get("q")) || "";
}

function searchField() {
  return /** @type {HTMLInputElement} */ (document.querySelector("#search input"));
}

function searchNow() {
  const target = `${address("search")}?${new URLSearchParams({ q: searchField().value })}`;
  // Only the first letters make a step for Back.
  if (currentView?.name === "search") location.replace(target);
  else if (searchField().value.trim()) location.hash = target;
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const target = SHORTCUTS[event.key];
  if (target && knownViews.has(target)) location.hash = address(target);
  else if (event.key === "/") {
    event.preventDefault();
    const boxes = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[type=search]")]);
    boxes.findLast((box) => box.checkVisibility())?.focus();
  }
}

/** @param {string} name */
export function showProjectName(name) {
  byId("project").textContent = name;
  document.title = `${name} · specloom`;
}

/**
 * @param {Views} views
 * @param {() => void} onAddress
 */
export function startFrame(views, onAddress = route) {
  knownViews = views;
  const root = document.documentElement;
  root.dataset.theme = localStorage.getItem(THEME) ?? "";
  byId("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = next === system ? "" : next;
    localStorage.setItem(THEME, root.dataset.theme);
  });
  let timer = 0;
  byId("search").addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(searchNow, TYPING_MS);
  });
  byId("search").addEventListener("submit", (event) => {
    event.preventDefault();
    clearTimeout(timer);
    searchNow();
  });
  byId("search").addEventListener("keydown", (event) => {
    const first = document.querySelector("[aria-label=Results] a");
    if (event.key !== "ArrowDown" || !(first instanceof HTMLElement)) return;
    event.preventDefault();
    first.focus();
  });
  followScrolling(byId("view"));
  addEventListener("keydown", shortcut);
  addEventListener("hashchange", onAddress);
  route();
}
