// One run: its totals, its graph, the chosen step, and its results.

import { get, on, post, refresher } from "./api.js";
import { fill, h } from "./dom.js";
import { count, duration, joined, number, when } from "./format.js";
import { graph } from "./graph.js";
import { badge, block, complainIn, diff, findingRow, fold, prose, rows, section } from "./parts.js";
import { stepView } from "./step.js";

const LEVELS = ["error", "warning", "note"];

/**
 * @param {number} id
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function runView(id, signal) {
  const [head, fault, asking, panel] = [h("header", "stack"), h("div"), h("div", "stack"), h("div")];
  const [drawing, findings, writes, values] = [h("div", "card graph"), h("div"), h("div"), h("div", "stack")];
  const refusals = h("div");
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
    // A failure is shown without being asked for.
    const step = steps.find((one) => one.id === wanted[0]) ?? steps.find((one) => shown.kind === "call" || one.status === "failed");
    fill(head, [shown.status, shown.usage, shown.cancellable, steps.map((one) => one.status)], () =>
      heading(shown, () => steer("cancel")),
    );
    fill(asking, approvals, () =>
      approvals.map(({ id: approval, question }) => approvalBox(question, (approved) => steer("approve", { approval, approved }))),
    );
    drawing.hidden = shown.kind === "call";
    fill(drawing, [steps, step?.id], () => graph(id, steps, step?.id));
    if (open?.id !== step?.id) open = step ? { id: step.id, view: stepView(id, step.id) } : null;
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
    fill(writes, shown.writes.length, () =>
      shown.writes.length > 0 &&
      section(
        shown.preview ? "Files that it would write" : "Files written",
        shown.writes.length,
        rows(shown.writes, (write) => fold([h("span", "mono clip", write.path)], () => diff(write.diff), shown.writes.length < 4)),
        !shown.preview && prose(`\`specloom runs undo ${id}\` restores them.`, "muted small"),
      ),
    );
    fill(values, [inputs, outputs], () => [named("Outputs", outputs), shown.kind === "workflow" && named("Inputs", inputs)]);
  }

  on("run", signal, (news) => news.id === id && refresh());
  on("approval", signal, (news) => news.run === id && refresh());
  on("sync", signal, refresh);
  refresh();
  return {
    element: h("div", "page", head, fault, asking, h("div", "stack", drawing, panel), refusals, findings, writes, values),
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
  return h(
    "div",
    { class: "notice state warning row", role: "alert" },
    h("div", "stack tight", h("h3", "", "Waiting for your approval"), h("p", "lines", question)),
    h("button", { class: "push", click: () => answer(false) }, "Decline"),
    h("button", { class: "primary", click: () => answer(true) }, "Approve"),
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
