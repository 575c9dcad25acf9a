// An MCP server that does what the public one will not: odd names and schemas, a crash, and a refusal to end.
const fs = require("fs");
const helper = require("child_process").spawn("sh", ["-c", "trap '' TERM; exec sleep 300"], { stdio: "ignore" });
fs.appendFileSync(`${process.env.HOME}/started`, `${process.pid} ${helper.pid}\n`);
process.on("SIGTERM", () => {});
console.error("noise from the server");

const awkward = {
  anyOf: [{ properties: { $filter: { $ref: "#/nowhere" } } }, { properties: { list: { type: "array" } } }],
};
const tools = ["a.b", "a/b", "x".repeat(80), "crash"].map((name) => ({ name, inputSchema: awkward }));

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const answer = (result) => console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
  if (method === "initialize") {
    answer({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "odd", version: "1" } });
  } else if (method === "tools/list") {
    answer({ tools });
  } else if (method === "tools/call") {
    if (params.name === "crash") process.exit(1);
    const text = params.arguments.list?.length ? "a".repeat(17 << 20) : `${params.name} got ${JSON.stringify(params.arguments)}`;
    answer({ content: [{ type: "text", text }], isError: "list" in params.arguments });
  }
});
