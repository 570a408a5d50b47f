// Talking to the server: requests, and the stream of events.

import { parseExactly } from "./format.js";

const TOKEN = "specloom-token";
const RETRY_MS = 1500;

/** Has an event for each of the server's, and `offline` and `refused` about the connection. */
const news = new EventTarget();

/** Moves the token from the address to storage, so that it is not bookmarked or shared. */
export function takeTokenFromAddress() {
  if (!location.hash.startsWith("#token=")) return false;
  localStorage.setItem(TOKEN, location.hash.slice("#token=".length));
  sessionStorage.removeItem(TOKEN);
  history.replaceState(null, "", "#/specs");
  return true;
}

/**
 * A token that the user chose outlives the server, so it is kept only for this tab.
 * @param {string} token
 */
export function useToken(token) {
  sessionStorage.setItem(TOKEN, token);
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function send(path, options) {
  const token = sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN) ?? "";
  const headers = { Authorization: `Bearer ${token.replaceAll(/[^!-~]/g, "")}` };
  const response = await fetch(path.startsWith("/") ? path : `/api/v1/${path}`, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer. Is `specloom serve` still running?");
  });
  if (response.status === 401) news.dispatchEvent(new Event("refused"));
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

/**
 * @param {string} path Below `/api/v1`, unless it starts with a slash.
 * @returns {Promise<any>}
 */
export async function get(path) {
  return parseExactly(await (await send(path)).text());
}

/**
 * @param {string} path
 * @param {object} body
 * @returns {Promise<any>}
 */
export async function post(path, body = {}) {
  return parseExactly(await (await send(path, { method: "POST", body: JSON.stringify(body) })).text());
}

/**
 * @param {string} name
 * @param {AbortSignal | undefined} signal
 * @param {(data: any) => void} hear
 */
export function on(name, signal, hear) {
  news.addEventListener(name, (event) => hear(event instanceof CustomEvent ? event.detail : null), { signal });
}

/** @param {number} milliseconds */
function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** `EventSource` cannot send a header, and a token in a URL would end up in logs. */
export async function follow() {
  for (;;) {
    try {
      const reader = (await send("events")).body?.pipeThrough(new TextDecoderStream()).getReader();
      let rest = "";
      for (let read = await reader?.read(); read?.value !== undefined; read = await reader?.read()) {
        const blocks = (rest + read.value).split("\n\n");
        rest = blocks.pop() ?? "";
        for (const block of blocks) {
          const [, name, data] = /^event: (.*)\ndata: (.*)$/s.exec(block) ?? [];
          if (name && data) news.dispatchEvent(new CustomEvent(name, { detail: JSON.parse(data) }));
        }
      }
    } catch {
      // However the stream ended, the answer is to try again.
    }
    news.dispatchEvent(new Event("offline"));
    await sleep(RETRY_MS);
  }
}
