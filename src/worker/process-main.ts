// The entry point of the processes that a driver starts.

import { setTimeout as sleep } from "node:timers/promises";
import { LEASE_HEEDED_MS } from "../plan/lambda-messages.ts";
import type { SweeperSettings, WorkerSettings } from "../plan/process-messages.ts";
import { AnyStore } from "../storage/any-store.ts";
import { KeyLayout } from "../storage/key-layout.ts";
import { serveDriver } from "./serve-driver.ts";

const settings: WorkerSettings | SweeperSettings = JSON.parse(process.argv[2]);
if (settings.role === "worker") serveDriver(settings);
else sweepScratch(settings);

/** Ends a context's invocations, and removes what it stored. The lease goes last, so `hibana clean` can take over. */
async function sweepScratch({ workDir, contextId, lease }: SweeperSettings): Promise<void> {
  const store = new AnyStore();
  const keys = new KeyLayout(workDir, contextId);
  if (lease.aborted.length > 0) {
    await store.write(keys.lease, Buffer.from(JSON.stringify(lease)));
    await sleep(LEASE_HEEDED_MS);
  }
  await Promise.all(keys.folders.map((folder) => store.deleteFolder(folder)));
  // The reply about the lease shows whether the bucket keeps versions.
  await store.stat(keys.lease);
  await store.deleteOldVersions(keys.folders);
  await store.delete([keys.lease]);
  store.close();
}
