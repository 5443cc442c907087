import { setTimeout as sleep } from "node:timers/promises";
import { HibanaError, hasCode } from "../core/errors.ts";
import type { Lease } from "../plan/lambda-messages.ts";
import type { ObjectStore } from "../storage/object-store.ts";

/** Most tasks end before their first look, and a look costs under 1% of the time between two. */
const LOOK_EVERY_MS = 3000;

/** A signal that aborts once the driver has cancelled this invocation, or has stopped. `until` ends the watch. */
export function watchLease(store: ObjectStore, url: string, invocation: number, until: AbortSignal): AbortSignal {
  const cancelled = new AbortController();

  async function isWanted(): Promise<boolean> {
    try {
      const lease: Lease = JSON.parse((await store.read(url, { signal: until })).toString());
      return !lease.aborted.includes(invocation);
    } catch (error) {
      return !hasCode(error, "NOT_FOUND");
    }
  }

  async function watch(): Promise<void> {
    do await sleep(LOOK_EVERY_MS, undefined, { signal: until });
    while (await isWanted());
    // Not the task's fault: if the lease went by accident, the driver writes it again and retries.
    cancelled.abort(new HibanaError("STORAGE", "The driver cancelled the task, or its lease is gone."));
  }

  watch().catch(() => {});
  return cancelled.signal;
}
