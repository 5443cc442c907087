// The thread that a debugger and the local workers connect to. To the debugger, it looks like one Node process.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { parentPort, workerData } from "node:worker_threads";
import { type WebSocket, WebSocketServer } from "ws";
import { DebuggerConnection } from "./debugger-connection.ts";
import { READY, type ServerAddresses, type ServerSettings } from "./protocol.ts";
import { WorkerLink } from "./worker-link.ts";

const HOST = "127.0.0.1";

const settings: ServerSettings = workerData;
const [debuggerKey, workerKey] = [randomUUID(), randomUUID()];
const workers = new Set<WorkerLink>();
let connection: DebuggerConnection | undefined;
let hasStarted = false;

const sockets = new WebSocketServer({ noServer: true, maxPayload: 0 });
const server = createServer(describeTarget).listen(settings.port, HOST);
server.on("upgrade", (request, socket, head) => {
  if (request.url === `/${workerKey}`) sockets.handleUpgrade(request, socket, head, admitWorker);
  else if (request.url !== `/${debuggerKey}`) socket.end("HTTP/1.1 404 Not Found\r\n\r\n");
  else if (connection) socket.end("HTTP/1.1 409 Another debugger is attached\r\n\r\n");
  else sockets.handleUpgrade(request, socket, head, admitDebugger);
  socket.on("error", () => {});
});
await once(server, "listening");
const address = `${HOST}:${(server.address() as AddressInfo).port}`;
const addresses: ServerAddresses = {
  forDebugger: `ws://${address}/${debuggerKey}`,
  forWorkers: `ws://${address}/${workerKey}`,
};
parentPort?.postMessage(addresses);

function admitDebugger(socket: WebSocket): void {
  const start = (): void => {
    hasStarted = true;
    parentPort?.postMessage("start");
  };
  const attached = new DebuggerConnection(socket, {
    stopAtStartOf: settings.stopsAtStart && !hasStarted ? settings.programUrl : undefined,
    onReady: start,
  });
  connection = attached;
  for (const worker of workers) attached.include(worker);
  socket.on("error", () => {});
  socket.on("close", () => {
    attached.close();
    connection = undefined;
  });
}

async function admitWorker(socket: WebSocket): Promise<void> {
  const worker = new WorkerLink(socket);
  workers.add(worker);
  socket.on("close", () => workers.delete(worker));
  await connection?.include(worker);
  await worker.tell(READY);
}

/** Answers as Node does, so that editors and chrome://inspect find the program. */
function describeTarget({ url = "", headers }: IncomingMessage, response: ServerResponse): void {
  const target = {
    id: debuggerKey,
    type: "node",
    description: "node.js instance",
    title: fileURLToPath(settings.programUrl),
    url: settings.programUrl,
    webSocketDebuggerUrl: addresses.forDebugger,
    devtoolsFrontendUrl: `devtools://devtools/bundled/js_app.html?experiments=true&v8only=true&ws=${address}/${debuggerKey}`,
  };
  const pages = new Map<string, object>([
    ["/json", [target]],
    ["/json/list", [target]],
    ["/json/version", { Browser: `node.js/${process.version}`, "Protocol-Version": "1.1" }],
  ]);
  // A web page can reach this port under a name of its own, and must not learn the key.
  const isLocal = /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(headers.host ?? "");
  const page = isLocal ? pages.get(url.split("?")[0]) : undefined;
  response.statusCode = page ? 200 : 404;
  response.setHeader("Content-Type", "application/json; charset=UTF-8").end(JSON.stringify(page));
}
