// The views for reading. They take their data from a source, which is the server or a static site.

import { changePage } from "./change.js";
import { decisionList, documentPage } from "./decisions.js";
import { address, fill, h, refresher } from "./dom.js";
import { markTab } from "./frame.js";
import { changeList, searchResults, specList } from "./lists.js";
import { readingAddress } from "./markdown.js";
import { complainIn, prose } from "./parts.js";
import { anchorNamed, currentScroll, parameters, savedScroll, scroller, scrollToward } from "./place.js";
import { specPage } from "./spec.js";

/** @import { Child } from "./dom.js" */
/** @import { Views } from "./frame.js" */
/** @typedef {(parts: string[], index: Index) => Promise<{ state: unknown, tab?: string, build: () => Child | Child[] }>} Load */

/** Room above what a link leads to. */
const HEADROOM = 56;

/**
 * A view that is drawn again whenever the files change, and then keeps the reader's place.
 * @param {Source} source
 * @param {string} className
 * @param {Load} load
 * @returns {(signal: AbortSignal) => View}
 */
function followingView(source, className, load) {
  return (signal) => {
    const element = h("div", className, h("p", "empty", "Reading the project…"));
    /** @type {string[]} */
    let wanted = [];
    let isNewAddress = true;
    const refresh = refresher(async () => {
      const [parts, index] = [wanted, await source.index()];
      const { state, tab, build } = await load(parts, index);
      if (signal.aborted || parts !== wanted) return;
      if (tab) markTab(tab);
      const before = isNewAddress ? null : currentScroll();
      const problems = () => index.problems.map((why) => h("div", "notice state warning", prose(why)));
      fill(element, [state, index.problems], () => [...problems(), build()].flat());
      scrollToward(before ?? savedScroll() ?? scrollForAddress(parts.join("/")));
      if (document.activeElement === document.body) scroller().focus({ preventScroll: true });
      isNewAddress = false;
    }, complainIn(element));
    source.onChange(signal, refresh);
    return {
      element,
      show(parts) {
        [wanted, isNewAddress] = [parts, true];
        refresh();
      },
    };
  };
}

/**
 * Finds the anchor, the line or the file that the address names, and marks it.
 * @param {string} path
 */
function scrollForAddress(path) {
  const [at, line] = [parameters().get("at"), Number(parameters().get("line"))];
  const file = document.querySelector(`[data-path="${CSS.escape(path)}"]`);
  const onLine = line > 0 && [...(file?.querySelectorAll("[data-line]") ?? [])].findLast((one) => Number(one.getAttribute("data-line")) <= line);
  const isOneOfSeveral = document.querySelectorAll("[data-path]").length > 1;
  const target = (at && (file?.querySelector(`[data-at="${CSS.escape(at)}"]`) ?? anchorNamed(at))) || onLine || (isOneOfSeveral && file);
  document.querySelector(".target")?.classList.remove("target");
  if (!(target instanceof HTMLElement)) return { near: null, y: 0 };
  target.classList.add("target");
  target.dataset.at ??= `${path}:${target.dataset.line}`;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
  const { near, y } = currentScroll();
  return { near, y: y - HEADROOM };
}

/**
 * The file or the change's folder whose page shows `path`.
 * @param {string} path
 * @param {Index} index
 */
function pageHolding(path, { specs, changes, decisions }) {
  if (decisions.some((one) => one.path === path)) return path;
  const change = changes.find((one) => one.path === path || (path.startsWith(`${one.path}/`) && path.endsWith(".md")));
  // An address from before a change was archived still leads to it.
  const [, folder, id] = /^(.*\/changes)\/([^/]+)$/.exec(path) ?? [];
  const archived = changes.find((one) => one.id === id && one.path.startsWith(`${folder}/archive/`));
  return change?.path ?? archived?.path ?? specs.find((one) => one.path === `${path}/spec.md`)?.path ?? path;
}

/**
 * @param {Source} source
 * @returns {Views}
 */
export function readerViews(source) {
  const list = (/** @type {(index: Index) => Child[]} */ build) => followingView(source, "page", async (_, index) => ({ state: index, build: () => build(index) }));

  /** @type {Load} */
  async function read(parts, index) {
    const asked = parts.join("/");
    const path = pageHolding(asked, index);
    const page = await source.page(path);
    /** @type {Reading["addressOf"]} */
    const addressOf = (file, where) => {
      const holder = pageHolding(file, index);
      const isListed = [index.specs, index.changes, index.decisions].some((all) => all.some((one) => one.path === holder));
      if (isListed || source.isDocument(holder)) return readingAddress(file, where);
      return source.hasFiles ? address("file", file, where.line ?? /^L(\d+)/.exec(where.at ?? "")?.[1] ?? "") : null;
    };
    const reading = { source, index, path, asked, addressOf };
    const build = () => (page.kind === "spec" ? specPage(page, reading) : page.kind === "change" ? changePage(page, reading) : documentPage(page, reading));
    return { state: [asked, page], tab: `${page.kind}s`, build };
  }

  /** @type {Load} */
  async function search(_, index) {
    const query = parameters().get("q")?.trim() ?? "";
    const found = query ? await source.search(query) : { hits: [], words: [] };
    return { state: [query, found], build: () => searchResults(query, found, index) };
  }

  return new Map([
    ["specs", { tab: "specs", make: list(specList) }],
    ["changes", { tab: "changes", make: list(changeList) }],
    ["decisions", { tab: "decisions", make: list(decisionList) }],
    ["read", { tab: "", make: followingView(source, "page wide", read) }],
    ["search", { tab: "", make: followingView(source, "page narrow", search) }],
  ]);
}
