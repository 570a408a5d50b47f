// One entry of a transcript.

import { h } from "./dom.js";
import { duration, joined, number } from "./format.js";
import { badge, block, diff, dot, fold, problem, prose } from "./parts.js";

/** @type {Record<string, string>} */
const ROLES = { system: "System", user: "Prompt", tool: "Result sent" };

/**
 * @param {Entry} one
 * @param {string} within The path that the reader knows already.
 * @param {boolean} isAlone Whether there is so little else that it may start unfolded.
 * @param {boolean} isPreview
 */
export function entry(one, within, isAlone, isPreview) {
  const below = one.path.startsWith(`${within}/`) ? one.path.slice(within.length + 1) : "";
  const aside = (/** @type {(string | false | null)[]} */ ...parts) => h("span", "push muted small", joined(...parts));
  switch (one.kind) {
    case "request":
      return h(
        "div",
        "turn stack",
        h("div", "row", h("h3", "", `Turn ${one.turn}`), one.reused ? badge("reused") : badge("warning", "not reused"), aside(below, one.model)),
        one.why && prose(`Why: ${one.why}`, "small"),
        one.diff && diff(one.diff),
        one.messages
          .filter(({ role }) => role !== "tool")
          .map(({ role, text }) => fold([h("h3", "", ROLES[role]), h("span", "muted small clip", text.slice(0, 200))], () => block(text))),
      );
    case "reply": {
      const tokens = `${number(one.input_tokens)} in, ${number(one.output_tokens)} out`;
      const asks = one.tools.length > 0 && h("span", "muted small clip", `asks for ${one.tools.join(", ")}`);
      const head = h("div", "row", h("h3", "", "Model"), asks, aside(below, tokens, one.elapsed_ms > 0 && duration(one.elapsed_ms)));
      return h("div", "reply stack tight", head, one.text.trim() && block(one.text));
    }
    case "call": {
      const isOk = one.outcome === "ok";
      const summary = [
        h("strong", "mono", one.tool),
        !isOk && badge(one.outcome),
        h("span", "mono muted clip", one.arguments.slice(0, 200)),
        aside(below, `by ${one.caller}${one.agent ? ` as ${one.agent}` : ""}`, duration(one.elapsed_ms)),
      ];
      const label = (/** @type {string} */ words) => h("span", "muted small", words);
      const result = () => (isOk ? [label("Result"), block(one.result)] : problem(one.result));
      const given = () => one.arguments !== "{}" && [label("Arguments"), block(one.arguments)];
      return fold(summary, () => h("div", "stack tight", given(), result()), isAlone || !isOk);
    }
    case "write":
      return fold([h("h3", "", isPreview ? "Would write" : "Wrote"), h("span", "mono clip", one.file)], () => diff(one.diff), true);
    case "step":
      // Its calls have been shown, each with the step's name.
      if (one.status === "ok") return "";
      return h("div", "row", dot(one.status), h("h3", "", below), one.detail && prose(one.detail, "muted small"), aside(duration(one.elapsed_ms)));
    case "note":
      return h("div", "notice state warning", prose(one.text));
  }
}
