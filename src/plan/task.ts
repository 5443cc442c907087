import type { FileSplit } from "./file-scan.ts";
import type { CachePolicy, StoredCopy } from "./persistence.ts";
import type { ShuffleBlock } from "./shuffle-output.ts";

/** What the driver knows about one partition of one node. */
export type PartitionData =
  | { readonly kind: "items"; readonly bytes: Uint8Array; readonly locations?: readonly string[] }
  | { readonly kind: "splits"; readonly splits: readonly FileSplit[] }
  | { readonly kind: "part"; readonly copy: StoredCopy }
  | { readonly kind: "position"; readonly firstIndex: number; readonly count: number }
  | { readonly kind: "shuffle"; readonly blocks: readonly ShuffleBlock[]; readonly ranges: number };

/** A persisted partition. The id names one attempt's work, so two computations of it are never confused. */
export interface BlockRef {
  readonly id: string;
  readonly copy?: StoredCopy;
}

/** Asks a task to store a partition that passes through it. */
export interface Keep {
  readonly cachePolicy?: CachePolicy;
  /** Asks for a copy too, under the partition's home prefix or in a checkpoint's folder. */
  readonly copy?: { readonly folder?: string; readonly ifStorable?: boolean };
  readonly onlyAfterCalls?: boolean;
  /** An earlier task could not store the records. If they are computed again, they must have this checksum. */
  readonly checksum?: string;
}

/** How to get one partition of one node. */
export interface Recipe {
  readonly node: number;
  readonly partition: number;
  /** Positions in the task's list of recipes. */
  readonly inputs: readonly number[];
  readonly data?: PartitionData;
  /** The task reads this block instead of computing the partition. */
  readonly stored?: BlockRef;
  readonly keep?: Keep;
}

/** Where a task that ran out of time stopped: after this many records of this node. */
export interface ResumePoint {
  readonly node: number;
  readonly records: number;
  /** The checksum of those records, if code that Hibana cannot read had a part in them. */
  readonly checksum?: string;
}

export interface Continuation {
  readonly from: ResumePoint;
  /** How many pieces of the task are done. */
  readonly piece: number;
  /** The last piece's result, for a sink that goes on from it. */
  readonly carried?: Uint8Array;
}

/** One attempt at one partition of a stage. */
export interface Task {
  /** The id is unique in the context, and is part of the key of everything that the task writes. */
  readonly id: number;
  readonly partition: number;
  readonly attempt: number;
  /** Inputs come before their readers, and the last gives the stage's records. */
  readonly recipes: readonly Recipe[];
  readonly continuation?: Continuation;
  /** An earlier attempt could not prove that its pieces fit together. */
  readonly startedOver?: boolean;
}

/** What a user function may know of the task that runs it. */
export interface TaskInfo {
  readonly partition: number;
  /** The first attempt is 0. */
  readonly attempt: number;
  readonly stage: number;
  /** Aborted when the task is cancelled or no longer needed. */
  readonly signal: AbortSignal;
}
