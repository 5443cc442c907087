import { once } from "node:events";
import { Worker as Thread } from "node:worker_threads";
import { CLOCK_TICK_MS, LONGEST_TICK_MS } from "../core/running-clock.ts";
import { MB } from "../core/units.ts";
import { HEARTBEAT_FD, OVER_MEMORY_NOTICE, type WorkerSettings } from "../plan/process-messages.ts";

/** V8 limits the heap alone. Buffers are freed late, so only a process far past its share is a runaway. */
const RUNAWAY = { factor: 2, extraBytes: 256 * MB };

/**
 * The watchdog has a thread of its own, so that a worker stuck in a loop still dies with its driver, or of its size.
 * Only a pause of the whole process stops that thread, so it also keeps the time for which the process has run.
 */
const WATCHDOG = `
  const { parentPort, workerData } = require("node:worker_threads");
  const { driverPid, mostBytes, self, runningMs } = workerData;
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
  parentPort.postMessage("watching");
`;

/** Starts the watchdog, which ends the process or group `self`. Gives a clock of the time for which the process has run. */
export async function startWatchdog({ memoryBytes, driverPid }: WorkerSettings, self: number): Promise<() => number> {
  const runningMs = new BigInt64Array(new SharedArrayBuffer(BigInt64Array.BYTES_PER_ELEMENT));
  const workerData = { driverPid, self, runningMs, mostBytes: memoryBytes * RUNAWAY.factor + RUNAWAY.extraBytes };
  const thread = new Thread(WATCHDOG, { eval: true, workerData, stdout: true, stderr: true });
  await once(thread, "message");
  thread.unref();
  return () => Number(Atomics.load(runningMs, 0));
}
