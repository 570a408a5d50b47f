// The entry of a static site. Its data are scripts, the only files that a page under `file://` can load.

import { h } from "./dom.js";
import { showProjectName, startFrame } from "./frame.js";
import { readerViews } from "./reader.js";
import { patternFor } from "./words.js";

/** @typedef {{ files: [string, number, [number, string, string][]][], families: [string, string[]][], passed_over: string[] }} Passages */

const MAX_HITS = 50;
/** BM25's usual constants, and the usual length of a passage in characters. */
const [K1, B, USUAL_LENGTH] = [1.2, 0.75, 700];

/** @type {{ name: string, index: Index, addresses: [string, string][] }} */
const contents = Reflect.get(globalThis, "specloomContents");
const dataAddresses = new Map(contents.addresses);
/** @type {Map<string, Promise<any>>} */
const loadedData = new Map();

// Each script calls this, and so hands its data to whoever added it.
Reflect.set(globalThis, "specloomLoaded", (/** @type {unknown} */ detail) => document.currentScript?.dispatchEvent(new CustomEvent("data", { detail })));

/** @param {string} key */
function loadData(key) {
  const load = () =>
    new Promise((resolve, reject) => {
      const src = dataAddresses.get(key);
      if (!src) throw new Error(`This site has no \`${key.replace(/^\w+:/, "")}\`.`);
      const error = () => {
        loadedData.delete(key);
        reject(new Error("A part of this site cannot be loaded. Reload the page, as the site may have been written anew."));
      };
      document.head.append(h("script", { src, error, data: (event) => resolve(/** @type {CustomEvent} */ (event).detail) }));
    });
  const loading = loadedData.get(key) ?? load();
  loadedData.set(key, loading);
  return loading;
}

/**
 * The spellings that count as `word`. One that no document has goes by the longest stem that it starts with.
 * @param {string} word
 * @param {Passages["families"]} families
 */
function spellingsOf(word, families) {
  const own = families.find(([, spellings]) => spellings.includes(word));
  const nearest = families.findLast(([stem]) => word.startsWith(stem) && stem.length >= Math.max(4, word.length - 3));
  return (own ?? nearest)?.[1] ?? [word];
}

/**
 * Ranks by BM25, with the weight that the server gives each kind of file.
 * @param {string} query
 * @returns {Promise<Found>}
 */
async function searchPassages(query) {
  /** @type {Passages} */
  const { files, families, passed_over: passedOver } = await loadData("passages");
  const typed = [...new Set(query.toLowerCase().match(/[\p{L}\p{N}\p{M}]+/gu))].filter((word) => !passedOver.includes(word));
  const terms = typed.map((word) => spellingsOf(word, families));
  const hits = files.flatMap(([path, weight, passages]) => passages.map(([line, title, text]) => ({ path, weight, line, title, text, score: 0 })));
  for (const spellings of terms) {
    // The plain pattern is much quicker, and rules out most passages.
    const [rough, exact] = [new RegExp(spellings.join("|"), "i"), patternFor(spellings)];
    const times = (/** @type {string} */ text) => (rough.test(text) ? (text.match(exact)?.length ?? 0) : 0);
    const counts = hits.map(({ title, text }) => times(title) + times(text));
    const rarity = Math.log((hits.length + 1) / (counts.filter(Boolean).length + 0.5));
    hits.forEach((hit, at) => {
      const found = counts[at] ?? 0;
      hit.score += (hit.weight * rarity * found * (K1 + 1)) / (found + K1 * (1 - B + (B * hit.text.length) / USUAL_LENGTH));
    });
  }
  return { hits: hits.filter(({ score }) => score > 0).toSorted((a, b) => b.score - a.score).slice(0, MAX_HITS), words: terms.flat() };
}

showProjectName(contents.name);
startFrame(
  readerViews({
    hasFiles: false,
    isDocument: (path) => dataAddresses.has(`page:${path}`),
    index: async () => contents.index,
    page: (path) => loadData(`page:${path}`),
    links: (path) => loadData(`links:${path}`),
    search: searchPassages,
    onChange() {},
  }),
);
