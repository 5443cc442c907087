import { setTimeout as sleep } from "node:timers/promises";
import { HibanaError, hasCode } from "../core/errors.ts";
import { LEASE_LOOK_MS, type Lease } from "../plan/lambda-messages.ts";
import type { ObjectStore } from "../storage/object-store.ts";

/** Where one invocation can see whether its driver still wants it. */
export interface LeaseClaim {
  readonly url: string;
  readonly invocation: number;
}

/** A lease that cannot be read right now cancels nothing. */
export async function isWanted(store: ObjectStore, claim: LeaseClaim, signal: AbortSignal): Promise<boolean> {
  try {
    const lease: Lease = JSON.parse((await store.read(claim.url, { signal })).toString());
    return !lease.aborted.includes(claim.invocation);
  } catch (error) {
    return !hasCode(error, "NOT_FOUND");
  }
}

/** A signal that aborts once the driver has cancelled this invocation, or has stopped. `until` ends the watch. */
export function watchLease(store: ObjectStore, claim: LeaseClaim, until: AbortSignal): AbortSignal {
  const cancelled = new AbortController();

  async function watch(): Promise<void> {
    do await sleep(LEASE_LOOK_MS, undefined, { signal: until });
    while (await isWanted(store, claim, until));
    // This is not the task's fault: if the lease went by accident, the driver writes it again and retries.
    cancelled.abort(new HibanaError("STORAGE", "The driver cancelled the task, or its lease is gone."));
  }

  watch().catch(() => {});
  return cancelled.signal;
}
