// The entry point of a local worker process.
import { writeSync } from "node:fs";
import { inspect } from "node:util";
import { Worker as Thread } from "node:worker_threads";
import { HibanaError } from "../core/errors.ts";
import type { ProcessSettings, ToProcess } from "../plan/process-messages.ts";
import { AnyStore } from "../storage/any-store.ts";
import { Worker } from "./worker.ts";

/** On a thread of its own, so that a worker stuck in a loop still dies with its driver. */
const WATCH_DRIVER = `
  const driverPid = require("node:worker_threads").workerData;
  setInterval(() => process.ppid === driverPid || process.kill(process.pid, "SIGKILL"), 500);
`;

const { memoryBytes, folder, driverPid }: ProcessSettings = JSON.parse(process.argv[2]);
const worker = new Worker({ store: new AnyStore(), memoryBytes, folder, diskBytes: Number.POSITIVE_INFINITY });
let current: { readonly id: number; readonly controller: AbortController } | undefined;

async function receive(message: ToProcess): Promise<void> {
  if ("abort" in message) {
    if (current?.id === message.abort)
      current.controller.abort(new HibanaError("CANCELLED", "The task was cancelled."));
    return;
  }
  current = { id: message.invoke.id, controller: new AbortController() };
  const control = { signal: current.controller.signal, timeLeftMs: Number.POSITIVE_INFINITY };
  process.send?.(await worker.invoke(message.invoke, control));
}

process.on("message", (message: ToProcess) => receive(message).catch(crash));
process.on("disconnect", () => process.exit());
// Ctrl-C reaches the whole process group. The driver decides what it means.
process.on("SIGINT", () => {});
new Thread(WATCH_DRIVER, { eval: true, workerData: driverPid, stdout: true, stderr: true }).unref();

function crash(error: unknown): never {
  writeSync(2, inspect(error));
  process.exit(1);
}
