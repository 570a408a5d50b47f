// The project's changes, specs and decisions.

import { get, on, refresher } from "./api.js";
import { address, fill, h } from "./dom.js";
import { count, joined } from "./format.js";
import { badge, complainIn, empty, meter, problem, prose, rows, searchBox, section } from "./parts.js";

/**
 * @typedef {object} Overview
 * @property {Part<{ specs: Spec[], changes: Change[] }>} list
 * @property {Part<{ changes: Standing[], findings: Finding[] }>} audit
 * @property {Part<Decision[]>} adrs
 */

const PAGE = 15;

/**
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function specsView(signal) {
  const body = h("div", "", h("p", "empty", "Reading the project…"));
  const search = searchBox("Filter changes, specs and decisions", draw);
  /** @type {Overview | null} */
  let overview = null;

  const refresh = refresher(async () => {
    overview = await get("/page/specs");
    draw();
  }, complainIn(body));

  function draw() {
    const [all, words] = [overview, search.value.trim().toLowerCase()];
    if (all) fill(body, [all, words], () => columns(all, words));
  }

  on("run", signal, (run) => run.status !== "running" && (run.write_count > 0 || run.via === "watch") && refresh());
  // Whoever comes back from an editor should see the edit.
  addEventListener("focus", refresh, { signal });
  return { element: h("div", "page", h("header", "columns", h("h1", "", "Specs and decisions"), search), body), show: refresh };
}

/**
 * @param {Overview} overview
 * @param {string} words
 */
function columns({ list, audit, adrs }, words) {
  /**
   * @template T
   * @param {string} title
   * @param {T[] | undefined} all
   * @param {string | undefined} error
   * @param {string} advice
   * @param {(one: T) => HTMLElement} row
   */
  function part(title, all, error, advice, row) {
    const found = (all ?? []).filter((one) => Object.values(one ?? {}).join(" ").toLowerCase().includes(words));
    const none = () => h("div", "card", words ? h("p", "empty", "None matches.") : empty(`No ${title.toLowerCase()}`, advice));
    return section(title, found.length, error && problem(error), all && (found.length > 0 ? rows(found, row, PAGE) : none()));
  }
  const standings = new Map(audit.output?.changes.map((standing) => [standing.id, standing]));
  const order = [...standings.keys()];
  const changes = list.output?.changes.toSorted((a, b) => order.indexOf(a.id) - order.indexOf(b.id));
  const overlaps = audit.output?.findings.filter((finding) => finding.rule === "audit/overlap") ?? [];
  const decisions = adrs.output ?? [];
  return h(
    "div",
    "columns",
    h(
      "div",
      "sections",
      part("Changes", changes, list.error ?? audit.error, "`specloom run propose change=ID idea=TEXT` drafts one.", (change) =>
        changeRow(change, standings.get(change.id)),
      ),
      overlaps.length > 0 && part("Overlaps", overlaps, undefined, "", overlapRow),
      list.output && part("Specs", list.output.specs, undefined, "Archiving a change puts its specs in `openspec/specs`.", specRow),
    ),
    part("Decisions", adrs.output, adrs.error, '`specloom run adr title="Use queues"` starts one.', (one) => decisionRow(one, decisions)),
  );
}

/**
 * @param {Change} change
 * @param {Standing | undefined} standing
 */
function changeRow({ id, path, tasks_done: done, tasks_total: total, specs }, standing) {
  /**
   * @param {string} state
   * @param {string} label
   * @param {string[]} names
   */
  const remark = (state, label, names = []) =>
    names.length > 0 && h("p", "remark small", badge(state, label), names.join(", "));
  const tasks = total > 0 ? [h("span", "push muted small", `${done}/${total}`), meter(done === total ? "ok" : "running", done / total)] : h("span", "push muted small", "no tasks");
  return h(
    "div",
    "change",
    h("a", { class: "plain clip", href: address("file", `${path}/proposal.md`) }, id),
    h(total > 0 ? "a" : "span", { class: "row", title: `${done} of ${count(total, "task")} done`, href: total > 0 && address("file", `${path}/tasks.md`) }, tasks),
    specs.length > 0 && h("p", "muted small clip", `Specs: ${specs.join(", ")}`),
    remark("warning", "overlaps", standing?.overlaps),
    remark("proposed", "archive after", standing?.needs),
    remark("error", "cannot be archived", standing?.refused_by),
  );
}

/** @param {string | null} status */
function shorten(status) {
  return status && status.length > 20 ? `${status.slice(0, 20)}…` : (status ?? "no status");
}

/** @param {Finding} finding */
function overlapRow({ message, path, line }) {
  return h("div", "stack tight", prose(message), path && h("a", { class: "small clip", href: address("file", path, line ?? "") }, path));
}

/** @param {Spec} spec */
function specRow({ id, path, purpose, requirements }) {
  return h(
    "div",
    "",
    h("div", "row", h("a", { class: "plain clip", href: address("file", path) }, id), h("span", "push muted small", count(requirements, "requirement"))),
    h("p", "muted small two-lines", purpose),
  );
}

/**
 * @param {Decision} decision
 * @param {Decision[]} all
 */
function decisionRow(decision, all) {
  const related = (/** @type {string} */ label, /** @type {string[]} */ paths) =>
    paths.map((path) => {
      const other = all.find((one) => one.path === path);
      const name = other ? joined(other.number?.toString(), other.title) : path;
      return h("p", "muted small", `${label} `, h("a", { href: address("file", path) }, name));
    });
  return h(
    "div",
    "decision",
    h("span", "mono muted", decision.number?.toString()),
    h("a", { class: "plain", href: address("file", decision.path) }, decision.title ?? decision.path),
    badge(decision.status ?? "", shorten(decision.status === "other" ? decision.status_text : decision.status)),
    decision.date && h("p", "muted small", decision.date),
    related("Supersedes", decision.supersedes),
    related("Superseded by", decision.superseded_by),
  );
}
