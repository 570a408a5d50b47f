// Text whose words are marked: as removed and added, or as the matches of a search.

import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */

const MAX_SNIPPET_LINES = 3;
const MAX_SNIPPET_CHARACTERS = 320;

/**
 * Takes off the marks of headings, bullets and emphasis, for text that is shown without its structure.
 * @param {string} text
 * @param {boolean} startsLine
 */
function unmarked(text, startsLine) {
  return (startsLine ? text.replace(/^#{1,6} /, "").replace(/^[-*] /, "• ") : text).replaceAll("**", "");
}

/**
 * Joins the lines that an editor has wrapped, as Markdown does.
 * @param {Words[]} runs
 * @returns {Words[]}
 */
export function unwrapped(runs) {
  const wrap = /(?<!\n)\n(?![ \t]*(?:\n|[-*#|>] |#|\d+\. |```))[ \t]*/g;
  return runs.map(({ kind, space, text }) => {
    const whole = (space + text).replaceAll(wrap, " ");
    return { kind, space: whole.slice(0, whole.length - whole.trimStart().length), text: whole.trimStart() };
  });
}

/** @param {Words[]} runs */
export function wordDiff(runs) {
  const pieces = unwrapped(runs).flatMap(({ kind, space, text }, at) => {
    const words = unmarked(text, at === 0 || space.includes("\n"));
    const code = words.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? h("code", "", piece) : piece));
    return [at > 0 && space, h(kind === "added" ? "ins" : kind === "removed" ? "del" : "span", "", code)];
  });
  return h("p", "words", pieces);
}

/**
 * Matches any of `words` where it stands whole. In scripts without spaces, that is anywhere.
 * @param {string[]} words
 */
export function patternFor(words) {
  const spelled = words.map((word) => (/^[\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{N}]+$/u.test(word) ? `(?<![\\p{L}\\p{N}])${word}(?![\\p{L}\\p{N}])` : word.replaceAll(/[^\p{L}\p{N}\p{M}]/gu, "")));
  return new RegExp(`(${spelled.filter(Boolean).join("|") || "(?!)"})`, "giu");
}

/**
 * @param {string} text
 * @param {RegExp} pattern
 * @returns {Child[]}
 */
export function withMarks(text, pattern) {
  return text.split(pattern).map((piece, at) => (at % 2 ? h("mark", "", piece) : piece));
}

/**
 * The lines of a passage that have the most matches, each from a little before its first.
 * @param {string} text
 * @param {RegExp} pattern
 */
export function snippet(text, pattern) {
  const lines = text.split("\n").map((line, at) => ({ at, line: unmarked(line.trim(), true).replaceAll(/`|\[([^\]]*)\]\([^)]*\)/g, "$1"), matches: new Set(line.toLowerCase().match(pattern)).size }));
  const written = lines.filter(({ line }) => line);
  const best = written.filter(({ matches }) => matches > 0).toSorted((a, b) => b.matches - a.matches);
  return (best.length > 0 ? best : written).slice(0, MAX_SNIPPET_LINES).toSorted((a, b) => a.at - b.at).map(({ line }) => {
    const start = line.length > MAX_SNIPPET_CHARACTERS ? Math.max(0, line.lastIndexOf(" ", line.search(pattern) - 80)) : 0;
    const end = start + MAX_SNIPPET_CHARACTERS;
    return h("p", "", start > 0 && "…", withMarks(line.slice(start, end), pattern), end < line.length && "…");
  });
}
