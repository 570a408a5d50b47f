// Decision records: the list, by area, and one record.

import { fill, h } from "./dom.js";
import { count, joined, shortened } from "./format.js";
import { levelOf, readingAddress, rendered, slug, textOf, withOutline, withoutTitle } from "./markdown.js";
import { badge, empty, problem, prose, section } from "./parts.js";
import { remembered } from "./place.js";
import { findingList } from "./spec.js";

/** @param {Decision} decision */
function forceBadges({ unreadable, in_force: isInForce, status, status_text: text }) {
  if (unreadable) return [badge("error", "cannot be read")];
  const words = shortened((status === "other" ? text : status) ?? "no status", 24);
  return [isInForce ? badge("ok", "in force") : badge("archived", "not in force"), h("span", "muted small", words)];
}

/**
 * What the record replaces, what has replaced it, and the files that it governs.
 * @param {Decision} decision
 * @param {Decision[]} all
 */
function decisionFacts({ supersedes, superseded_by: successors, scope, rules, unreadable }, all) {
  const related = (/** @type {string} */ label, /** @type {string[]} */ paths) =>
    paths.map((path) => {
      const other = all.find((one) => one.path === path);
      return h("p", "muted small", `${label} `, other ? h("a", { href: readingAddress(path) }, joined(other.number?.toString(), other.title)) : path);
    });
  const governs = joined(scope.length > 0 && `Applies to \`${scope.join("`, `")}\``, rules > 0 && `${count(rules, "rule")} enforced`);
  return [unreadable && prose(unreadable, "small"), ...related("Replaces", supersedes), ...related("Replaced by", successors), governs && prose(governs, "muted small")];
}

/** @param {Index} index */
export function decisionList({ decisions }) {
  const body = h("div", "sections");
  const onlyInForce = remembered("in-force", h("input", { type: "checkbox", input: draw, "data-key": "in force" }));
  const row = (/** @type {Decision} */ one) =>
    h(
      "div",
      { class: one.in_force ? "stack tight" : "stack tight past", "data-at": one.path },
      h("div", "row wrap", one.number !== null && h("span", "mono muted", String(one.number)), h("a", { class: "title", href: readingAddress(one.path) }, one.title), h("span", "push row", h("span", "muted small", one.date), forceBadges(one).toReversed())),
      decisionFacts(one, decisions),
    );
  function draw() {
    const shown = decisions.filter((one) => one.in_force || !onlyInForce.checked);
    const areas = [...Map.groupBy(shown, (one) => one.area ?? "General")].toSorted(([a], [b]) => a.localeCompare(b));
    fill(body, shown, () => (shown.length > 0 ? areas.map(([area, all]) => section(area, all.length, h("div", "card rows", all.map(row)))) : h("p", "empty", "None is in force.")));
  }
  if (decisions.length === 0) return [h("h1", "", "Decisions"), h("div", "card", empty("No decision records", '`specloom adr "Use queues"` starts one.'))];
  draw();
  const inForce = decisions.filter((one) => one.in_force).length;
  return [h("header", "row wrap", h("h1", "", "Decisions"), h("span", "muted", `${inForce} of ${decisions.length} in force`), h("label", "row push", onlyInForce, "Only those in force")), body];
}

/**
 * A decision record, or any other document.
 * @param {Page & { decision?: Decision }} page
 * @param {Reading} reading
 */
export function documentPage({ decision, documents, findings }, reading) {
  const { blocks = [], error = null } = documents[0] ?? {};
  const ownTitle = blocks[0] && levelOf(blocks[0]) === 1 && textOf(blocks[0]);
  const head = h(
    "header",
    "stack tight",
    h("p", "eyebrow", decision ? joined("Decision", decision.number?.toString()) : reading.path),
    h("h1", "", decision?.title || ownTitle || reading.path.split("/").at(-1)),
    decision && [h("div", "row wrap", forceBadges(decision), h("span", "muted small", decision.date)), ...decisionFacts({ ...decision, unreadable: null }, reading.index.decisions)],
  );
  const outline = blocks.filter((node) => levelOf(node) === 2).map((node) => ({ label: textOf(node), at: slug(textOf(node)) }));
  const body = h("div", { class: "markdown", "data-path": reading.path }, withoutTitle(blocks).map((node) => rendered(node, reading)));
  return withOutline(reading, outline, head, error ? problem(error) : findingList(findings, reading), body);
}
