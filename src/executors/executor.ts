import type { ScriptEdit } from "../packages/edit-scripts.ts";
import type { InstalledPackage } from "../packages/installed-package.ts";
import type { Invocation, Reply } from "../plan/invocation.ts";
import type { PackageFiles } from "../plan/package-files.ts";

/** How a backend differs from the other. Nothing above the executors asks which one it has. */
export interface Platform {
  readonly backend: "local" | "lambda";
  readonly parallelism: number;
  readonly lanes: number;
  readonly slotsPerLane: number;
  /** How many partitions data is cut into when nothing else says. */
  readonly defaultPartitions: number;
  readonly maxSplitBytes: number;
  /** Reduce tasks share an invocation up to this much input. 0 where an invocation costs next to nothing. */
  readonly sharedInvocationBytes: number;
  readonly reachesLocalFiles: boolean;
  /** Whether a task can be sure of reaching the worker that holds a block. */
  readonly workersAreAddressable: boolean;
  readonly taskTimeoutMs: number;
  readonly maxTaskTimeoutMs: number;
  readonly memoryGb: number;
  readonly usdPerGbSecond: number;
  readonly usdPerInvocation: number;
  readonly usdPerColdStart: number;
  readonly maxCostUsd: number;
}

/** Something that workers fetch, and that the driver can store again if it is lost. */
export interface Stored {
  ensureStored(): Promise<void>;
  wentMissing(url: string): void;
}

export interface StoredPackages extends Stored {
  readonly files: PackageFiles;
}

/** Carries invocations to workers. */
export interface Executor {
  /** Always resolves, and soon after `signal` aborts: whatever goes wrong becomes the tasks' outcome. */
  invoke(lane: number, invocation: Invocation, signal: AbortSignal): Promise<Reply>;
  /** Sends an invocation with no work to the workers that can be reached now and may hold something. */
  tidy(invocation: Invocation): Promise<Reply[]>;
  /** Brings packages within the workers' reach. An executor whose workers can read the driver's disk has no need to. */
  storePackages?(
    installed: ReadonlyMap<string, InstalledPackage>,
    entries: PackageFiles["entries"],
    editScript?: ScriptEdit,
  ): Promise<StoredPackages>;
  close(): Promise<void>;
}
