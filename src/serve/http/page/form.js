// A form made from a JSON Schema.

import { fill, h } from "./dom.js";
import { complainIn, prose } from "./parts.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {Schema} schema
 * @returns {string[]}
 */
function typesOf(schema) {
  const nested = (schema.anyOf ?? schema.oneOf ?? []).flatMap(typesOf);
  return [...new Set([schema.type ?? [], nested].flat())].filter((type) => type !== "null");
}

/**
 * Text stays text wherever text is allowed, unless it is a list or an object and those are too.
 * @param {string} name
 * @param {string} text
 * @param {string[]} types
 */
function parse(name, text, types) {
  if (types.includes("string") && (types.length === 1 || !/^\s*[[{]/.test(text))) return text;
  try {
    return JSON.parse(text);
  } catch {
    if (types.length === 0 || types.includes("string")) return text;
    if (types.includes("array") && !/^\s*[[{]/.test(text)) return text.split("\n").filter(Boolean);
    throw new Error(`\`${name}\` must be ${types.join(" or ")}, written as JSON`);
  }
}

/**
 * @param {string} name
 * @param {Schema} schema
 * @param {boolean} required
 */
function field(name, schema, required) {
  const types = typesOf(schema);
  const spelled = (/** @type {unknown} */ value) => (typeof value === "string" ? value : JSON.stringify(value));
  const placeholder = spelled(schema.default ?? "");
  const choices = schema.enum?.filter((one) => one !== null) ?? (types.join() === "boolean" ? [true, false] : null);
  const sendsEmpty = required && !choices && types.includes("string") && !schema.minLength;
  const common = { name, required: required && !sendsEmpty, placeholder, "aria-label": name, spellcheck: "false" };
  const unset = h("option", { value: "" }, placeholder ? `default (${placeholder})` : "not set");
  const control = choices
    ? h("select", common, unset, choices.map((one, at) => h("option", { value: at }, spelled(one))))
    : ["integer", "number"].includes(types.join())
      ? h("input", { ...common, type: "number", step: types[0] === "integer" ? 1 : "any" })
      : h("textarea", { ...common, rows: 1 });
  const kind = types.map((type) => (type === "array" ? "list (one a line, or JSON)" : type)).join(" or ");
  const about = h("span", "muted small", [kind, required && "required"].filter(Boolean).join(", "));
  return {
    element: h(
      "label",
      "field",
      h("span", "row", h("strong", "mono", name), about),
      control,
      schema.description && prose(schema.description, "muted small"),
    ),
    /** @returns {[string, unknown][]} */
    read() {
      if (control.value === "" && !sendsEmpty) return [];
      return [[name, choices ? choices[Number(control.value)] : parse(name, control.value, types)]];
    },
  };
}

/** @param {string} words */
export function checkbox(words) {
  const input = h("input", { type: "checkbox" });
  return { input, element: h("label", "row", input, words) };
}

/**
 * What is left empty is left out, unless it is a required text. What `send` throws is shown in the form.
 * @param {Schema} schema
 * @param {{ verb: string, extra?: Child, beside: Child, send: (values: object) => Promise<void> }} options
 */
export function schemaForm(schema, { verb, extra, beside, send }) {
  const properties = Object.entries(schema.properties ?? {});
  const fields = properties.map(([name, one]) => field(name, one, schema.required?.includes(name) ?? false));
  const [button, fault] = [h("button", "primary", verb), h("div", { hidden: true })];
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (button.disabled) return;
    [button.disabled, fault.hidden] = [true, true];
    fill(fault, null, () => null);
    try {
      await send(Object.fromEntries(fields.flatMap((one) => one.read())));
    } catch (error) {
      fault.hidden = false;
      complainIn(fault)(error);
    }
    button.disabled = false;
  };
  const form = h(
    "form",
    { class: "card", submit },
    fields.length > 0 ? fields.map((one) => one.element) : h("p", "muted", "It takes no inputs."),
    extra,
    fault,
    h("div", "row wrap", button, beside),
  );
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  return form;
}
