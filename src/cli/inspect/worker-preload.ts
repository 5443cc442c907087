// Runs in a local worker before its own code, and lends its inspector to the driver's debugger server.
import { once } from "node:events";
import { Session } from "node:inspector";
import { isMainThread, parentPort, Worker as Thread, workerData } from "node:worker_threads";
import { WebSocket } from "ws";
import { type Command, READY, respond, targetOf } from "./protocol.ts";

if (isMainThread) await startLending();
else if (workerData?.debuggerServer) lendInspector(workerData.debuggerServer);

/** The lending has a thread of its own, because a breakpoint stops this one. */
async function startLending(): Promise<void> {
  const self = new URL(import.meta.url);
  // Programs that a task forks are not workers.
  process.execArgv = process.execArgv.filter((flag) => flag !== `--import=${self}`);
  const thread = new Thread(self, { execArgv: [], workerData: { debuggerServer: self.searchParams.get("server") } });
  await once(thread, "message");
  thread.unref();
}

function lendInspector(server: string): void {
  const socket = new WebSocket(server);
  const session = new Session();
  const send = (message: object): void => socket.send(JSON.stringify(message));
  session.connectToMainThread();
  session.on("inspectorNotification", send);
  socket.on("message", async (data) => {
    const command: Command = JSON.parse(String(data));
    send(await respond(targetOf(session), command));
    if (command.method === READY) parentPort?.postMessage("ready");
  });
}
