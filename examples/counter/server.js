// Serves the counter on localhost.
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";

const FILES = new Map([
  ["/", ["index.html", "text/html"]],
  ["/counter.js", ["counter.js", "text/javascript"]],
]);
const port = Number(process.env.PORT ?? 3000);

createServer(async (request, response) => {
  const [name, type] = FILES.get(request.url) ?? [];
  if (!name) return response.writeHead(404).end("Not found");
  const body = await readFile(new URL(`public/${name}`, import.meta.url));
  return response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).end(body);
}).listen(port, "127.0.0.1", () => console.log(`Counting at http://localhost:${port}`));
