// Starts `specloom lsp`, which does all the work.

const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

// Source files are included for their links to requirements, and for the rules of decisions.
const FILES = "**/*.{md,mdx,adoc,rst,yaml,yml,j2,rs,py,ts,mts,cts,tsx,js,mjs,cjs,jsx,go,java,kt,cs,swift}";

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
async function start() {
  await deactivate();
  const command = vscode.workspace.getConfiguration("specloom").get("path", "specloom");
  const documentSelector = [{ scheme: "file", pattern: FILES }];
  client = new LanguageClient("specloom", { command, args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    void vscode.window.showErrorMessage(`Cannot start "${command} lsp". Install specloom, or set specloom.path.`);
  }
}

/**
 * @param {vscode.ExtensionContext} context
 * @returns {Promise<void>}
 */
function activate(context) {
  context.subscriptions.push(
    vscode.commands.registerCommand("specloom.restart", start),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("specloom.path") && start()),
  );
  return start();
}

/** @returns {Promise<void>} */
async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

module.exports = { activate, deactivate };
