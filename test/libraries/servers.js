// Just enough of each protocol for a client to connect and ask one thing.
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { json } from "node:stream/consumers";
import mysql from "mysql2";

async function answerHttp(request, response) {
  const isDynamoDb = "x-amz-target" in request.headers;
  response.end(isDynamoDb ? JSON.stringify({ Item: (await json(request)).Key }) : `${request.method} ${request.url}`);
}

function postgresMessage(type, body) {
  const head = Buffer.from(`${type}\0\0\0\0`);
  head.writeInt32BE(body.length + 4, 1);
  return Buffer.concat([head, Buffer.from(body, "latin1")]);
}

/** Answers a query with one row that holds the query's text. */
function servePostgres(socket) {
  const send = (...messages) =>
    socket.write(Buffer.concat([...messages, ["Z", "I"]].map(([type, body]) => postgresMessage(type, body))));
  socket.on("data", (bytes) => {
    if (bytes[0] === 0) send(["R", "\0\0\0\0"]);
    if (bytes.toString("latin1", 0, 1) !== "Q") return;
    const query = bytes.toString("latin1", 5, bytes.length - 1);
    const row = `\0\x01\0\0\0${String.fromCharCode(query.length)}${query}`;
    send(["T", `\0\x01query\0${"\0".repeat(18)}`], ["D", row], ["C", "SELECT 1\0"]);
  });
}

/** Answers as `servePostgres` does. */
function serveMysql(socket) {
  const connection = mysql.createConnection({ stream: socket, isServer: true });
  const names = { catalog: "def", schema: "", table: "", orgTable: "", name: "query", orgName: "" };
  const column = { ...names, characterSet: 33, columnLength: 255, columnType: 253, flags: 0, decimals: 0 };
  connection.on("error", () => socket.destroy());
  connection.serverHandshake({
    protocolVersion: 10,
    serverVersion: "8.0.0",
    connectionId: 1,
    statusFlags: 2,
    characterSet: 33,
    capabilityFlags: 0xf7df,
    authCallback(_credentials, accept) {
      accept(null);
      connection.sequenceId = 0;
    },
  });
  connection.on("query", (query) => {
    connection.writeTextResult([{ query }], [column]);
    connection.sequenceId = 0;
  });
}

const stored = new Map();

function serveRedis(socket) {
  socket.on("data", (bytes) => {
    for (const command of String(bytes)
      .split(/^\*\d+\r\n/m)
      .slice(1)) {
      const [name, key, value] = command.split("\r\n").filter((_, index) => index % 2 === 1);
      if (name === "set") stored.set(key, value);
      socket.write(`+${name === "get" ? stored.get(key) : "OK"}\r\n`);
    }
  });
}

/** `ports` holds the environment variables by which the cases find the servers. */
export async function startServers() {
  const servers = {
    HTTP_PORT: createHttpServer(answerHttp),
    POSTGRES_PORT: createServer(servePostgres),
    MYSQL_PORT: createServer(serveMysql),
    REDIS_PORT: createServer(serveRedis),
  };
  const ports = {};
  for (const [name, server] of Object.entries(servers)) {
    server.on("connection", (socket) => socket.on("error", () => socket.destroy()));
    await once(server.listen(0, "127.0.0.1"), "listening");
    ports[name] = String(server.address().port);
  }
  return { ports, close: () => Object.values(servers).map((server) => server.close()) };
}
