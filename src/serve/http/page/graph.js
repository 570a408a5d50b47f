// A run's steps as a graph, flowing from left to right.

import { address, choice, h } from "./dom.js";
import { count, duration, joined, number } from "./format.js";
import { dot, meter } from "./parts.js";
import { stateOf } from "./step.js";

const SVG = "http://www.w3.org/2000/svg";
const [WIDTH, HEIGHT, GAP_X, GAP_Y, MARGIN] = [200, 58, 52, 16, 22];

/**
 * Each step goes one column after the last that it needs, and as near to their rows as is free.
 * @param {Step[]} steps
 */
function layOut(steps) {
  /** @type {Map<string, { column: number, row: number }>} */
  const places = new Map();
  let waiting = steps;
  for (let column = 0; waiting.length > 0; column++) {
    const ready = waiting.filter((step) => step.needs.every((id) => places.has(id)));
    if (ready.length === 0) break;
    const wishes = ready.map((step) => {
      const rows = step.needs.map((id) => places.get(id)?.row ?? 0);
      return { id: step.id, row: Math.round((2 * rows.reduce((a, b) => a + b, 0)) / (rows.length || 1)) / 2 };
    });
    let free = 0;
    for (const { id, row } of wishes.toSorted((a, b) => a.row - b.row)) {
      places.set(id, { column, row: Math.max(row, free) });
      free = Math.max(row, free) + 1;
    }
    waiting = waiting.filter((step) => !places.has(step.id));
  }
  return places;
}

/**
 * Leaves out each edge that a longer way implies, as those only cross the picture.
 * @param {Step[]} steps
 * @param {string[]} order Each step after those that it needs.
 */
function nearestNeeds(steps, order) {
  const needs = new Map(steps.map((step) => [step.id, step.needs]));
  /** @type {Map<string, Set<string>>} */
  const ancestors = new Map();
  for (const id of order) {
    const own = needs.get(id) ?? [];
    const implied = new Set(own.flatMap((earlier) => [...(ancestors.get(earlier) ?? [])]));
    needs.set(id, own.filter((earlier) => !implied.has(earlier)));
    ancestors.set(id, new Set([...implied, ...own]));
  }
  return needs;
}

/**
 * @param {Run} run
 * @param {string | undefined} chosen
 */
export function graph(run, chosen) {
  const { steps } = run;
  const places = layOut(steps);
  const nearest = nearestNeeds(steps, [...places.keys()]);
  const corner = (/** @type {string} */ id) => {
    const { column, row } = places.get(id) ?? { column: 0, row: 0 };
    return { x: MARGIN + column * (WIDTH + GAP_X), y: MARGIN + row * (HEIGHT + GAP_Y) };
  };
  const edges = document.createElementNS(SVG, "svg");
  edges.ariaHidden = "true";
  const canvas = h("nav", { class: "canvas", "aria-label": "Steps" }, edges);
  let [right, bottom] = [0, 0];
  for (const step of steps) {
    const { x, y } = corner(step.id);
    for (const earlier of nearest.get(step.id) ?? []) {
      const path = document.createElementNS(SVG, "path");
      path.setAttribute("d", curve(corner(earlier), { x, y }));
      path.classList.toggle("near", chosen === step.id || chosen === earlier);
      edges.append(path);
    }
    const box = node(run, step, step.id === chosen);
    Object.assign(box.style, { left: `${x}px`, top: `${y}px`, width: `${WIDTH}px`, height: `${HEIGHT}px` });
    canvas.append(box);
    [right, bottom] = [Math.max(right, x), Math.max(bottom, y)];
  }
  Object.assign(canvas.style, { width: `${right + WIDTH + MARGIN}px`, height: `${bottom + HEIGHT + MARGIN}px` });
  return canvas;
}

/**
 * @param {{ x: number, y: number }} from
 * @param {{ x: number, y: number }} to
 */
function curve(from, to) {
  const [start, end] = [from.y + HEIGHT / 2, to.y + HEIGHT / 2];
  const bend = (/** @type {number} */ x, /** @type {number} */ a, /** @type {number} */ b) =>
    `C${x + GAP_X / 2} ${a} ${x + GAP_X / 2} ${b} ${x + GAP_X} ${b}`;
  const x = from.x + WIDTH;
  const head = "m-6 -4l5 4l-5 4";
  if (to.x - x <= GAP_X) return `M${x} ${start}${bend(x, start, end)}${head}`;
  // One that passes columns runs between two rows, so as not to seem to join the steps there.
  const lane = from.y + HEIGHT + GAP_Y / 2;
  return `M${x} ${start}${bend(x, start, lane)}H${to.x - GAP_X}${bend(to.x - GAP_X, lane, end)}${head}`;
}

/**
 * @param {Run} run
 * @param {Step} step
 * @param {boolean} isChosen
 */
function node(run, step, isChosen) {
  const { id, item_count: all, items_done: done } = step;
  // Where the baseline has let the run pass, the errors do not count.
  const errors = run.status === "ok" ? 0 : step.error_count;
  const status = step.status === "ok" && errors > 0 ? "findings" : stateOf(step, run.status === "running");
  const items = all !== null && (done === all ? count(all, "item") : `${number(done)} / ${number(all)}`);
  const box = choice(
    `node state ${status}`,
    isChosen ? address("runs", run.id) : address("runs", run.id, id),
    isChosen,
    h("div", "row", dot(status), h("h3", "clip", id), h("span", "push muted small", status === "skipped" ? "" : duration(step.elapsed_ms))),
    h("div", "muted small clip", joined(status === "waiting" && "needs approval", errors > 0 && count(errors, "error"), step.tolerated && "tolerated", step.tool ?? "model", items)),
    status === "running" && all !== null && meter(status, done / all),
  );
  box.title = joined(id, step.description, step.marks && `with ${step.marks.join(", ")}`, step.needs.length > 0 && `after ${step.needs.join(", ")}`);
  return box;
}
