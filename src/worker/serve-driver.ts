import { writeSync } from "node:fs";
import { inspect } from "node:util";
import { setFlagsFromString } from "node:v8";
import { HibanaError } from "../core/errors.ts";
import type { FromProcess, ToProcess, WorkerSettings } from "../plan/process-messages.ts";
import { AnyStore } from "../storage/any-store.ts";
import { startWatchdog } from "./watchdog.ts";
import { Worker } from "./worker.ts";

/**
 * Node 20 optimizes a function after so little work that the code which hands batches along qualifies. Compiling
 * that takes each worker about a second, and gains nothing. Later releases do not have these flags.
 */
const OPTIMIZE_ONLY_HOT_CODE = "--interrupt-budget=1000000 --ticks-before-optimization=1";
/** The other processors run other workers, so threads that share a collection mostly wait for each other. */
const COLLECT_ALONE = "--no-parallel-scavenge";

/** Makes this process a local worker. */
export async function serveDriver(settings: WorkerSettings): Promise<void> {
  const { memoryBytes, folder } = settings;
  // A negative id names the process group, which takes in the programs that its tasks start.
  const self = process.platform === "win32" ? process.pid : -process.pid;
  // On Windows, Ctrl-C reaches every process of the console. The driver decides what it means.
  process.on("SIGINT", () => {});
  takeLocale();
  // A thread starts in half the time while no flag of V8's is set.
  const clock = await startWatchdog(settings, self);
  if (process.versions.node.startsWith("20.")) setFlagsFromString(OPTIMIZE_ONLY_HOT_CODE);
  setFlagsFromString(COLLECT_ALONE);
  const diskBytes = Number.POSITIVE_INFINITY;
  const worker = new Worker({ clock, store: new AnyStore(), memoryBytes, folder, diskBytes, isShared: false });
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
  send("started");
}

/** The driver names its locale in `LC_ALL`, for packages that run from their files. Programs that tasks start must not see it. */
function takeLocale(): void {
  if (!process.env.LC_ALL) return;
  // The default locale is fixed by its first use.
  new Intl.Collator();
  delete process.env.LC_ALL;
}

function crash(error: unknown): never {
  writeSync(2, inspect(error));
  process.exit(1);
}
