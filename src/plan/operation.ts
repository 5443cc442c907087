import type { FieldNeeds } from "./field-needs.ts";
import type { FileScan } from "./file-scan.ts";
import type { ShippedValue } from "./shipped-value.ts";
import type { TableUpdate, WindowAssignment } from "./table.ts";

/** What a plan node does. An operation is plain data, so it travels to workers as it is. */
export type Operation = Source | Step | Kernel | Concat | Shuffle;

/** Limits on the calls that an async function makes to a service. */
export interface CallLimits {
  readonly concurrency: number;
  readonly retries: number;
  readonly maxTasks?: number;
  readonly speculate: boolean;
  /**
   * The function is known to make outside calls. A plain function that returns promises shows that only on a worker.
   */
  readonly makesCalls: boolean;
  /** The tasks that may run at once have equal shares of this. */
  readonly ratePerSecond?: number;
}

/** A function that may call a service. */
export interface Calling {
  readonly fn: ShippedValue;
  readonly limits: CallLimits;
  readonly retryIf?: ShippedValue;
}

/** Makes a partition from what the driver gives the task. */
export type Source = { readonly kind: "source" } & (
  | { readonly type: "items" }
  | { readonly type: "range"; readonly start: number; readonly step: number; readonly count: number }
  | { readonly type: "files"; readonly scan: FileScan; readonly classes?: ShippedValue }
  | { readonly type: "probe"; readonly scan: FileScan }
  /** `read` is a function, or an object with a method of that name. */
  | { readonly type: "custom"; readonly read: ShippedValue; readonly maxTasks?: number }
  | { readonly type: "checkpoint"; readonly classes?: ShippedValue }
  /** This source reads a stored table. Each partition's data is one `TableScan`. */
  | { readonly type: "table"; readonly classes?: ShippedValue }
);

export type CallingStepType = "map" | "filter" | "flatMap" | "mapValues" | "flatMapValues" | "keyBy" | "foreach";

/** Works on one record at a time, so neighbouring steps fuse into one loop. */
export type Step = { readonly kind: "step" } & (
  | ({ readonly type: CallingStepType } & Calling)
  | { readonly type: "keys" | "values" }
  | { readonly type: "pairWith"; readonly value: null | 1 }
);

export type JoinType = "inner" | "left" | "right" | "full" | "anti";
export type JoinSide = "left" | "right";

/** How values become one combiner per key. With neither `create` nor `zero`, a key's first value is its combiner. */
export interface Combiner {
  readonly create?: ShippedValue;
  readonly zero?: ShippedValue;
  readonly merge: ShippedValue | "add" | "keepFirst";
}

export type KeySummary =
  | { readonly of: "quantiles"; readonly fractions: readonly number[] }
  | { readonly of: "distinct"; readonly precision: number }
  | { readonly of: "top"; readonly count: number };

/** Combines each key's values into a state of bounded size. `summarizePartially` gives states, and the other results. */
export interface SummaryKernel {
  readonly type: "summarizePartially" | "summarize";
  readonly summary: KeySummary;
  readonly takes: "values" | "states";
  readonly keyFn?: ShippedValue;
}

export interface JoinKernel {
  readonly type: "join";
  readonly join: JoinType;
  /** The side that is held in a table. */
  readonly build: JoinSide;
  /** Every task reads the whole of the build side. */
  readonly broadcast: boolean;
}

