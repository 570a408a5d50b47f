// Servers and tools, beside a tool's form or the captures.

import { get, on, post } from "./api.js";
import { callForm } from "./call.js";
import { capturesPage } from "./captures.js";
import { address, choice, fill, h, refresher, withArrowKeys } from "./dom.js";
import { complainIn, dot, problem, prose, searchBox } from "./parts.js";

/**
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function toolsView(signal) {
  const [top, pane] = [h("section", { class: "list", "aria-label": "Servers" }), h("div", { class: "pane", tabindex: 0 })];
  const list = h("nav", { class: "list", "aria-label": "Tools" });
  const search = searchBox("Search tools", draw);
  /** @type {{ servers: Server[], tools: Tool[] } | null} */
  let known = null;
  let wanted = "";

  const refresh = refresher(async () => {
    const [{ servers }, { tools }] = await Promise.all([get("mcp/servers"), get("mcp/tools")]);
    known = { servers, tools };
    draw();
  }, complainIn(list));

  /** @param {Server} server */
  function serverRow({ name, status, error }) {
    const action = status === "connected" || status === "connecting" ? "disconnect" : "connect";
    // A failure to connect is the server's status, which the refresh shows.
    const click = () => post(`mcp/servers/${encodeURIComponent(name)}/${action}`).then(refresh, refresh);
    const words = action === "connect" ? "Connect" : "Disconnect";
    const button = h("button", { class: "push", click, "data-key": name, "aria-label": `${words} ${name}` }, words);
    return h("div", "server stack tight", h("div", "row", dot(status), h("h3", "clip", name), button), error && h("div", "small", problem(error)));
  }

  function draw() {
    if (!known) return;
    const { servers, tools } = known;
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    fill(top, [servers, wanted], () => [
      choice("choice", "#/tools", !wanted, h("h3", "", "Captures")),
      h("div", "group", "MCP servers"),
      ...servers.map(serverRow),
      servers.length === 0 && prose("None yet. Add one under `servers` in `specloom.yaml`.", "choice muted small"),
    ]);
    const found = tools.filter((tool) => words.every((word) => `${tool.name} ${tool.description}`.toLowerCase().includes(word)));
    const groups = Map.groupBy(found, (tool) => tool.name.split(".", 1).join());
    const isExternal = (/** @type {string} */ name) => Number(servers.some((server) => server.name === name));
    fill(list, [found, wanted], () => [
      ...[...groups]
        .toSorted(([a], [b]) => isExternal(b) - isExternal(a))
        .flatMap(([server, own]) => [h("div", "group", server), own.map((tool) => toolRow(tool, tool.name === wanted))].flat()),
      found.length === 0 && h("p", "empty", "No tool matches. A server's tools are listed once it is connected."),
    ]);
  }

  on("server", signal, refresh);
  on("sync", signal, refresh);
  refresh();
  return {
    element: h("div", "split", withArrowKeys(h("aside", "side", h("div", "head", search), top, list)), pane),
    show([name = ""]) {
      wanted = name;
      fill(pane, name, () => (name ? callForm(name) : capturesPage()));
      draw();
    },
  };
}

/**
 * @param {Tool} tool
 * @param {boolean} isCurrent
 */
function toolRow({ name, description }, isCurrent) {
  return choice("choice", address("tools", name), isCurrent, h("h3", "clip", name), h("div", "muted small clip", description));
}
