// The pieces that several views are made of.

import { address, fill, h } from "./dom.js";
import { duration, number, pretty } from "./format.js";
import { remembered } from "./place.js";

/** @import { Child } from "./dom.js" */

/** @param {string} state */
export function dot(state) {
  return h("span", { class: `dot state ${state}`, role: "img", "aria-label": state, title: state });
}

/** @param {string} state */
export function badge(state, words = state) {
  return h("span", `badge state ${state}`, words);
}

/**
 * @param {string} state
 * @param {number} share From 0 to 1.
 */
export function meter(state, share) {
  const bar = h("div");
  bar.style.width = `${share * 100}%`;
  return h("div", `meter state ${state}`, bar);
}

/**
 * A message, with what it has in backticks set as code.
 * @param {string} text
 */
export function prose(text, className = "") {
  const pieces = text.split(/`([^`\n]+)`/).map((piece, at) => (at % 2 ? h("code", "", piece) : piece));
  return h("p", `lines ${className}`, pieces);
}

/** @param {unknown} error */
export function problem(error) {
  const message = error instanceof Error ? error.message : String(error);
  return h("div", { class: "notice state error", role: "alert" }, prose(message));
}

/**
 * Makes a function that shows an error in `region`.
 * @param {Element} region
 */
export function complainIn(region) {
  return (/** @type {unknown} */ error) => fill(region, String(error), () => problem(error));
}

/**
 * @param {string} title
 * @param {string} advice
 * @param {Child} [action]
 */
export function empty(title, advice, action) {
  return h("div", "empty", h("h2", "", title), prose(advice), action);
}

/**
 * @param {string} title
 * @param {number | null} total
 * @param {Child[]} children
 */
export function section(title, total, ...children) {
  const heading = h("h2", "", title, total !== null && h("span", "count", number(total)));
  return h("section", { class: "stack", "aria-label": title }, heading, children);
}

/**
 * @param {string} label
 * @param {() => void} input
 */
export function searchBox(label, input) {
  const box = h("input", { type: "search", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/", input });
  return remembered(label.toLowerCase().split(" ").at(-1) ?? "q", box);
}

/** @param {unknown} value */
export function block(value) {
  const text = pretty(value);
  return h("pre", { class: /^[[{]/.test(text) ? "block data" : "block", tabindex: 0 }, text.trimEnd() || "(empty)");
}

/** @param {string} text */
export function diff(text) {
  const lines = text.replace(/^--- .*\n\+\+\+ .*\n/, "").replace(/\n$/, "").split("\n");
  const kind = (/** @type {string} */ line) => ({ "+": "added", "-": "removed", "@": "hunk" })[line.charAt(0)];
  return h("pre", { class: "block diff", tabindex: 0 }, lines.map((line) => h("span", kind(line), line)));
}

/**
 * The keys of the folds that the reader has opened, which stay open when their view is drawn again.
 * @type {Set<string>}
 */
const unfolded = new Set();

/**
 * Its content is built when it is first opened.
 * @param {Child[]} summary
 * @param {() => Child} build
 * @param {string} [key]
 */
export function fold(summary, build, isOpen = false, key) {
  const toggle = () => {
    if (details.childElementCount === 1) details.append(build() || "");
    if (key && details.open) unfolded.add(key);
    else if (key) unfolded.delete(key);
  };
  /** @type {HTMLDetailsElement} */
  const details = h("details", { open: isOpen || unfolded.has(key ?? ""), toggle }, h("summary", "row", summary));
  if (details.open) toggle();
  return details;
}

/**
 * A card of rows, of which only a page at a time is built.
 * @template T
 * @param {T[]} all
 * @param {(one: T) => HTMLElement} build
 */
export function rows(all, build, page = 50) {
  const list = h("div", "card rows");
  const add = () => {
    list.append(...all.slice(list.childElementCount, list.childElementCount + page).map((one) => build(one)));
    more.hidden = list.childElementCount === all.length;
    more.textContent = `Show more (${number(all.length - list.childElementCount)} left)`;
  };
  const more = h("button", { class: "more", click: add });
  add();
  return h("div", "", list, more);
}

/**
 * @param {number | null} line
 * @param {string} text
 */
export function sourceLine(line, text, className = "") {
  return h("pre", `source ${className}`, h("span", "number", String(line ?? "")), h("span", "", text));
}

/**
 * Counts the time since `start`, for as long as it is on the page.
 * @param {number} start
 */
export function stopwatch(start) {
  const shown = h("span", { class: "muted small", role: "timer" });
  const tick = () => (shown.textContent = duration(Math.max(0, Date.now() - start)));
  const timer = setInterval(() => (shown.isConnected ? tick() : clearInterval(timer)), 200);
  tick();
  return shown;
}

/**
 * @param {Finding} finding
 * @param {(path: string, line: number | null) => string | null} addressOf
 */
export function findingRow({ level, rule, message, path, line, source, hint, unverified }, addressOf = (file, at) => address("file", file, at ?? "")) {
  const href = path && addressOf(path, line);
  const place = path && h(href ? "a" : "span", { class: "mono clip tail", href }, h("bdi", "", path, line ? `:${line}` : ""));
  return h(
    "div",
    "stack tight",
    h("div", "row wrap", badge(level), place, unverified && badge("warning", "quote not found"), h("span", "push muted small", rule)),
    prose(message),
    source && sourceLine(line, source, "block"),
    hint && prose(hint, "muted small"),
  );
}
