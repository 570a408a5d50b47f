// A change: whether it can be archived, its documents, what it does to the specs, and its collisions.

import { h } from "./dom.js";
import { count, joined } from "./format.js";
import { readingAddress, rendered, withOutline, withoutTitle } from "./markdown.js";
import { badge, complainIn, fold, meter, problem, prose } from "./parts.js";
import { findingList, requirementAnchor } from "./spec.js";
import { unwrapped, wordDiff } from "./words.js";

/** @import { Child } from "./dom.js" */

/** @type {Record<string, string>} */
const DOCUMENT_TITLES = { "proposal.md": "Proposal", "design.md": "Design", "tasks.md": "Tasks" };

/** @param {Change} change */
export function taskProgress({ tasks_done: done, tasks_total: total }) {
  if (total === 0) return h("span", "muted small", "no tasks");
  return h("div", "progress row", meter(done === total ? "ok" : "running", done / total), h("span", "muted small", `${done} of ${count(total, "task")}`));
}

/** @param {Change} change */
export function standingBadge({ standing, tasks_done: done, tasks_total: total }) {
  if (!standing) return badge("archived");
  if (standing.refused_by.length > 0) return badge("error", "cannot be archived");
  if (standing.needs.length > 0) return badge("warning", "waits for another");
  return done < total ? badge("proposed", "in progress") : badge("ok", "ready to archive");
}

/**
 * @param {ChangePage} page
 * @param {Reading} reading
 */
export function changePage(page, reading) {
  const { change } = page;
  /** @type {{ label: string, at: string, content: Child | Child[] }[]} */
  const parts = [];
  const add = (/** @type {string} */ label, /** @type {Child | Child[]} */ content) => parts.push({ label, at: `part ${label}`, content });
  const inner = (/** @type {string} */ path) => path.slice(change.path.length + 1);
  const shown = (/** @type {Page["documents"][number]} */ { path, blocks, error }) =>
    error ? problem(error) : h("div", { class: "markdown", "data-path": path }, withoutTitle(blocks).map((node) => rendered(node, reading, 1)));
  const [proposal, others] = [page.documents.find(({ path }) => inner(path) === "proposal.md"), page.documents.filter(({ path }) => inner(path) !== "proposal.md")];
  const isDelta = (/** @type {string} */ path) => Boolean(change.standing) && /^specs\/.*\/spec\.md$/.test(inner(path));

  add("Proposal", proposal ? shown(proposal) : prose("This change has no `proposal.md`, so nothing says why it is made.", "muted"));
  if (change.standing) {
    const written = others.filter(({ path }) => isDelta(path)).map((one) => fold([`${inner(one.path)}, as written`], () => shown(one), Boolean(page.diff_error) || reading.asked === one.path, one.path));
    const none = page.diff.length === 0 && !page.diff_error && h("p", "muted", "It edits no spec.");
    add("What it changes", [page.diff_error && problem(page.diff_error), none, ...page.diff.flatMap((one) => specDiff(one, reading)), ...written]);
  }
  if (page.collisions.length > 0) add("Collisions", page.collisions.map(collision));
  for (const one of others.filter(({ path }) => !isDelta(path))) add(DOCUMENT_TITLES[inner(one.path)] ?? inner(one.path), shown(one));

  const facts = h("div", "row wrap", standingBadge(change), taskProgress(change), change.date && h("span", "muted small", `${change.standing ? "started" : "archived"} on ${change.date}`));
  const head = h("header", "stack tight", h("p", "eyebrow", "Change"), h("h1", "", change.id), facts);
  const sections = parts.map(({ label, at, content }) => h("section", { class: "stack", "data-at": at, "aria-label": label }, h("h2", "part", label), content));
  const outline = parts.map(({ label, at }) => ({ label, at, mark: label === "Collisions" && badge("warning", String(page.collisions.length)) }));
  return withOutline(reading, outline, head, change.standing ? readiness(page, change.standing, reading) : findingList(page.findings, reading), sections);
}

/**
 * What stands between a change and its archive, with the buttons that preview a way on.
 * @param {ChangePage} page
 * @param {Standing} standing
 * @param {Reading} reading
 */