/** Works on a whole partition of each input. */
export type Kernel = { readonly kind: "kernel" } & (
  | {
      readonly type: "mapPartitions" | "mapPartitionsWithIndex" | "streamPartitions";
      readonly fn: ShippedValue;
      readonly speculate?: boolean;
      readonly maxTasks?: number;
    }
  | ({ readonly type: "mapBatches"; readonly size: number } & Calling)
  | ({ readonly type: "foreachPartition" } & Calling)
  | ({ readonly type: "tryMap" } & Calling)
  | { readonly type: "pickTried"; readonly ok: boolean }
  | { readonly type: "pipe"; readonly command: string; readonly args: readonly string[] }
  | { readonly type: "glom" | "zip" | "cartesian" | "zipWithIndex" | "zipWithUniqueId" }
  | { readonly type: "group" | "cogroup" }
  | { readonly type: "sampleSlice"; readonly from: number; readonly to: number; readonly seed: number }
  | { readonly type: "sampleRepeats"; readonly fraction: number; readonly seed: number }
  | { readonly type: "sampleByKey"; readonly fractions: Uint8Array; readonly repeats: boolean; readonly seed: number }
  | ({ readonly type: "combinePartially" | "combine" } & Combiner)
  | ({ readonly type: "foldPartition"; readonly partitionsPerKey: number } & Combiner)
  | SummaryKernel
  | JoinKernel
  | ({ readonly type: "assignWindows" } & WindowAssignment)
  | ({ readonly type: "updateTable" } & TableUpdate)
  | { readonly type: "sort"; readonly ascending: boolean }
);

/**
 * Lays input partitions end to end: one of one input's (`union`), a run of neighbours (`coalesce`),
 * or the same partition of every input (`aligned`).
 */
export interface Concat {
  readonly kind: "concat";
  readonly type: "union" | "coalesce" | "aligned";
  readonly atMost?: number;
  /** The node's one input is expected to have the node's partitioning. If it does not, the planner shuffles it. */
  readonly mayMove?: boolean;
  /** The node's one input is read more than once, and may have to be stored for that. */
  readonly rereading?: Rereading;
}

/**
 * What two readings of an input require. `sameCalls` repeats no call. `sameCount` also gives as many records, which its
 * reader checks. `sameRecords` gives equal ones, and `sameRecordsAtOnce` does so even if the readings run at the same time.
 */
export type Rereading = "sameCalls" | "sameCount" | "sameRecords" | "sameRecordsAtOnce";

/** In a logical plan, asks for records to be moved to the node's partitioning. The planner chooses the shuffles. */
export interface Exchange {
  readonly kind: "exchange";
  /** Records are spread evenly over this many partitions, whatever their keys. */
  readonly spread?: number;
}

/** How a map task picks a record's partition. */
export type Routing =
  | { readonly by: "hash"; readonly partitions: number }
  | { readonly by: "range"; readonly partitions: number; readonly bounds: Uint8Array; readonly ascending: boolean }
  | { readonly by: "custom"; readonly partitions: number; readonly partitioner: ShippedValue }
  | { readonly by: "turns"; readonly partitions: number }
  | {
      readonly by: "growingHash";
      readonly minBuckets: number;
      readonly maxBuckets: number;
      readonly bucketBytes: number;
    };

/**
 * A shuffle in two levels. The partitions are cut into `ranges` runs of `width`, and the map tasks into `groups`.
 * The first level sorts records into runs; one merging task for each group and run sorts them into partitions.
 */
export interface MergeLayout {
  readonly level: "first" | "second";
  readonly ranges: number;
  readonly width: number;
  readonly groups: number;
}

/** A stage boundary: its input's tasks write map outputs, and its own partitions read them. */
export interface Shuffle {
  readonly kind: "shuffle";
  readonly routing: Routing;
  readonly merge?: MergeLayout;
  /** The fields that the shuffled records must keep. By default the records are whole. */
  readonly fields?: FieldNeeds;
}

export function isShipped(value: unknown): value is ShippedValue {
  return typeof value === "object" && value !== null && "payload" in value && value.payload instanceof Uint8Array;
}

/** The user's functions and values in an operation, routing or sink. */
export function shippedIn(description: object): ShippedValue[] {
  return Object.values(description).filter(isShipped);
}

export function limitsOf(operation: Operation | Exchange): CallLimits | undefined {
  return "limits" in operation ? operation.limits : undefined;
}

const KEYED_TYPES = [
  "combinePartially",
  "combine",
  "summarizePartially",
  "summarize",
  "group",
  "cogroup",
  "join",
  "sort",
] as const;

export type KeyedKernel = Extract<Kernel, { readonly type: (typeof KEYED_TYPES)[number] }>;

/** Whether a kernel takes pairs, and goes by their keys and not by their places. */
export function isKeyed(kernel: Kernel): kernel is KeyedKernel {
  return (KEYED_TYPES as readonly string[]).includes(kernel.type);
}
