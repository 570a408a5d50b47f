// One run: its totals, its graph, the chosen step, and its results.

import { get, on, post } from "./api.js";
import { address, fill, h, refresher } from "./dom.js";
import { count, duration, joined, number, when } from "./format.js";
import { graph } from "./graph.js";
import { badge, block, complainIn, diff, findingRow, fold, prose, rows, section } from "./parts.js";
import { openRun } from "./source.js";
import { stepView } from "./step.js";

const LEVELS = ["error", "warning", "note"];
/** A question cannot be answered this soon after the list has changed, as it may have moved under a click. */
const SETTLING_MS = 600;

/** @param {Summary} run */
export function remarksOn(run) {
  return [run.declined && "declined", run.killed && "killed", run.undone && "undone"].filter((remark) => typeof remark === "string");
}

/**
 * The step that is shown without being asked for: the one that ended the run, or that holds it up.
 * @param {Run} run
 */
function stepOfInterest({ kind, steps }) {
  const failed = steps.filter((one) => one.status === "failed");
  const cut = steps.find((one) => one.status === "interrupted");
  return kind === "call" ? steps[0] : (failed.find((one) => !one.tolerated) ?? cut ?? failed[0]);
}

/**
 * @param {Run} run
 * @param {(error: unknown) => void} fail
 */
function previewBox({ id, kind, name, inputs, repeatable, status, write_count: writes }, fail) {
  const given = Object.entries(inputs ?? {}).map(([key, value]) => [`.${key}`, typeof value === "string" ? value : JSON.stringify(value)]);
  const click = () => {
    forReal.disabled = true;
    openRun(`/page/runs/${id}/for-real`).catch(fail);
  };
  /** @type {HTMLButtonElement} */
  const forReal = h("button", { class: "primary push", click }, "Run it for real");
  const action = repeatable
    ? forReal
    : h("a", { class: "button push", href: `${address(kind === "call" ? "tools" : "start", name)}?${new URLSearchParams(given)}` }, "Open the form to run it");
  const words = `This was a preview, so nothing was written. It would write ${writes > 0 ? count(writes, "file") : "no file"}.`;
  return h("div", "notice state proposed row wrap", h("p", "", words), status !== "failed" && status !== "invalid" && action);
}

/**
 * The specs come first and unfolded, and specloom's own records last, as a reviewer cares in that order.
 * @param {Run["writes"]} writes
 */
