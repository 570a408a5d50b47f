// The pieces that several views are made of.

import { address, fill, h } from "./dom.js";
import { number, pretty } from "./format.js";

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
  return h("input", { type: "search", placeholder: label, "aria-label": label, "aria-keyshortcuts": "/", input });
}

/** @param {unknown} value */
export function block(value) {
  const text = pretty(value);
  return h("pre", /^[[{]/.test(text) ? "block data" : "block", text.trimEnd() || "(empty)");
}

/** @param {string} text */
export function diff(text) {
  const lines = text.replace(/^--- .*\n\+\+\+ .*\n/, "").replace(/\n$/, "").split("\n");
  const kind = (/** @type {string} */ line) => ({ "+": "added", "-": "removed", "@": "hunk" })[line.charAt(0)];
  return h("pre", "block diff", lines.map((line) => h("span", kind(line), line)));
}

/**
 * Its content is built when it is first opened.
 * @param {Child[]} summary
 * @param {() => Child} build
 */
export function fold(summary, build, isOpen = false) {
  const toggle = () => details.childElementCount === 1 && details.append(build() || "");
  /** @type {HTMLDetailsElement} */
  const details = h("details", { open: isOpen, toggle }, h("summary", "row", summary));
  if (isOpen) toggle();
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
    list.append(...all.slice(list.childElementCount, list.childElementCount + page).map(build));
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

/** @param {Finding} finding */
export function findingRow({ level, rule, message, path, line, source, hint, unverified }) {
  const place = path && h("a", { class: "mono clip", href: address("file", path, line ?? "") }, path, line ? `:${line}` : "");
  return h(
    "div",
    "stack tight",
    h("div", "row", badge(level), place, unverified && badge("warning", "quote not found"), h("span", "push muted small", rule)),
    prose(message),
    source && sourceLine(line, source, "block"),
    hint && prose(hint, "muted small"),
  );
}
