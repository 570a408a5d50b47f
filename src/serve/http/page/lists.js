// The lists of specs and changes, and the results of a search.

import { standingBadge, taskProgress } from "./change.js";
import { fill, h, withArrowKeys } from "./dom.js";
import { count, joined } from "./format.js";
import { readingAddress } from "./markdown.js";
import { badge, empty, prose } from "./parts.js";
import { remembered } from "./place.js";
import { patternFor, snippet, withMarks } from "./words.js";

/** @type {Record<string, [string, (change: Change) => boolean]>} */
const CHANGE_FILTERS = {
  "": ["Active", ({ standing }) => standing !== null],
  ready: ["Ready to archive", (one) => one.standing?.refused_by.length === 0 && one.standing.needs.length === 0 && one.tasks_done === one.tasks_total],
  refused: ["Cannot be archived", ({ standing }) => Boolean(standing?.refused_by.length)],
  colliding: ["With collisions", ({ standing }) => Boolean(standing?.overlaps.length)],
  archived: ["Archived", ({ standing }) => standing === null],
};

/** @param {Index} index */
export function specList({ specs, decisions }) {
  const elsewhere = decisions.length > 0 && h("a", { class: "button", href: "#/decisions" }, `Read the ${count(decisions.length, "decision")}`);
  const card = (/** @type {Spec} */ { id, path, gist, requirements, changes, errors }) =>
    h(
      "div",
      { class: "card tile", "data-at": path },
      h("h2", "", h("a", { class: "title", href: readingAddress(path) }, id)),
      prose(gist, "muted gist"),
      h("div", "row wrap", h("span", "muted small", count(requirements, "requirement")), changes > 0 && badge("proposed", count(changes, "change")), errors > 0 && badge("error", count(errors, "error"))),
    );
  const total = specs.reduce((sum, one) => sum + one.requirements, 0);
  return [
    h("header", "row wrap", h("h1", "", "Specs"), specs.length > 0 && h("span", "muted", `${count(total, "requirement")} in ${count(specs.length, "spec")}`)),
    specs.length > 0 ? h("section", { class: "tiles", "aria-label": "Specs" }, specs.map(card)) : h("div", "card", empty("No specs", "Archiving a change puts its specs in `openspec/specs`.", elsewhere)),
  ];
}

/** @param {Index} index */
export function changeList({ changes }) {
  const body = h("section", { "aria-label": "Changes" });
  const options = Object.entries(CHANGE_FILTERS).map(([value, [label, holds]]) => h("option", { value }, `${label} (${changes.filter(holds).length})`));
  const filter = remembered("show", h("select", { "aria-label": "Which changes", input: draw, "data-key": "which" }, options));
  const row = (/** @type {Change} */ one) =>
    h(
      "div",
      { class: "stack tight", "data-at": one.path },
      h("div", "row wrap", h("a", { class: "title", href: readingAddress(one.path) }, one.id), h("div", "push row", one.standing ? [taskProgress(one), standingBadge(one)] : h("span", "muted small", one.date))),
      one.gist && prose(one.gist, "muted gist"),
      h("p", "row wrap muted small", one.specs.length > 0 && h("span", "", `Edits ${one.specs.join(", ")}`), Boolean(one.standing?.overlaps.length) && badge("warning", `collides with ${count(one.standing?.overlaps.length ?? 0, "change")}`)),
    );
  function draw() {
    const shown = changes.filter(CHANGE_FILTERS[filter.value]?.[1] ?? Boolean);
    fill(body, filter.value, () => h("div", "card rows", shown.length > 0 ? shown.map(row) : empty("No such changes", "`specloom new ID` starts one.")));
  }
  draw();
  return [h("header", "row wrap", h("h1", "", "Changes"), h("span", "muted", "Active ones are in an order in which to archive them"), h("div", "push", filter)), body];
}

/**
 * @param {string} query
 * @param {Found} found
 * @param {Index} index
 */
export function searchResults(query, { hits, words }, { specs, changes, decisions }) {
  const pattern = patternFor(words);
  const row = (/** @type {Found["hits"][number]} */ { path, line, text }) => {
    const decision = decisions.find((one) => one.path === path);
    const change = changes.find((one) => path.startsWith(`${one.path}/`));
    const spec = specs.find((one) => path.startsWith(one.path.replace(/spec\.md$/, "")));
    const kind = decision ? badge(decision.in_force ? "ok" : "archived", decision.in_force || decision.unreadable ? "decision" : "past decision") : change ? badge(change.standing ? "proposed" : "archived", change.standing ? "change" : "archived change") : badge("spec");
    const owner = decision?.title ?? change?.id ?? spec?.id ?? path;
    const [, heading, rest] = /^#+ (?:Requirement: )?(.*)\n?([^]*)/.exec(text) ?? [];
    const file = path.endsWith("/spec.md") || decision ? null : path.split("/").at(-1);
    return h("div", "stack tight", h("div", "row wrap", kind, h("span", "muted small", joined(owner, file))), h("a", { class: "title", href: readingAddress(path, { line }), "data-key": `${path}:${line}` }, withMarks(heading ?? owner, pattern)), h("div", "snippet", snippet(rest ?? text, pattern)));
  };
  return [
    h("header", "row wrap", h("h1", "", "Search"), h("span", "muted", hits.length > 0 && `The best ${count(hits.length, "passage")} for “${query}”`)),
    withArrowKeys(h("section", { class: "card rows", "aria-label": "Results" }, hits.length > 0 ? hits.map(row) : empty(query ? "Nothing has those words" : "Type some words above", "Specs, changes and decisions are searched, by whole words in any of their forms."))),
  ];
}