function writeRows(writes) {
  const rank = (/** @type {string} */ path) => (path.includes(".specloom-") ? 2 : Number(!/(^|\/)openspec\/specs\//.test(path)));
  const sorted = writes.toSorted((a, b) => rank(a.path) - rank(b.path));
  const isOpen = (/** @type {string} */ path) => rank(path) === 0 || (rank(path) === 1 && writes.length < 4);
  return rows(sorted, (write) => fold([h("span", "mono clip", write.path)], () => diff(write.diff), isOpen(write.path)));
}

/**
 * @param {number} id
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function runView(id, signal) {
  const [head, fault, asking, panel] = [h("header", "stack"), h("div"), h("div", "stack"), h("div")];
  const [drawing, findings, writes, values] = [h("div", "card graph"), h("div"), h("div"), h("div", "stack")];
  const [refusals, preview] = [h("div"), h("div")];
  /** @type {Run | null} */
  let run = null;
  /** @type {string[]} */
  let wanted = [];
  /** @type {{ id: string, view: ReturnType<typeof stepView> } | null} */
  let open = null;

  const refresh = refresher(async () => {
    run = await get(`runs/${id}`);
    fill(fault, null, () => null);
    draw();
  }, complainIn(fault));

  /**
   * @param {string} action
   * @param {object} [body]
   */
  const steer = (action, body) => post(`runs/${id}/${action}`, body).then(refresh, complainIn(fault));

  function draw() {
    if (!run) return;
    const shown = run;
    const { steps, approvals, inputs, outputs } = shown;
    const step = steps.find((one) => one.id === wanted[0]) ?? stepOfInterest(shown);
    fill(head, [shown.status, shown.usage, shown.cancellable, remarksOn(shown), steps.map((one) => one.status)], () =>
      heading(shown, () => steer("cancel")),
    );
    fill(asking, approvals, () =>
      approvals.map(({ id: approval, question }) => approvalBox(question, (approved) => steer("approve", { approval, approved }))),
    );
    fill(preview, [shown.status, shown.repeatable, shown.killed], () => {
      if (shown.preview) return shown.status !== "running" && previewBox(shown, complainIn(fault));
      return shown.killed && h("div", "notice state warning", prose("Its process was killed, so there is no list of the files that it wrote. Each step that ended shows its own diffs, and `git status` shows all."));
    });
    drawing.hidden = shown.kind === "call";
    fill(drawing, [steps, step?.id, shown.status], () => graph(shown, step?.id));
    if (open?.id !== step?.id) open = step ? { id: step.id, view: stepView(id, step.id, shown.preview) } : null;
    fill(panel, open?.id, () => open?.view.element ?? h("p", "muted small", "Choose a step to see its items, transcript and diffs."));
    if (step) open?.view.show(step, wanted[1], shown.status === "running");
    const byLevel = (/** @type {Finding} */ one) => LEVELS.indexOf(one.level);
    const lost = shown.finding_count - shown.findings.length;
    fill(findings, shown.finding_count, () =>
      shown.finding_count > 0 &&
      section(
        "Findings",
        shown.finding_count,
        lost > 0 && h("div", "notice state warning", prose(`${count(lost, "finding")} did not fit in history; raise \`SPECLOOM_HISTORY\`.`)),
        shown.findings.length > 0 && rows(shown.findings.toSorted((a, b) => byLevel(a) - byLevel(b)), findingRow),
      ),
    );
    // A lone call's refusal is in its transcript, which is open already.
    fill(refusals, shown.refusals.length, () =>
      shown.kind === "workflow" && shown.refusals.length > 0 && section("Refusals", shown.refusals.length, rows(shown.refusals, refusalRow)),
    );
    fill(writes, [shown.writes.length, shown.undone], () =>
      shown.writes.length > 0 &&
      section(
        shown.preview ? "Files that it would write" : "Files written",
        shown.writes.length,
        writeRows(shown.writes),
        !shown.preview && prose(shown.undone ? "These have been put back as they were." : `\`specloom runs undo ${id}\` restores them.`, "muted small"),
      ),
    );
    fill(values, [inputs, outputs], () => [named("Outputs", outputs), shown.kind === "workflow" && named("Inputs", inputs)]);
  }

  on("run", signal, (news) => news.id === id && refresh());
  on("approval", signal, (news) => news.run === id && refresh());
  on("sync", signal, refresh);
  refresh();
  return {
    element: h("div", "page", head, fault, asking, preview, h("div", "stack", drawing, panel), refusals, findings, writes, values),
    show(parts) {
      if (parts.join("/") === wanted.join("/")) return;
      wanted = parts;
      draw();
    },
  };
}

/**
 * @param {Run} run
 * @param {() => void} cancel
 */
function heading(run, cancel) {
  const { usage, steps } = run;
  const hasAsked = usage.model_calls + usage.reused > 0;
  /** @type {[string, string | false][]} */
  const facts = [
    ["Time", duration(run.elapsed_ms)],
    ["Steps ok", run.kind === "workflow" && `${steps.filter((step) => step.status === "ok").length} of ${steps.length}`],
    ["Findings", run.finding_count > 0 && number(run.finding_count)],
    ["Model calls paid", hasAsked && number(usage.model_calls)],
    ["Reused", hasAsked && number(usage.reused)],
    ["Tokens in / out", hasAsked && `${number(usage.input_tokens)} / ${number(usage.output_tokens)}`],
    ["Tokens saved", usage.saved_tokens > 0 && number(usage.saved_tokens)],
    ["Cost", usage.cost !== null && usage.cost.toFixed(4)],
  ];
  const about = joined(`Run ${run.id}`, when(run.started_at), `via ${run.via}`, run.preview && "preview");
  return [
    h(
      "div",
      "row wrap",
      h("h1", "", run.name),
      badge(run.status),
      remarksOn(run).map((remark) => badge("warning", remark)),
      h("span", "muted small", about),
      run.cancellable && h("button", { class: "push", "data-key": "cancel", click: cancel }, "Cancel run"),
    ),
    h("dl", "facts", facts.map(([name, value]) => value && h("div", "", h("dt", "", name), h("dd", "", value)))),
  ];
}

/** @param {Run["refusals"][number]} refusal */
function refusalRow({ path, tool, error }) {
  return h("div", "stack tight", h("div", "row", h("strong", "mono", tool), h("span", "push muted small clip", path)), prose(error));
}

/**
 * @param {string} question
 * @param {(approved: boolean) => void} answer
 */
function approvalBox(question, answer) {
  const [, words = question, change] = /^([^]*?)\n(@@ [^]*)\n\?$/.exec(question) ?? [];
  /**
   * @param {string} className
   * @param {string} label
   * @param {boolean} approved
   */
  const button = (className, label, approved) => {
    const click = (/** @type {Event} */ event) => /** @type {MouseEvent} */ (event).detail < 2 && answer(approved);
    const made = h("button", { class: className, disabled: true, click }, label);
    setTimeout(() => (made.disabled = false), SETTLING_MS);
    return made;
  };
  return h(
    "div",
    { class: "notice state warning stack", role: "alert" },
    h("div", "row wrap", h("h2", "", "Waiting for your approval"), button("push", "Decline", false), button("primary", "Approve", true)),
    h("p", "lines", words),
    change && diff(change),
  );
}

/**
 * @param {string} title
 * @param {unknown} values A mapping, or the start of its text if it was too large to keep.
 */
function named(title, values) {
  const entries = typeof values === "string" ? [["all", values]] : Object.entries(values ?? {});
  const row = (/** @type {unknown[]} */ [name, value]) => h("div", "stack tight", h("strong", "mono", String(name)), block(value));
  return entries.length > 0 && section(title, null, rows(entries, row));
}
