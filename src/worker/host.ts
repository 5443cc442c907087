import type { PackageDisk } from "../packages/package-disk.ts";
import type { AnyStore } from "../storage/any-store.ts";

/** What the process that a worker runs in gives it. */
export interface WorkerHost {
  readonly store: AnyStore;
  /** This limit covers the heap and buffers together. */
  readonly memoryBytes: number;
  /** A private folder on local disk, for spills and cached blocks. */
  readonly folder: string;
  readonly diskBytes: number;
  /** A worker that can read the driver's disk has none. */
  readonly packages?: PackageDisk;
  /** Whether more than one context may send it work. */
  readonly isShared: boolean;
  /** Gives the milliseconds that count towards a task's time limit. They leave out any pause of a local process. */
  readonly clock: () => number;
}

// The rest is left to the runtime, the user's functions and garbage.
export const TASK_MEMORY_SHARE = 0.3;
export const CACHE_MEMORY_SHARE = 0.3;
/** An upload holds about three parts, and a save may have four files open. */
export const UPLOAD_PART_MEMORY_SHARE = 1 / 40;
/** Spills and the cache each get this much of the disk. */
export const DISK_SHARE = 0.45;
