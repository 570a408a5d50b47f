// The page of `specloom serve`: its views, the token, and the state of the connection.

import { follow, get, on, takeTokenFromAddress, useToken } from "./api.js";
import { fill, h } from "./dom.js";
import { fileView } from "./file.js";
import { byId, closeView, route, showProjectName, startFrame } from "./frame.js";
import { badge, empty } from "./parts.js";
import { readerViews } from "./reader.js";
import { runsView } from "./runs.js";
import { serverSource } from "./source.js";
import { startView } from "./start.js";
import { toolsView } from "./tools.js";

const views = readerViews(serverSource)
  .set("runs", { tab: "runs", make: runsView })
  .set("start", { tab: "runs", make: startView })
  .set("file", { tab: "", make: fileView })
  .set("tools", { tab: "tools", make: toolsView });

function askForToken() {
  if (document.querySelector("[name=token]")) return;
  closeView();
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

let wasOffline = false;
on("refused", undefined, askForToken);
on("offline", undefined, () => {
  wasOffline = true;
  fill(byId("link"), "offline", () => badge("error", "Offline"));
});
on("sync", undefined, async () => {
  fill(byId("link"), "live", () => badge("ok", "Live"));
  // The address holds the reader's place, so a view that failed meanwhile can simply be made again.
  if (wasOffline && document.querySelector("main [role=alert], [name=token]")) route();
  wasOffline = false;
  showProjectName((await get("/page/project")).name);
});
takeTokenFromAddress();
startFrame(views, () => (takeTokenFromAddress() ? location.reload() : route()));
follow();
