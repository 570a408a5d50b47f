// Calls one tool of `specloom mcp` through the official TypeScript client, and prints what happened.
// Its one argument is JSON: {packages, sdk, negotiation, words, tool, arguments, files, forms}.
import { createRequire } from "node:module";

const task = JSON.parse(process.argv[2]);
const require = createRequire(`${task.packages}/`);
const isV1 = task.sdk === 1;
const { Client } = require(isV1 ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StdioClientTransport } = require(
  isV1 ? "@modelcontextprotocol/sdk/client/stdio.js" : "@modelcontextprotocol/client/stdio",
);
const schemas = isV1 ? require("@modelcontextprotocol/sdk/types.js") : {};
const seen = { progress: 0, asked: [], questions: [] };

function batch(needs) {
  seen.asked.push(...needs.files);
  const isListed = (path) => needs.folders.some((folder) => path.startsWith(`${folder}/`));
  const listed = Object.keys(task.files).filter(isListed).map((path) => ({ path, version: 1 }));
  const sent = needs.files.map((path) =>
    path in task.files ? { path, version: 1, content: task.files[path] } : { path, absent: true },
  );
  return { folders: needs.folders, files: [...listed, ...sent] };
}

const capabilities = task.forms ? { elicitation: { form: {} }, sampling: {} } : {};
const client = new Client({ name: "interop", version: "1" }, { capabilities, versionNegotiation: task.negotiation });
if (task.forms) {
  client.setRequestHandler(schemas.ElicitRequestSchema ?? "elicitation/create", ({ params }) => {
    seen.questions.push(params.message);
    const needs = params._meta?.["specloom/needs"];
    return { action: "accept", content: needs ? { files: JSON.stringify(batch(needs)) } : { approve: true } };
  });
  client.setRequestHandler(schemas.CreateMessageRequestSchema ?? "sampling/createMessage", ({ params }) => ({
    role: "assistant",
    model: "capitals",
    content: { type: "text", text: params.messages[0].content.text.toUpperCase() },
  }));
}
await client.connect(new StdioClientTransport({ command: "specloom", args: task.words }));

// Listing them has the client check each result against its tool's output schema.
seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
const options = { onprogress: () => (seen.progress += 1) };
const call = (name, args) => client.callTool({ name, arguments: args }, ...(isV1 ? [undefined] : []), options);
let result = await call(task.tool, task.arguments);
for (let round = 0; round < 5 && result.structuredContent?.needs; round += 1) {
  await call("fs.cache_file", batch(result.structuredContent.needs));
  result = await call(task.tool, task.arguments);
}
if (client.getServerCapabilities().resources) {
  const [first] = (await client.listResources()).resources;
  seen.resource = (await client.readResource({ uri: first.uri })).contents[0].text;
}
console.log(JSON.stringify({ ...seen, result, version: client.getNegotiatedProtocolVersion?.() }));
await client.close();
