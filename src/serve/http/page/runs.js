// The list of runs, beside the one that is chosen.

import { get, on } from "./api.js";
import { address, choice, fill, h, refresher, withArrowKeys } from "./dom.js";
import { count, duration, joined, when } from "./format.js";
import { complainIn, dot, empty, searchBox } from "./parts.js";
import { remarksOn, runView } from "./run.js";

const PAGE = 50;
const MOST = 1000;

/**
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function runsView(signal) {
  const [list, pane] = [h("nav", { class: "list", "aria-label": "Runs" }), h("div", { class: "pane", tabindex: 0 })];
  /** @type {HTMLInputElement} */
  const search = searchBox("Filter runs", () => refresh());
  const start = h("a", { class: "button primary", href: "#/start", "aria-keyshortcuts": "n" }, "New run");
  /** @type {Summary[] | null} */
  let runs = null;
  /** @type {string[]} */
  let wanted = [];
  /** @type {{ id: number, view: View, life: AbortController } | null} */
  let open = null;
  let [limit, words] = [PAGE, ""];

  const refresh = refresher(async () => {
    words = search.value.trim();
    runs = (await get(`runs?limit=${limit}&q=${encodeURIComponent(words)}`)).runs;
    draw();
  }, complainIn(list));

  function draw() {
    // With none chosen, the newest is shown, also when it is started elsewhere, unless one waits for an answer.
    const waiting = runs?.filter((run) => run.awaits_approval) ?? [];
    const id = Number(wanted[0]) || (waiting.find((run) => run.id === open?.id) ?? waiting.at(-1) ?? runs?.[0] ?? open)?.id;
    if (id && open?.id !== id) {
      open?.life.abort();
      const life = new AbortController();
      const view = runView(id, AbortSignal.any([signal, life.signal]));
      open = { id, view, life };
      fill(pane, id, () => view.element);
      pane.scrollTop = 0;
    }
    open?.view.show(wanted.slice(1));
    if (!runs) return;
    if (!id && !words) {
      const advice = "Start one here, or with `specloom run` in a terminal. It will appear as it runs.";
      const action = h("a", { class: "button primary", href: "#/start" }, "Start a run");
      fill(pane, null, () => empty("No runs yet", advice, action));
    }
    const found = runs;
    const hasMore = runs.length === limit && limit < MOST;
    fill(list, [found, id, hasMore, words], () => [
      ...found.map((run) => row(run, run.id === id)),
      words && found.length === 0 && h("p", "empty", "No run matches."),
      hasMore && h("button", { class: "more", "data-key": "more", click: showOlder }, "Show older"),
    ]);
  }

  function showOlder() {
    limit = Math.min(limit * 2, MOST);
    refresh();
  }

  on("run", signal, refresh);
  on("approval", signal, refresh);
  on("sync", signal, refresh);
  refresh();
  return {
    element: h("div", "split", withArrowKeys(h("aside", "side", h("div", "head", search, start), list)), pane),
    show(parts) {
      wanted = parts;
      draw();
    },
  };
}

/**
 * @param {Summary} run
 * @param {boolean} isCurrent
 */
function row(run, isCurrent) {
  const tokens = run.usage.input_tokens + run.usage.output_tokens;
  const gist = run.finding_count > 0 ? count(run.finding_count, "finding") : tokens > 0 && count(tokens, "token");
  const progress = run.awaits_approval ? "waiting for approval" : duration(run.elapsed_ms) || run.status;
  return choice(
    "choice",
    address("runs", run.id),
    isCurrent,
    h("div", "row", dot(run.status), h("h3", "clip", run.name), h("span", "push muted small", when(run.started_at))),
    h("div", "under muted small clip", joined(`#${run.id}`, progress, ...remarksOn(run), gist, run.preview && "preview")),
  );
}
