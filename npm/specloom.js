#!/usr/bin/env node
// Starts the program, which npm has installed from the optional package for this platform.

const { spawn } = require("node:child_process");
const { signals } = require("node:os").constants;

/** The status of a command that could not start. */
const INVALID = 2;

/** @param {string} message */
function fail(message) {
  console.error(`error: ${message}`);
  process.exitCode = INVALID;
}

/** @param {string} program */
function start(program) {
  const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
  // Ctrl-C reaches both processes from the terminal, and a second one would cut the clean-up short.
  process.on("SIGINT", () => process.stdin.isTTY || process.platform === "win32" || child.kill("SIGINT"));
  process.on("SIGTERM", () => child.kill("SIGTERM"));
  process.on("SIGHUP", () => child.kill("SIGTERM"));
  child.on("error", (error) => fail(`cannot run ${program}: ${error.message}`));
  child.on("exit", (code, signal) => (process.exitCode = signal ? 128 + signals[signal] : (code ?? INVALID)));
}

function main() {
  const platform = `specloom-${process.platform}-${process.arch}`;
  let program;
  try {
    program = require.resolve(`${platform}/specloom${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`the package ${platform} is not installed; install specloom again with its optional dependencies, or with cargo if this platform has no package`);
  }
  start(program);
}

main();
