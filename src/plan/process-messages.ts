import type { Invocation, Reply } from "./invocation.ts";
import type { Lease } from "./lambda-messages.ts";

// These messages pass between the driver and its child processes. Each child gets its settings as one JSON argument.

export interface WorkerSettings {
  readonly role: "worker";
  readonly memoryBytes: number;
  readonly folder: string;
  readonly driverPid: number;
}

/** Removes the scratch data of a driver that is exiting, and can no longer wait for S3 itself. */
export interface SweeperSettings {
  readonly role: "sweeper";
  readonly workDir: string;
  readonly contextId: string;
  /** Names the invocations that are still running. */
  readonly lease: Lease;
}

export type ToProcess = { readonly invoke: Invocation } | { readonly abort: number };

export type FromProcess = Reply | "started";

/** What a worker writes to stderr before it ends itself for its size. */
export const OVER_MEMORY_NOTICE = "The worker is over its memory limit.";

/** A worker writes a byte to this descriptor several times a second for as long as it runs, even in an endless loop. */
export const HEARTBEAT_FD = 4;

/** The bundle runs by itself. The launcher starts it sooner, with the help of the cache. */
export const WORKER_FILES = {
  bundle: "worker.cjs",
  launcher: "worker-launcher.cjs",
  codeCache: "worker.cache",
} as const;
