// A file of the project, as plain text.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { problem, sourceLine } from "./parts.js";

/** @returns {View} */
export function fileView() {
  const [title, body] = [h("h2", "clip"), h("div")];
  const back = h("button", { click: () => history.back() }, "← Back");
  return {
    element: h("div", "page", h("header", "row", back, title), body),
    async show([path = "", marked]) {
      title.textContent = path;
      try {
        /** @type {string} */
        const text = await get(`/page/file?path=${encodeURIComponent(path)}`);
        const lines = text.replace(/\n$/, "").split("\n");
        const numbered = () => lines.map((line, at) => sourceLine(at + 1, line, at + 1 === Number(marked) ? "marked" : ""));
        fill(body, [text, marked], () => h("div", "card listing", numbered()));
        body.querySelector(".marked")?.scrollIntoView({ block: "center" });
      } catch (error) {
        fill(body, String(error), () => problem(error));
      }
    },
  };
}
