// Numbers, times and JSON as words.

/** @param {number} value */
export function number(value) {
  return value.toLocaleString("en");
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number | null} milliseconds */
export function duration(milliseconds) {
  if (milliseconds === null) return "";
  if (milliseconds < 1000) return `${milliseconds} ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(1)} s`;
  return `${Math.floor(milliseconds / 60_000)} min ${Math.floor(milliseconds / 1000) % 60} s`;
}

/** @param {string} timestamp */
export function when(timestamp) {
  const time = new Date(timestamp);
  const isToday = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(undefined, { timeStyle: "short", dateStyle: isToday ? undefined : "medium" });
}

/** @param {(string | false | null | undefined)[]} parts */
export function joined(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/** @param {Spent} spent */
export function spending(spent) {
  return joined(
    spent.model_calls > 0 && `${number(spent.model_calls)} paid`,
    spent.reused > 0 && `${number(spent.reused)} reused`,
    spent.model_calls > 0 && count(spent.input_tokens + spent.output_tokens, "token"),
  );
}

/**
 * Parses JSON, and keeps the digits of an integer that a double cannot hold.
 * @param {string} text
 * @returns {any}
 */
export function parseExactly(text) {
  const raw = /** @type {((text: string) => unknown) | undefined} */ (Reflect.get(JSON, "rawJSON"));
  if (!raw || !/\d{16}/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: { source: string }) => unknown} */
  const revive = (_, value, context) => (context && Number.isInteger(value) && !Number.isSafeInteger(value) ? raw(context.source) : value);
  return JSON.parse(text, revive);
}

/**
 * Lays out a value, or a text that is a JSON object or list. Any other text stays as it is.
 * @param {unknown} value
 */
export function pretty(value) {
  if (typeof value !== "string") return JSON.stringify(value, null, 2);
  try {
    const parsed = parseExactly(value);
    // Otherwise a number or a key would not be shown as it was written.
    return typeof parsed === "object" && JSON.stringify(parsed) === value ? JSON.stringify(parsed, null, 2) : value;
  } catch {
    return value;
  }
}

/**
 * @param {string} text
 * @param {number} limit
 */
export function shortened(text, limit) {
  return text.length > limit ? `${text.slice(0, limit)}…` : text;
}
