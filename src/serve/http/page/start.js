// Starting a run, from a form made from its workflow's inputs.

import { get } from "./api.js";
import { address, choice, fill, h, withArrowKeys } from "./dom.js";
import { checkbox, schemaForm } from "./form.js";
import { badge, complainIn, problem, prose, searchBox } from "./parts.js";
import { remembered } from "./place.js";
import { openRun } from "./source.js";

const DEFAULT = "check";

/** @returns {View} */
export function startView() {
  const [list, page] = [h("nav", { class: "list", "aria-label": "Workflows" }), h("div", "page narrow")];
  const search = searchBox("Filter workflows", draw);
  /** @type {Workflow[]} */
  let workflows = [];
  let wanted = DEFAULT;

  function draw() {
    const words = search.value.trim().toLowerCase();
    const found = workflows.filter((one) => `${one.name} ${one.description ?? ""}`.toLowerCase().includes(words));
    fill(list, [found, wanted], () =>
      found.map(({ name, description, error }) =>
        choice(
          "choice",
          address("start", name),
          name === wanted,
          h("div", "row", h("h3", "clip", name), error && badge("error", "has errors")),
          h("div", "muted small clip", description),
        ),
      ),
    );
    const workflow = workflows.find((one) => one.name === wanted);
    if (workflows.length === 0) return;
    fill(page, wanted, () => (workflow ? form(workflow) : problem(`There is no workflow \`${wanted}\`.`)));
  }

  get("workflows").then((answer) => {
    workflows = answer.workflows;
    draw();
  }, complainIn(page));
  return {
    element: h("div", "split", withArrowKeys(h("aside", "side", h("div", "head", search), list)), h("div", "pane", page)),
    show([name]) {
      wanted = name || DEFAULT;
      draw();
    },
  };
}

/** @param {Workflow} workflow */
function form({ name, description, error, input_schema: schema }) {
  const head = h("header", "stack tight", h("h1", "", `Run ${name}`), description && prose(description, "muted"));
  if (!schema) return [head, problem(error)];
  const model = remembered("model", h("input", { placeholder: "PROVIDER/MODEL; empty for the project's own" }));
  const dryRun = checkbox("dry-run", "Dry run: write nothing, and ask no model");
  const choices = { "": "none", safe: "safe fixes", unsafe: "all fixes, with guesses" };
  const fix = remembered("fix", h("select", {}, Object.entries(choices).map(([value, label]) => h("option", { value }, label))));
  const send = (/** @type {object} */ inputs) =>
    openRun("runs", { workflow: name, inputs, model: model.value.trim() || null, fix: fix.value || null, dry_run: dryRun.input.checked, ask_to_resend: true });
  const extra = h("div", "stack", h("label", "field", h("strong", "", "Model"), model), h("label", "field", h("strong", "", "Fixes to apply"), fix));
  return [head, schemaForm(schema, { verb: "Start run", extra, beside: dryRun.element, send })];
}
