// Calling a tool, from a form made from its schema.

import { get, post } from "./api.js";
import { address, h } from "./dom.js";
import { checkbox, schemaForm } from "./form.js";
import { count } from "./format.js";
import { badge, block, complainIn, findingRow, problem, prose, rows, section, stopwatch } from "./parts.js";

/** @type {Record<string, string>} */
const ACCESS = { reads: "only reads", writes: "writes files", effects: "has effects", workflow: "workflow" };

/** @param {string} name */
export function callForm(name) {
  const route = `mcp/tools/${encodeURIComponent(name)}`;
  const [page, result] = [h("div", "page narrow"), h("section", { class: "stack", "aria-label": "Result", "aria-live": "polite" })];
  const capture = checkbox("capture", "Capture the result, to find it later");

  /** @param {object} values */
  async function send(values, resend = false) {
    const ticket = crypto.randomUUID();
    const cancel = h("button", { class: "push", click: () => post(`/page/calls/${ticket}/cancel`).catch(() => {}) }, "Cancel");
    result.replaceChildren(h("div", "row", h("h2", "", "Result"), badge("running"), stopwatch(Date.now()), cancel));
    const asking = post(`${route}/call?capture=${capture.input.checked}&resend=${resend}&ticket=${ticket}`, { arguments: values });
    /** @type {{ status: string, output: unknown, error: string | null, run: number | null, capture: number | null, findings?: Finding[], in_doubt?: boolean }} */
    const { status, output, error, run, capture: kept, findings = [], in_doubt: isInDoubt } = await asking.finally(() => result.replaceChildren());
    const link = run !== null && h("a", { class: "push small", href: address("runs", run) }, `Run ${run}`);
    const errors = findings.filter(({ level }) => level === "error").length;
    const verdict = status === "ok" && errors > 0 ? badge("findings", count(errors, "error")) : badge(status);
    result.append(h("div", "row", h("h2", "", "Result"), verdict, kept !== null && badge("proposed", "captured"), link));
    if (error) result.append(problem(isInDoubt ? error.replace(/; it is sent again only with `--yes`/, "") : error));
    if (isInDoubt) result.append(h("div", "", h("button", { click: () => send(values, true).catch((fault) => result.append(problem(fault))) }, "Send it again")));
    if (findings.length > 0) result.append(section("Findings", findings.length, rows(findings, findingRow)));
    if (status === "ok") result.append(block(output));
  }

  get(route).then((/** @type {Tool} */ tool) => {
    const title = h("div", "row", h("h1", "", name), badge(tool.access, ACCESS[tool.access]));
    const form = schemaForm(tool.input_schema, { verb: "Call", beside: capture.element, clear: () => result.replaceChildren(), send });
    page.append(h("header", "stack tight", title, prose(tool.description, "muted")), form, result);
  }, complainIn(page));
  return page;
}
