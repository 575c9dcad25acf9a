// Loaded before the public server, to keep it on loopback at a free port, and to demand a token.
const { Server } = require("http");
const { listen, emit } = Server.prototype;

Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => require("fs").writeFileSync(process.env.PORT_FILE, `${this.address().port}\n`));
};
Server.prototype.emit = function (event, request, response) {
  if (event === "request" && request.headers.authorization !== `Bearer ${process.env.WANTED}`) {
    return response.writeHead(401).end("wrong token");
  }
  return emit.apply(this, arguments);
};
