// Builds elements from the tree that the server makes of Markdown. Only these tags can come of it.

import { address, h } from "./dom.js";

/** @import { Child } from "./dom.js" */

const PLAIN_TAGS = new Set(["p", "blockquote", "ul", "li", "tr", "th", "td", "em", "strong", "s", "code", "br", "hr"]);

/**
 * @param {Block} node
 * @returns {string}
 */
export function textOf(node) {
  return typeof node === "string" ? node : (node.c ?? []).map(textOf).join("");
}

/**
 * A heading's anchor, as forges spell it.
 * @param {string} title
 */
export function slug(title) {
  return title.trim().toLowerCase().replaceAll(/[^\p{L}\p{N}\p{M}_ -]/gu, "").replaceAll(" ", "-");
}

/** @param {Block} node */
export function levelOf(node) {
  return typeof node !== "string" && /^h\d$/.test(node.t) ? Number(node.t[1]) : 0;
}

/**
 * @param {string} path
 * @param {Record<string, string | number | null | undefined>} [where] `at` is an anchor, and `line` a line.
 */
export function readingAddress(path, where = {}) {
  const given = new URLSearchParams(Object.entries(where).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
  return address("read", ...path.split("/")) + (given.size > 0 ? `?${given}` : "");
}

/**
 * @param {Block} node
 * @param {Reading} reading
 * @param {number} [shift] How much deeper than written the headings are.
 * @returns {Child}
 */
export function rendered(node, reading, shift = 0) {
  if (typeof node === "string") return node;
  const { t: tag, l: line, a: extra = {}, c = [] } = node;
  const [children, own] = [c.map((child) => rendered(child, reading, shift)), { "data-line": line }];
  if (PLAIN_TAGS.has(tag)) return h(/** @type {"p"} */ (tag), own, children);
  if (levelOf(node)) return h(/** @type {"h2"} */ (`h${Math.min(6, Math.max(2, levelOf(node) + shift))}`), { ...own, "data-at": slug(textOf(node)) }, children);
  switch (tag) {
    case "a": {
      const href = extra.url ?? (extra.file && reading.addressOf(extra.file[0], { at: extra.file[1] }));
      return href ? h("a", { href, rel: "noreferrer" }, textOf(node) ? children : href) : h("span", { title: extra.file?.[0] }, children);
    }
    case "ol":
      return h("ol", { ...own, start: extra.start }, children);
    case "pre":
      return h("pre", { ...own, class: "code", tabindex: 0 }, children);
    case "html":
      return h("p", { ...own, class: "as-written" }, children);
    case "table":
      return h("div", { ...own, class: "table", tabindex: 0 }, h("table", "", children[0], h("tbody", "", children.slice(1))));
    case "thead":
      return h("thead", "", h("tr", "", children));
    case "task":
      return h("span", { class: extra.checked ? "task done" : "task", role: "img", "aria-label": extra.checked ? "done" : "open" });
    default:
      return h("span", own, children);
  }
}

/**
 * A document without its title, which the page has above it.
 * @param {Block[]} blocks
 */
export function withoutTitle(blocks) {
  return blocks[0] && levelOf(blocks[0]) === 1 ? blocks.slice(1) : blocks;
}

/**
 * A page with an outline that stays in view.
 * @param {Reading} reading
 * @param {{ label: string, at: string, mark?: Child }[]} entries
 * @param {(Child | Child[])[]} content
 */
export function withOutline(reading, entries, ...content) {
  const isWide = matchMedia("(width >= 960px)").matches;
  const links = entries.map(({ label, at, mark }) => h("a", { href: readingAddress(reading.path, { at }), "data-key": `outline ${at}`, "data-for": at }, h("span", "", label), mark));
  const click = () => matchMedia("(width < 960px)").matches && outline.removeAttribute("open");
  /** @type {HTMLDetailsElement} */
  const outline = h("details", { class: "outline", open: isWide }, h("summary", "row", "On this page"), h("nav", { "aria-label": "Outline", click }, links));
  const article = h("article", "", ...content);
  const byAnchor = new Map(links.map((link) => [link.dataset.for, link]));
  const observer = new IntersectionObserver(
    (seen) => {
      const link = byAnchor.get(seen.find((one) => one.isIntersecting)?.target.getAttribute("data-at") ?? "");
      if (!link) return;
      outline.querySelector("[aria-current]")?.removeAttribute("aria-current");
      link.ariaCurrent = "location";
      if (outline.open) outline.scrollTop = link.offsetTop - outline.clientHeight / 2;
    },
    { rootMargin: "-15% 0px -80% 0px" },
  );
  for (const anchor of article.querySelectorAll("[data-at]")) if (byAnchor.has(anchor.getAttribute("data-at") ?? "")) observer.observe(anchor);
  return h("div", "reading", entries.length > 0 ? outline : h("div"), article);
}
