// The server as the reader's source.

import { get, on, post } from "./api.js";
import { address } from "./dom.js";

/**
 * Answers by route. They hold until the server says that files have changed.
 * @type {Map<string, Promise<any>>}
 */
const answers = new Map();
const CHANGES = ["files", "sync"];

for (const event of CHANGES) on(event, undefined, () => answers.clear());

/** @param {string} route */
function kept(route) {
  const answer = answers.get(route) ?? get(route);
  answers.set(route, answer);
  answer.catch(() => answers.delete(route));
  return answer;
}

/**
 * Opens the run that a request starts.
 * @param {string} route
 * @param {object} [body]
 */
export async function openRun(route, body) {
  const { id } = await post(route, body);
  if (id === null) throw new Error("The run has started, but cannot be shown, as history is unusable. `specloom run` says why.");
  location.hash = address("runs", id);
}

/** @type {Source} */
export const serverSource = {
  hasFiles: true,
  isDocument: (path) => /\.(md|markdown|mdx)$/i.test(path),
  index: () => kept("/page/index"),
  page: (path) => kept(`/page/read?${new URLSearchParams({ path })}`),
  links: (path) => get(`/page/links?${new URLSearchParams({ path })}`),
  search: (q) => get(`/page/search?${new URLSearchParams({ q })}`),
  onChange: (signal, refresh) => CHANGES.forEach((event) => on(event, signal, refresh)),
  preview: (workflow, inputs, fix) => openRun("runs", { workflow, inputs, fix, dry_run: true, ask_to_resend: true }),
};
