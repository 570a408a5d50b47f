// The frame: which view is shown, the token, the theme and the shortcuts.

import { follow, get, on, takeTokenFromAddress, useToken } from "./api.js";
import { fill, h } from "./dom.js";
import { fileView } from "./file.js";
import { badge, empty } from "./parts.js";
import { runsView } from "./runs.js";
import { specsView } from "./specs.js";
import { startView } from "./start.js";
import { toolsView } from "./tools.js";

/** @type {Map<string, { tab: string, make: (signal: AbortSignal) => View }>} */
const VIEWS = new Map([
  ["runs", { tab: "runs", make: runsView }],
  ["start", { tab: "runs", make: startView }],
  ["specs", { tab: "specs", make: specsView }],
  ["file", { tab: "specs", make: fileView }],
  ["tools", { tab: "tools", make: toolsView }],
]);
/** @type {Record<string, string | undefined>} */
const SHORTCUTS = { 1: "#/runs", 2: "#/specs", 3: "#/tools", n: "#/start" };
const THEME = "specloom-theme";

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {{ name: string, view: View, life: AbortController } | null} */
let current = null;

function parts() {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function route() {
  const [name = "", ...rest] = parts();
  const known = VIEWS.get(name);
  if (!known) return location.replace("#/runs");
  if (current?.name !== name) {
    current?.life.abort();
    const life = new AbortController();
    current = { name, life, view: known.make(life.signal) };
    byId("view").replaceChildren(current.view.element);
  }
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${known.tab}` ? "page" : null;
  }
  current.view.show(rest);
}

function askForToken() {
  if (document.querySelector("[name=token]")) return;
  current?.life.abort();
  current = null;
  const input = h("input", { name: "token", type: "password", required: true, "aria-label": "Token" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    useToken(input.value.trim());
    location.reload();
  };
  const advice = "Open the address that `specloom serve` printed, or enter the value of `SPECLOOM_TOKEN`.";
  const form = h("form", { class: "row", submit }, input, h("button", "primary", "Open"));
  byId("view").replaceChildren(empty("This page needs the server's token", advice, form));
  input.focus();
}

/** @param {KeyboardEvent} event */
function shortcut(event) {
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = /** @type {HTMLElement | undefined} */ ([...document.querySelectorAll("[type=search]")].at(-1));
  const target = SHORTCUTS[event.key];
  if (target) location.hash = target;
  else if (event.key === "/" && search) {
    event.preventDefault();
    search.focus();
  }
}

const root = document.documentElement;
root.dataset.theme = localStorage.getItem(THEME) ?? "";
byId("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  localStorage.setItem(THEME, root.dataset.theme);
});

on("refused", undefined, askForToken);
on("offline", undefined, () => fill(byId("link"), "offline", () => badge("error", "Offline")));
on("sync", undefined, async () => {
  fill(byId("link"), "live", () => badge("ok", "Live"));
  // Another tab may have been given the new token.
  if (!current) route();
  const { name } = await get("/page/project");
  byId("project").textContent = name;
  document.title = `${name} · specloom`;
});
addEventListener("keydown", shortcut);
addEventListener("hashchange", () => (takeTokenFromAddress() ? location.reload() : route()));
takeTokenFromAddress();
route();
follow();
