// Stands between the conformance suite and `specloom serve`, and prints its own address. The suite
// sends no token and uses fixed names, so this adds the token, and maps them to workflows and a spec.
import { createServer, request } from "node:http";
import { createInterface } from "node:readline";

const [target, token] = process.argv.slice(2);
const [THEIR_URI, OUR_URI] = ["test://static-text", "specloom:///openspec/specs/holds/spec.md"];
const inwards = (text) => text.replace(/(^|"name":\s*")test_/, "$1workflow.test_").replace(THEIR_URI, OUR_URI);
const outwards = (text) => text.replaceAll('"workflow.test_', '"test_').replaceAll(OUR_URI, THEIR_URI);

const server = createServer(async (incoming, outgoing) => {
  const chunks = [];
  for await (const chunk of incoming) chunks.push(chunk);
  const body = inwards(Buffer.concat(chunks).toString());
  const headers = { ...incoming.headers, authorization: `Bearer ${token}`, "content-length": Buffer.byteLength(body) };
  delete headers["transfer-encoding"];
  if (headers["mcp-name"]) headers["mcp-name"] = inwards(headers["mcp-name"]);
  const forwarded = request(new URL(incoming.url, target), { method: incoming.method, headers }, (answer) => {
    delete answer.headers["content-length"];
    outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
    const lines = createInterface({ input: answer }).on("error", () => outgoing.destroy());
    lines.on("line", (line) => outgoing.write(`${outwards(line)}\n`)).on("close", () => outgoing.end());
  });
  forwarded.on("error", () => outgoing.destroy()).end(body);
  outgoing.on("close", () => forwarded.destroy());
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/mcp`));
