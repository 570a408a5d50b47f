// One step: its items, and the transcript of the one that is chosen.

import { get } from "./api.js";
import { address, choice, fill, h, refresher, withArrowKeys } from "./dom.js";
import { count, duration, joined, number, spending } from "./format.js";
import { badge, complainIn, dot, problem, prose, searchBox } from "./parts.js";
import { entry } from "./transcript.js";

const PAGE = 100;

/**
 * @param {Step | Item} one
 * @param {boolean} isLive Whether its run is under way.
 */
export function stateOf(one, isLive) {
  return isLive && one.awaits_approval ? "waiting" : one.status;
}

/**
 * What a step or an item is doing, or why it has no transcript.
 * @param {string} state
 * @param {string | null} tool
 * @param {boolean} isEmpty
 */
function activity(state, tool, isEmpty) {
  const working = tool ? `\`${tool}\` is running. Its result is shown when it ends.` : "The model is at work.";
  const words = { waiting: "It waits for approval.", running: working, pending: "It has not begun.", skipped: isEmpty && "It was not run.", interrupted: isEmpty && "It was stopped before it ended." }[state];
  return words ?? (isEmpty && "It has made no call and asked no model.");
}

/**
 * @param {number} run
 * @param {string} id
 * @param {boolean} isPreview
 */
export function stepView(run, id, isPreview) {
  const route = `runs/${run}/steps/${encodeURIComponent(id)}`;
  const [head, fault, transcript] = [h("header", "stack tight"), h("div"), h("div", "stack")];
  const doing = h("div");
  const scrolled = h("div", { class: "transcript stack", tabindex: 0 }, transcript, doing);
  let isRunLive = false;
  const list = h("nav", { class: "list", "aria-label": "Items" });
  const search = searchBox("Filter items", drawItems);
  const side = withArrowKeys(h("div", { class: "items", hidden: true }, h("div", "head", search), list));
  /** @type {Item[]} */
  let items = [];
  /** @type {string | undefined} */
  let wanted;
  /** @type {number | undefined} */
  let chosen;
  let [limit, appended] = [PAGE, 0];
  // Whether the transcript shows the step's error already.
  let isDetailTold = false;

  /** @param {Step} step */
  function drawHead(step) {
    fill(head, [step, isDetailTold, isRunLive], () => heading(isDetailTold ? { ...step, detail: null } : step, isRunLive));
  }

  const refresh = refresher(async () => {
    /** @type {Step & { items: Item[], transcript: Entry[] }} */
    const step = await get(route);
    items = step.items;
    isDetailTold = step.transcript.some((one) => one.kind === "call" && one.result === step.detail);
    drawHead(step);
    const first = items.find((one) => one.status === "failed" && !one.tolerated) ?? items.find((one) => ["failed", "interrupted"].includes(one.status)) ?? items.find((one) => one.model_calls > 0) ?? items[0];
    // What is being read stays, whatever becomes of the other items.
    chosen = (items.find((one) => String(one.index) === wanted) ?? items.find((one) => one.index === chosen) ?? first)?.index;
    const item = items.find((one) => one.index === chosen);
    drawItems();
    /** @type {Entry[]} */
    const entries = item ? (await get(`${route}?item=${item.index}`)).transcript : step.transcript;
    fill(fault, null, () => null);
    drawTranscript(entries, item, item ? step.transcript : []);
    const words = activity(stateOf(item ?? step, isRunLive), step.tool, entries.length === 0);
    fill(doing, words, () => words && prose(words, "muted"));
  }, complainIn(fault));

  function drawItems() {
    const words = search.value.trim().toLowerCase();
    const found = items.filter((item) => `${item.label} ${item.status} ${spending(item)}`.toLowerCase().includes(words));
    const showMore = () => {
      limit += PAGE;
      drawItems();
    };
    const shared = sharedFolder(items);
    side.hidden = items.length === 0;
    fill(list, [found.slice(0, limit), found.length, chosen, shared, isRunLive], () => [
      ...found.slice(0, limit).map((item) => row({ ...item, status: stateOf(item, isRunLive) }, address("runs", run, id, item.index), item.index === chosen, shared)),
      found.length === 0 && h("p", "empty", "No item matches. Try a name, or “failed”, “paid” or “reused”."),
      found.length > limit &&
        h("button", { class: "more", "data-key": "more", click: showMore }, `Show more (${number(found.length - limit)} left)`),
    ]);
  }

  /**
   * Entries are only ever added, so that what the reader has unfolded stays so.
   * @param {Entry[]} entries
   * @param {Item | undefined} item
   * @param {Entry[]} notes The step's own, beside its items'.
   */
  function drawTranscript(entries, item, notes) {
    const within = item ? `${id}[${item.label}]` : id;
    fill(transcript, [item?.index, item?.detail, entries.length > 0, notes.length], () => {
      [appended, scrolled.scrollTop] = [0, 0];
      return [
        ...notes.map((note) => entry(note, id, false, isPreview)),
        item?.detail && problem(item.detail),
      ];
    });
    for (const one of entries.slice(appended)) transcript.append(entry(one, within, entries.length < 3, isPreview));
    appended = entries.length;
  }

  let seen = "";
  return {
    element: h("section", { class: "card step", "aria-label": `Step ${id}` }, head, fault, h("div", "body", side, scrolled)),
    /**
     * @param {Step} step
     * @param {string | undefined} item
     * @param {boolean} isLive
     */
    show(step, item, isLive) {
      [wanted, isRunLive] = [item, isLive];
      drawHead(step);
      const state = JSON.stringify([step, item, isLive]);
      if (state !== seen || step.status === "running") refresh();
      seen = state;
    },
  };
}

/**
 * The folder that all labels start with, which tells none from another.
 * @param {Item[]} items
 */
function sharedFolder(items) {
  let folder = items.length > 1 ? (items[0]?.label ?? "") : "";
  do folder = folder.slice(0, folder.slice(0, -1).lastIndexOf("/") + 1);
  while (!items.every((item) => item.label.startsWith(folder)));
  return folder;
}

/**
 * @param {Step} step
 * @param {boolean} isLive
 */
function heading(step, isLive) {
  const state = stateOf(step, isLive);
  const totals = joined(step.marks && `with ${step.marks.join(", ")}`, step.item_count !== null && count(step.item_count, "item"), spending(step), duration(step.elapsed_ms));
  return [
    h("div", "row wrap", h("h2", "", step.id), badge(state, state === "waiting" ? "waiting for approval" : state), step.tolerated && badge("skipped", "tolerated"), h("span", "muted", step.description), h("span", "push muted small", totals)),
    step.detail && (step.status === "failed" ? problem(step.detail) : prose(step.detail, "muted")),
  ];
}

/**
 * @param {Item} item
 * @param {string} href
 * @param {boolean} isCurrent
 * @param {string} shared
 */
function row(item, href, isCurrent, shared) {
  const cost = item.model_calls > 0 ? "paid" : item.reused > 0 ? "reused" : duration(item.elapsed_ms);
  const label = h("span", { class: "clip tail small", title: item.label }, h("bdi", "", item.label.slice(shared.length)));
  return choice("choice row", href, isCurrent, dot(item.status), label, h("span", "push muted small", cost));
}
