// The tool results that were kept, and a search of them.

import { get, refresher } from "./api.js";
import { fill, h } from "./dom.js";
import { when } from "./format.js";
import { block, complainIn, empty, fold, rows, searchBox } from "./parts.js";

const MOST = 100;
const UNFOLDED = 3;

export function capturesPage() {
  const list = h("section", { "aria-label": "Captures" });
  const refresh = refresher(async () => {
    const words = search.value.trim();
    /** @type {{ captures: Capture[] }} */
    const { captures } = await get(`mcp/captures?limit=${MOST}&q=${encodeURIComponent(words)}`);
    const none = words
      ? empty("No capture has those words", "A search matches whole words in a result, its arguments or its tool's name.")
      : empty("Nothing is captured yet", "Choose a tool, tick “Capture the result” and call it. The result is kept here, where it can be searched.");
    const row = (/** @type {Capture} */ one) =>
      fold(
        [h("strong", "mono", one.tool), h("span", "mono muted clip", one.arguments), h("span", "push muted small", when(one.captured_at))],
        () => block(one.text),
        captures.indexOf(one) < UNFOLDED,
      );
    fill(list, [captures.map((one) => one.id), !words], () => (captures.length > 0 ? rows(captures, row) : h("div", "card", none)));
  }, complainIn(list));
  /** @type {HTMLInputElement} */
  const search = searchBox("Search captures", refresh);
  refresh();
  return h("div", "page narrow", h("header", "columns", h("h1", "", "Captures"), search), list);
}
