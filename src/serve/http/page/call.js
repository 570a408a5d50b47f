// Calling a tool, from a form made from its schema.

import { get, post } from "./api.js";
import { address, h } from "./dom.js";
import { checkbox, schemaForm } from "./form.js";
import { badge, block, complainIn, problem, prose } from "./parts.js";

/** @type {Record<string, string>} */
const ACCESS = { reads: "only reads", writes: "writes files", effects: "has effects", workflow: "workflow" };

/** @param {string} name */
export function callForm(name) {
  const route = `mcp/tools/${encodeURIComponent(name)}`;
  const [page, result] = [h("div", "page narrow"), h("section", { class: "stack", "aria-label": "Result", "aria-live": "polite" })];
  const capture = checkbox("Capture the result, to find it later");

  /** @param {object} values */
  async function send(values) {
    result.replaceChildren();
    const { status, output, error, run, capture: kept } = await post(`${route}/call?capture=${capture.input.checked}`, { arguments: values });
    const link = run && h("a", { class: "push small", href: address("runs", run) }, `Run ${run}`);
    result.append(h("div", "row", h("h2", "", "Result"), badge(status), kept && badge("proposed", "captured"), link));
    if (error) result.append(problem(error));
    if (status === "ok") result.append(block(output));
  }

  get(route).then((/** @type {Tool} */ tool) => {
    const title = h("div", "row", h("h1", "", name), badge(tool.access, ACCESS[tool.access]));
    const form = schemaForm(tool.input_schema, { verb: "Call", beside: capture.element, send });
    page.append(h("header", "stack tight", title, prose(tool.description, "muted")), form, result);
  }, complainIn(page));
  return page;
}