function readiness({ change, findings, collisions }, { refused_by: refusals, needs }, reading) {
  const open = change.tasks_total - change.tasks_done;
  const linkTo = (/** @type {string} */ id) => h("a", { href: readingAddress(reading.index.changes.find((one) => one.standing && one.id === id)?.path ?? id) }, id);
  const stops = findings.filter(({ level, rule }) => level === "error" || refusals.includes(rule));
  const reasons = [
    open > 0 && h("li", "", h("a", { href: readingAddress(reading.path, { at: "part Tasks" }) }, count(open, "task")), open === 1 ? " is still open." : " are still open."),
    ...needs.map((id) => h("li", "", linkTo(id), " must be archived first.")),
    refusals.length > 0 && h("li", "", stops.length > 0 ? `${count(stops.length, "fault")} must be mended, as shown below.` : prose(`It is refused by \`${refusals.join("`, `")}\`. A preview of the archive says where.`)),
  ].filter(Boolean);
  const [fault, { preview }] = [h("div"), reading.source];
  /**
   * @param {string} words
   * @param {string} workflow
   * @param {string} [fix]
   */
  const button = (words, workflow, fix, className = "") => preview && h("button", { class: className, click: () => preview(workflow, { change: change.id }, fix).catch(complainIn(fault)) }, words);
  const canFix = stops.length > 0;
  const rest = findings.filter((one) => !stops.includes(one) && !["audit/finished", collisions.length > 0 && "audit/overlap"].includes(one.rule));
  return h(
    "section",
    { class: "stack", "aria-label": "Archiving" },
    h(
      "div",
      `notice stack state ${refusals.length > 0 ? "error" : reasons.length > 0 ? "proposed" : "ok"}`,
      h("h2", "", reasons.length > 0 ? "It cannot be archived yet" : "It can be archived"),
      reasons.length > 0 && h("ul", "", reasons),
      collisions.length > 0 && h("p", "", h("a", { href: readingAddress(reading.path, { at: "part Collisions" }) }, count(collisions.length, "collision")), " with other changes. Whichever is archived second must take up the other's edits."),
      preview && h("div", "row wrap", canFix && button("Preview safe fixes", "check", "safe", "primary"), canFix && button("Preview all fixes, with guesses", "check", "unsafe"), button("Preview the archive", "archive", undefined, reasons.length > 0 ? "" : "primary")),
      fault,
    ),
    findingList([...stops, ...rest], reading),
  );
}

/**
 * @param {SpecDiff} diff
 * @param {Reading} reading
 */
function specDiff({ spec, purpose, requirements }, reading) {
  const file = reading.index.specs.find(({ id }) => id === spec)?.path;
  const formerly = (/** @type {string | null} */ name) => name && h("p", "muted small", "Formerly ", h("del", "", name));
  const cards = requirements.map(({ name, former_name: former, operation, fits, statement, scenarios }) =>
    h(
      "div",
      { class: `requirement card ${operation}`, "data-at": requirementAnchor(former ?? name) },
      h("div", "row wrap", badge(operation), h("h4", "", file && operation !== "added" ? h("a", { href: readingAddress(file, { at: requirementAnchor(former ?? name) }) }, name) : name), !fits && badge("error", operation === "added" ? "the spec has it already" : "not in the spec")),
      formerly(former),
      statement.length > 0 && wordDiff(statement),
      scenarios.map((one) => h("div", `scenario ${one.operation}`, h("div", "row wrap", h("h5", "", one.name), operation === "modified" && badge(one.operation)), formerly(one.former_name), wordDiff(one.words))),
      operation === "modified" && statement.length + scenarios.length === 0 && h("p", "muted", "Its words are the same as the spec's."),
    ),
  );
  const counts = [...Map.groupBy(requirements, (one) => one.operation)].map(([operation, all]) => `${all.length} ${operation}`);
  const title = h("div", "row wrap", h("h3", "", file ? h("a", { href: readingAddress(file) }, spec) : spec), h("span", "muted small", joined(!file && "a new spec", ...counts)));
  return [title, purpose.length > 0 && wordDiff(purpose), ...cards];
}

/** @param {ChangePage["collisions"][number]} one */
function collision({ requirement, sides }) {
  const side = (/** @type {(typeof sides)[number]} */ { change, path, operation, words }, /** @type {number} */ at) =>
    h("div", "stack tight", h("div", "row wrap", badge(operation), at === 0 ? "by this change" : ["by", h("a", { href: readingAddress(path) }, change)]), words.length > 0 ? wordDiff(changedLines(words)) : h("p", "muted", "Its words are the same as the spec's."));
  return h("div", "requirement card", h("h3", "", requirement), h("div", "sides", sides.map(side)));
}

/**
 * Leaves out the lines in which nothing changes.
 * @param {Words[]} runs
 */
function changedLines(runs) {
  let line = 0;
  const lines = Map.groupBy(unwrapped(runs), (run) => (line += Number(run.space.includes("\n"))));
  return [...lines.values()].filter((all) => all.some(({ kind }) => kind !== "same")).flat();
}
