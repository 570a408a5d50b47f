// A form made from a JSON Schema.

import { fill, h } from "./dom.js";
import { parseExactly } from "./format.js";
import { complainIn, prose } from "./parts.js";
import { remembered } from "./place.js";
import { serverSource } from "./source.js";

/** @import { Child } from "./dom.js" */

/** @type {Record<string, string>} */
const TYPE_WORDS = { integer: "a whole number", number: "a number", boolean: "true or false", object: "an object, written as JSON", array: "a list" };
/** In a field of such a name, Enter starts a line and does not send the form. */
const LONG_TEXT = /content|text|body|input|prompt|idea|replacement|message|description/;

/**
 * @param {Schema} schema
 * @returns {string[]}
 */
function typesOf(schema) {
  const nested = (schema.anyOf ?? schema.oneOf ?? []).flatMap(typesOf);
  return [...new Set([schema.type ?? [], nested].flat())].filter((type) => type !== "null");
}

/**
 * The types that the items of a list may have.
 * @param {Schema} schema
 * @returns {string[]}
 */
function itemTypesOf(schema) {
  return [...(schema.items ? typesOf(schema.items) : []), ...(schema.anyOf ?? schema.oneOf ?? []).flatMap(itemTypesOf)];
}

/**
 * The value that `text` is as JSON, if that is of one of `types`.
 * @param {string} text
 * @param {string[]} types
 */
function typedAs(text, types) {
  try {
    const value = parseExactly(text);
    const start = text.trim().charAt(0);
    const own = { "[": ["array"], "{": ["object"], '"': ["string"], t: ["boolean"], f: ["boolean"], n: ["null"] }[start] ?? ["number", /^\s*-?\d+\s*$/.test(text) && "integer"];
    return types.length === 0 || types.some((type) => own.includes(type)) ? [value] : [];
  } catch {
    return [];
  }
}

/**
 * Text stays text wherever text is allowed, unless it is a list or an object and those are too.
 * @param {string} name
 * @param {string} text
 * @param {Schema} schema
 * @returns {unknown}
 */
function parse(name, text, schema) {
  const types = typesOf(schema);
  const takesText = types.includes("string");
  if (takesText && types.length === 1) return text;
  const asJson = takesText ? types.filter((type) => type === "array" || type === "object") : types;
  const typed = takesText && asJson.length === 0 ? [] : typedAs(text, asJson);
  if (typed.length > 0) return typed[0];
  const lines = text.split("\n").map((line) => line.trim()).filter(Boolean);
  if (types.includes("array") && !(takesText && lines.length < 2)) {
    const items = itemTypesOf(schema);
    return lines.map((line, at) => (items.length === 0 ? line : parse(`${name}\`, line \`${at + 1}`, line, { type: items })));
  }
  if (types.length === 0 || takesText) return text;
  throw new Error(`\`${name}\` must be ${types.map((type) => TYPE_WORDS[type] ?? type).join(" or ")}`);
}

/**
 * The names that the project has for an input called `change` or `spec`.
 * @param {string} name
 */
function suggestions(name) {
  if (name !== "change" && name !== "spec") return null;
  const list = h("datalist", { id: `known-${name}` });
  const add = (/** @type {Index} */ { changes, specs }) => list.append(...(name === "spec" ? specs : changes.filter((one) => one.standing)).map(({ id }) => h("option", { value: id })));
  // Without the list, a name can still be typed.
  serverSource.index().then(add, () => {});
  return list;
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
  const known = types.join() === "string" && !choices ? suggestions(name) : null;
  const sendsEmpty = required && !choices && !known && types.includes("string") && !schema.minLength;
  const common = { name, required: required && !sendsEmpty, placeholder, "aria-label": name, spellcheck: "false" };
  const unset = h("option", { value: "" }, placeholder ? `default (${placeholder})` : "not set");
  const takesLines = types.length === 0 || types.some((type) => type === "array" || type === "object") || LONG_TEXT.test(name);
  const keydown = (/** @type {Event} */ event) => {
    if (takesLines || !(event instanceof KeyboardEvent) || event.key !== "Enter" || event.shiftKey || event.isComposing || control.value.includes("\n")) return;
    event.preventDefault();
    control.form?.requestSubmit();
  };
  /** @type {HTMLSelectElement | HTMLInputElement | HTMLTextAreaElement} */
  const control = choices
    ? h("select", common, unset, choices.map((one) => h("option", { value: JSON.stringify(one) }, spelled(one))))
    : known || ["integer", "number"].includes(types.join())
      ? h("input", { ...common, list: known?.id, autocomplete: "off" })
      : h("textarea", { ...common, rows: 1, keydown });
  const kind = types.map((type) => (type === "array" ? "list (one a line, or JSON)" : type)).join(" or ");
  const about = h("span", "muted small", [kind, required && "required"].filter(Boolean).join(", "));
  return {
    element: h(
      "label",
      "field",
      h("span", "row", h("strong", "mono", name), about),
      remembered(`.${name}`, control),
      known,
      schema.description && prose(schema.description, "muted small"),
    ),
    /** @returns {[string, unknown][]} */
    read() {
      control.ariaInvalid = "true";
      if (control.value === "" && common.required) throw new Error(`\`${name}\` is required`);
      const isLeftOut = control.value === "" && !sendsEmpty;
      const value = isLeftOut ? null : choices ? parseExactly(control.value) : parse(name, control.value, schema);
      control.ariaInvalid = null;
      return isLeftOut ? [] : [[name, value]];
    },
  };
}

/**
 * @param {string} name
 * @param {string} words
 */
export function checkbox(name, words) {
  const input = remembered(name, h("input", { type: "checkbox" }));
  return { input, element: h("label", "row", input, words) };
}

/**
 * What is left empty is left out, unless it is a required text. What `send` throws is shown in the form.
 * @param {Schema} schema
 * @param {{ verb: string, extra?: Child, beside: Child, clear?: () => void, send: (values: object) => Promise<void> }} options
 */
export function schemaForm(schema, { verb, extra, beside, clear, send }) {
  const properties = Object.entries(schema.properties ?? {});
  const fields = properties.map(([name, one]) => field(name, one, schema.required?.includes(name) ?? false));
  const [button, fault] = [h("button", "primary", verb), h("div", { hidden: true })];
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    if (button.disabled) return;
    [button.disabled, fault.hidden] = [true, true];
    fill(fault, null, () => null);
    clear?.();
    try {
      await send(Object.fromEntries(fields.flatMap((one) => one.read())));
    } catch (error) {
      fault.hidden = false;
      complainIn(fault)(error);
      /** @type {HTMLElement | null} */ (form.querySelector("[aria-invalid]"))?.focus();
    }
    button.disabled = false;
  };
  /** @type {HTMLFormElement} */
  const form = h(
    "form",
    { class: "card", novalidate: true, submit },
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
