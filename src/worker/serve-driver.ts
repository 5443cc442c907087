import { writeSync } from "node:fs";
import { inspect } from "node:util";
import { Worker as Thread } from "node:worker_threads";
import { HibanaError } from "../core/errors.ts";
import { MB } from "../core/units.ts";
import { type FromProcess, OVER_MEMORY_NOTICE, type ToProcess, type WorkerSettings } from "../plan/process-messages.ts";
import { AnyStore } from "../storage/any-store.ts";
import { Worker } from "./worker.ts";

/** V8 limits the heap alone. Buffers are freed late, so only a process far past its share is a runaway. */
const RUNAWAY = { factor: 2, extraBytes: 256 * MB };

/** On a thread of its own, so that a worker stuck in a loop still dies with its driver, or of its size. */
const WATCH = `
  const { driverPid, mostBytes, self } = require("node:worker_threads").workerData;
  setInterval(() => {
    const isOver = process.memoryUsage.rss() > mostBytes;
    if (isOver) require("node:fs").writeSync(2, ${JSON.stringify(OVER_MEMORY_NOTICE)});
    if (isOver || process.ppid !== driverPid) process.kill(self, "SIGKILL");
  }, 100);
`;

/** Makes this process a local worker. */
export function serveDriver({ memoryBytes, folder, driverPid }: WorkerSettings): void {
  const diskBytes = Number.POSITIVE_INFINITY;
  const worker = new Worker({ store: new AnyStore(), memoryBytes, folder, diskBytes, isShared: false });
  // Its process group, which takes in the programs that its tasks start.
  const self = process.platform === "win32" ? process.pid : -process.pid;
  const send = (message: FromProcess): unknown => process.send?.(message);
  let current: { readonly id: number; readonly controller: AbortController } | undefined;

  async function receive(message: ToProcess): Promise<void> {
    if ("invoke" in message) {
      current = { id: message.invoke.id, controller: new AbortController() };
      send(
        await worker.invoke(message.invoke, {
          signal: current.controller.signal,
          timeLeftMs: Number.POSITIVE_INFINITY,
        }),
      );
    } else if (current?.id === message.abort) {
      current.controller.abort(new HibanaError("CANCELLED", "The task was cancelled."));
    }
  }

  process.on("message", (message: ToProcess) => receive(message).catch(crash));
  process.on("disconnect", () => process.kill(self, "SIGKILL"));
  // On Windows, Ctrl-C reaches every process of the console. The driver decides what it means.
  process.on("SIGINT", () => {});
  const workerData = { driverPid, self, mostBytes: memoryBytes * RUNAWAY.factor + RUNAWAY.extraBytes };
  new Thread(WATCH, { eval: true, workerData, stdout: true, stderr: true }).unref();
  send("started");
}

function crash(error: unknown): never {
  writeSync(2, inspect(error));
  process.exit(1);
}
