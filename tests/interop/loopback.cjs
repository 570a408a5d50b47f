// The conformance suite's servers listen on every interface. Preloading this keeps them on loopback.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  if (typeof port !== "number" || typeof rest[0] === "string") return listen.call(this, port, ...rest);
  // A host makes `listen` look it up first, and the suite reads the address at once.
  if (typeof rest[0] === "function") this.once("listening", rest[0]);
  this._listen2("127.0.0.1", port, 4);
  return this;
};
