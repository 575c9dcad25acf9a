// Usage: PORT UPSTREAM KEY. Ends TLS, and passes on only the gRPC calls that bear the key.
const fs = require("node:fs");
const http2 = require("node:http2");

const [port, address, key] = process.argv.slice(1);
const upstream = http2.connect(address);
const server = http2.createSecureServer({ key: fs.readFileSync("key.pem"), cert: fs.readFileSync("cert.pem") });

server.on("stream", (down, headers) => {
  down.on("error", () => {});
  if (headers.authorization !== `Bearer ${key}`) {
    const refusal = { "content-type": "application/grpc", "grpc-status": "16", "grpc-message": "wrong key" };
    down.resume();
    return down.respond(refusal, { endStream: true });
  }
  const up = upstream.request({ ...headers, ":scheme": "http" });
  let trailers = {};
  up.on("error", () => down.destroy());
  up.on("trailers", (sent) => (trailers = sent));
  up.on("response", (response) => {
    if (down.destroyed) return;
    if ("grpc-status" in response) return down.respond(response, { endStream: true });
    down.respond(response, { waitForTrailers: true });
    down.on("wantTrailers", () => down.sendTrailers(trailers));
    up.pipe(down);
  });
  down.on("close", () => up.close(http2.constants.NGHTTP2_CANCEL));
  down.pipe(up);
});
server.listen(port, "127.0.0.1", () => console.log("listening"));
