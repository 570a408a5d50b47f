// A spec: its purpose, and each requirement with its scenarios and what surrounds it.

import { fill, h } from "./dom.js";
import { count, joined } from "./format.js";
import { levelOf, readingAddress, rendered, slug, textOf, withOutline, withoutTitle } from "./markdown.js";
import { badge, findingRow, fold, problem, prose, rows } from "./parts.js";

/** @type {Record<string, string>} */
const LINK_GROUNDS = { accepted: "accepted", written: "tagged", judged: "judged by a model", history: "suggested", words: "suggested" };

/** @param {string} name */
export function requirementAnchor(name) {
  return slug(`Requirement: ${name}`);
}

/**
 * @param {Finding[]} findings
 * @param {Reading} reading
 */
export function findingList(findings, reading) {
  const rank = (/** @type {Finding} */ one) => ["error", "warning", "note"].indexOf(one.level);
  const row = (/** @type {Finding} */ one) => findingRow(one, (path, line) => reading.addressOf(path, { line }));
  return findings.length > 0 && rows(findings.toSorted((a, b) => rank(a) - rank(b)), row, 10);
}

/**
 * @param {SpecPage} page
 * @param {Reading} reading
 */
export function specPage(page, reading) {
  const blocks = withoutTitle(page.documents[0]?.blocks ?? []);
  const holder = (/** @type {number | null | undefined} */ line) => page.requirements.find(({ lines: [first, last] }) => line && first <= line && line <= last);
  let within = holder(0);
  const parts = Map.groupBy(blocks, (node) => (within = typeof node !== "string" && node.l ? holder(node.l) : within) ?? node);
  const findings = Map.groupBy(page.findings, (finding) => holder(finding.line));
  const linkSlots = new Map(page.requirements.map((one) => [one, h("div", "links")]));
  const linkFault = h("div");
  const body = [...parts].map(([key, nodes]) => {
    const requirement = page.requirements.find((one) => one === key);
    if (!requirement) return rendered(nodes[0] ?? "", reading);
    return requirementSection(requirement, nodes, findings.get(requirement) ?? [], linkSlots.get(requirement), reading);
  });
  reading.source.links(reading.path).then(
    ({ requirements, warnings }) => {
      const byName = new Map(requirements.map((one) => [one.requirement, one.units]));
      for (const [{ name }, slot] of linkSlots) slot.replaceChildren(linkedUnits(name, byName.get(name) ?? [], reading) || "");
      fill(linkFault, warnings, () => warnings.map((warning) => prose(warning, "muted small")));
    },
    (error) => linkFault.append(problem(`The links to code and tests cannot be shown: ${error.message}`)),
  );
  const outline = page.requirements.map((one) => {
    const hasError = findings.get(one)?.some(({ level }) => level === "error");
    return { label: one.name, at: requirementAnchor(one.name), mark: hasError ? badge("error") : one.changes.length > 0 && badge("proposed", "changing") };
  });
  const beside = page.beside.map((path) => h("a", { href: readingAddress(path) }, path.split("/").at(-1)));
  const head = h("header", "stack tight", h("p", "eyebrow", "Spec"), h("h1", "", page.id), h("p", "row wrap muted", count(page.requirements.length, "requirement"), beside));
  const error = page.documents[0]?.error;
  return withOutline(reading, outline, head, error && problem(error), findingList(findings.get(undefined) ?? [], reading), h("div", { class: "markdown", "data-path": reading.path }, body), linkFault);
}

/**
 * @param {Requirement} requirement
 * @param {Block[]} nodes Its blocks, from its header on.
 * @param {Finding[]} findings
 * @param {HTMLElement | undefined} links
 * @param {Reading} reading
 */
function requirementSection({ name, lines, changes, history }, nodes, findings, links, reading) {
  const at = requirementAnchor(name);
  const title = h("h3", "", h("a", { href: readingAddress(reading.path, { at }), title: "Link to this requirement" }, name));
  const section = h("section", { class: "requirement card", "data-at": at, "data-line": lines[0] }, title);
  let target = section;
  for (const node of nodes.slice(1)) {
    if (typeof node !== "string" && levelOf(node) === 4) {
      target = h("div", { class: "scenario", "data-line": node.l, "data-at": slug(textOf(node)) }, h("h4", "", textOf(node).replace(/^Scenario:\s*/, "")));
      section.append(target);
    } else target.append(rendered(node, reading) || "");
  }
  const pending = changes.map(({ change, path, operation }) => h("p", "row wrap", badge("proposed", `to be ${operation}`), "by", h("a", { href: readingAddress(path, { at }) }, change)));
  const step = (/** @type {Requirement["history"][number]} */ one) =>
    h("li", "", h("span", "muted", one.date), ` ${one.operation} by `, h("a", { href: readingAddress(one.path, { line: one.line }) }, one.change), one.former_name && ` (it was “${one.former_name}”)`);
  const past = history.length > 0 && fold([joined("History", count(history.length, "change"), history[0]?.date && `last on ${history[0].date}`)], () => h("ul", "", history.map(step)), false, `history ${at}`);
  section.append(h("footer", "stack", findingList(findings, reading), pending, past, links));
  return section;
}

/**
 * @param {string} name
 * @param {Unit[]} units
 * @param {Reading} reading
 */
function linkedUnits(name, units, reading) {
  const tests = units.filter(({ kind }) => kind === "test").length;
  const row = (/** @type {Unit} */ unit) => {
    const href = reading.addressOf(unit.path, { line: unit.line });
    return h("li", { title: unit.why }, h(href ? "a" : "span", { class: "mono", href }, unit.name), h("span", "muted", ` ${joined(unit.kind, `${unit.path}:${unit.line}`, LINK_GROUNDS[unit.how])}`));
  };
  const summary = joined("Code and tests", units.length > tests && count(units.length - tests, "definition"), tests > 0 && count(tests, "test"));
  return units.length > 0 && fold([summary], () => h("ul", "", units.map(row)), false, `links ${name}`);
}
