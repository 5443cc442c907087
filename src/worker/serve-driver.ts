import { writeSync } from "node:fs";
import { inspect } from "node:util";
import { Worker as Thread } from "node:worker_threads";
import { HibanaError } from "../core/errors.ts";
import { CLOCK_TICK_MS, LONGEST_TICK_MS } from "../core/running-clock.ts";
import { MB } from "../core/units.ts";
import {
  type FromProcess,
  HEARTBEAT_FD,
  OVER_MEMORY_NOTICE,
  type ToProcess,
  type WorkerSettings,
} from "../plan/process-messages.ts";
import { AnyStore } from "../storage/any-store.ts";
import { Worker } from "./worker.ts";

/** V8 limits the heap alone. Buffers are freed late, so only a process far past its share is a runaway. */
const RUNAWAY = { factor: 2, extraBytes: 256 * MB };

/**
 * The watchdog has a thread of its own, so that a worker stuck in a loop still dies with its driver, or of its size.
 * Only a pause of the whole process stops that thread, so it also keeps the time for which the process has run.
 */
const WATCHDOG = `
  const { driverPid, mostBytes, self, runningMs } = require("node:worker_threads").workerData;
  const { write, writeSync } = require("node:fs");
  let lastTickMs = performance.now();
  let isBeating = false;
  setInterval(() => {
    const isOver = process.memoryUsage.rss() > mostBytes;
    if (isOver) writeSync(2, ${JSON.stringify(OVER_MEMORY_NOTICE)});
    if (isOver || process.ppid !== driverPid) process.kill(self, "SIGKILL");

    const nowMs = performance.now();
    Atomics.add(runningMs, 0, BigInt(Math.round(Math.min(nowMs - lastTickMs, ${LONGEST_TICK_MS}))));
    lastTickMs = nowMs;
    // The pipe fills while the driver is paused, and a write then waits.
    if (!isBeating) write(${HEARTBEAT_FD}, ".", () => (isBeating = false));
    isBeating = true;
  }, ${CLOCK_TICK_MS});
`;

/** Makes this process a local worker. */
export function serveDriver({ memoryBytes, folder, driverPid }: WorkerSettings): void {
  const diskBytes = Number.POSITIVE_INFINITY;
  const runningMs = new BigInt64Array(new SharedArrayBuffer(BigInt64Array.BYTES_PER_ELEMENT));
  const clock = (): number => Number(Atomics.load(runningMs, 0));
  const worker = new Worker({ clock, store: new AnyStore(), memoryBytes, folder, diskBytes, isShared: false });
  // A negative id names the process group, which takes in the programs that its tasks start.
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
  const workerData = { driverPid, self, runningMs, mostBytes: memoryBytes * RUNAWAY.factor + RUNAWAY.extraBytes };
  new Thread(WATCHDOG, { eval: true, workerData, stdout: true, stderr: true }).unref();
  send("started");
}

function crash(error: unknown): never {
  writeSync(2, inspect(error));
  process.exit(1);
}
