import { hostname } from "node:os";
import { hasCode } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import { thisMachine } from "../../executors/lease.ts";
import type { Lease } from "../../plan/lambda-messages.ts";
import { hasErrno } from "../../storage/disk-errors.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";

const HOUR_MS = 3_600_000;
const MAX_LEASE_BYTES = MB;

export interface Liveness {
  readonly dead: boolean;
  readonly reason: string;
}

/** Nothing if the object is no lease, or has just been released. */
export async function livenessByLease(
  store: ObjectStore,
  object: ObjectInfo,
  idleHours: number,
): Promise<Liveness | undefined> {
  const lease = await readLease(store, object);
  if (!lease) return undefined;
  // However old its lease: a driver that is busy or suspended refreshes nothing.
  const isRunning = lease.host === hostname() && processExists(lease.pid);
  if (isRunning) return { dead: false, reason: `process ${lease.pid} is running` };
  // Two machines or containers may share a host name, and then a missing process proves nothing.
  if (lease.machine === thisMachine()) return { dead: true, reason: `process ${lease.pid} has ended` };
  return livenessBySilence(`its driver on ${JSON.stringify(lease.host)}`, object.modifiedMs, idleHours);
}

/** For a driver whose process cannot be looked up. */
export function livenessBySilence(who: string, lastSignMs: number, idleHours: number): Liveness {
  const silentHours = Math.max(0, Date.now() - lastSignMs) / HOUR_MS;
  return { dead: silentHours >= idleHours, reason: `${who} was last heard of ${silentHours.toFixed(1)} hours ago` };
}

async function readLease(store: ObjectStore, { url, bytes }: ObjectInfo): Promise<Lease | undefined> {
  if (bytes > MAX_LEASE_BYTES) return undefined;
  try {
    const lease = JSON.parse((await store.read(url)).toString());
    const isLease = typeof lease?.host === "string" && Array.isArray(lease.aborted);
    return isLease && Number.isInteger(lease.pid) && lease.pid > 0 ? lease : undefined;
  } catch (error) {
    if (error instanceof SyntaxError || hasCode(error, "NOT_FOUND")) return undefined;
    throw error;
  }
}

function processExists(pid: number): boolean {
  try {
    // Signal 0 only asks.
    return process.kill(pid, 0);
  } catch (error) {
    return !hasErrno(error, "ESRCH");
  }
}
