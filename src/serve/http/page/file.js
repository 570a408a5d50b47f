// A file of the project, as plain text.

import { get } from "./api.js";
import { fill, h, refresher } from "./dom.js";
import { readingAddress } from "./markdown.js";
import { complainIn, sourceLine } from "./parts.js";
import { savedScroll } from "./place.js";
import { serverSource } from "./source.js";

/**
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function fileView(signal) {
  const [head, body] = [h("header", "row"), h("div")];
  let [path, marked, isNewAddress] = ["", 0, true];
  const refresh = refresher(async () => {
    /** @type {string} */
    const text = await get(`/page/file?${new URLSearchParams({ path })}`);
    const lines = text.replace(/\n$/, "").split("\n");
    fill(body, [text, marked], () => h("div", "card listing", lines.map((line, at) => sourceLine(at + 1, line, at + 1 === marked ? "marked" : ""))));
    if (isNewAddress && !savedScroll()) body.querySelector(".marked")?.scrollIntoView({ block: "center" });
    isNewAddress = false;
  }, complainIn(body));
  serverSource.onChange(signal, refresh);
  return {
    element: h("div", "page", head, body),
    show([file = "", line]) {
      [path, marked, isNewAddress] = [file, Number(line), true];
      const formatted = serverSource.isDocument(path) && h("a", { class: "button push", href: readingAddress(path, { line }) }, "Read it formatted");
      fill(head, [path, line], () => [h("button", { click: () => history.back() }, "← Back"), h("h1", "clip file", path), formatted]);
      refresh();
    },
  };
}
