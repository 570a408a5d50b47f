// The tool results that were kept, and a search of them.

import { get } from "./api.js";
import { fill, h, refresher } from "./dom.js";
import { when } from "./format.js";
import { block, complainIn, empty, fold, searchBox } from "./parts.js";

const PAGE = 50;
/** The most that one request, and so a ranked search, can give. */
const MOST = 1000;
const UNFOLDED = 3;

export function capturesPage() {
  const list = h("section", { "aria-label": "Captures" });
  let pages = 1;
  const showOlder = () => {
    pages += 1;
    refresh();
  };
  const refresh = refresher(async () => {
    const words = search.value.trim();
    /** @type {Capture[]} */
    const captures = [];
    if (words) captures.push(...(await get(`mcp/captures?limit=${Math.min(pages * PAGE, MOST)}&q=${encodeURIComponent(words)}`)).captures);
    for (let page = 0; !words && page < pages && captures.length === page * PAGE; page++) {
      captures.push(...(await get(`mcp/captures?limit=${PAGE}${page > 0 ? `&before=${captures.at(-1)?.id}` : ""}`)).captures);
    }
    const none = words
      ? empty("No capture has those words", "A search matches whole words in a result, its arguments or its tool's name.")
      : empty("Nothing is captured yet", "Choose a tool, tick “Capture the result” and call it. The result is kept here, where it can be searched.");
    const row = (/** @type {Capture} */ one) =>
      fold(
        [h("strong", "mono", one.tool), h("span", "mono muted clip", one.arguments.slice(0, 200)), h("span", "push muted small", when(one.captured_at))],
        () => h("div", "stack tight", h("span", "muted small", "Arguments"), block(one.arguments), h("span", "muted small", "Result"), block(one.text)),
        captures.indexOf(one) < UNFOLDED,
        `capture ${one.id}`,
      );
    const more = captures.length === pages * PAGE && h("button", { class: "more", "data-key": "more", click: showOlder }, "Show more");
    fill(list, [captures.map((one) => one.id), !words, pages], () => [h("div", "card rows", captures.length > 0 ? captures.map(row) : none), more]);
  }, complainIn(list));
  /** @type {HTMLInputElement} */
  const search = searchBox("Search captures", refresh);
  refresh();
  return h("div", "page narrow", h("header", "columns", h("h1", "", "Captures"), search), list);
}
