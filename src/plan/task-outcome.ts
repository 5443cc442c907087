import type { ErrorCode } from "../core/errors.ts";
import type { StoredCopy } from "./persistence.ts";
import type { MapOutput } from "./shuffle-output.ts";
import type { ResumePoint } from "./task.ts";

export type TaskOutcome =
  | Succeeded
  | { readonly status: "threw"; readonly error: RemoteError }
  | { readonly status: "inputMissing"; readonly missing: readonly MissingInput[] }
  | { readonly status: "lost"; readonly cause: LossCause; readonly message: string }
  /** The task cannot prove that its pieces fit together, so it must begin again at its first record. */
  | { readonly status: "startOver" }
  /** The platform refused to run the task for now. */
  | { readonly status: "throttled"; readonly message: string }
  /** The task was not begun, because the tasks before it in its invocation were slow. */
  | { readonly status: "deferred" };

/** A worker adds the task's own time, since the driver sees only that of the whole invocation. */
export type TimedOutcome = TaskOutcome & { readonly durationMs?: number };

/** `platform` covers losses that are not the task's fault, such as a failed call or a store that stayed down. */
export type LossCause = "crash" | "memory" | "timeout" | "platform";

export interface Succeeded {
  readonly status: "succeeded";
  readonly output: TaskOutput;
  /** Where the next piece starts, if this outcome is only a piece of the task. */
  readonly resumeAt?: ResumePoint;
  readonly kept: readonly KeptBlock[];
  readonly accumulatorUpdates: readonly AccumulatorUpdate[];
  /** A function returned promises. */
  readonly madeCalls: boolean;
  readonly reads?: readonly SourceRead[];
  readonly metrics: TaskMetrics;
}

export type TaskOutput =
  | ({ readonly kind: "map" } & MapOutput)
  /** `heapBytes` is roughly what the records will take on the driver. */
  | { readonly kind: "result"; readonly bytes: Uint8Array; readonly heapBytes: number };

export interface KeptBlock {
  readonly node: number;
  readonly partition: number;
  readonly id: string;
  /** Whether the worker holds the block in memory or on its disk. */
  readonly held: boolean;
  readonly copy?: StoredCopy;
  /** It stands in for a copy, where the records cannot be stored. */
  readonly checksum?: string;
}

/** What one operator's functions added to accumulators while they worked through one partition. */
export interface AccumulatorUpdate {
  /** Names the operator and the partition: a second update with this key is the same work done again. */
  readonly key: string;
  /** The update is incomplete if the task stopped before the partition's end. */
  readonly complete: boolean;
  /** The update covers only the records after those of the task's earlier pieces. */
  readonly continues: boolean;
  /** Names the task, if it runs in several pieces. */
  readonly pieceOf?: string;
  /** The calls of `add`. Of two passes that stopped early, the one with more got further. */
  readonly adds: number;
  /** Encoded `[accumulator id, sum]` pairs. */
  readonly sums: Uint8Array;
}

/** How far a task got through one partition of a source, from its start. */
export interface SourceRead {
  /** Names the source and the partition. */
  readonly key: string;
  recordsRead: number;
  badRecords: number;
  /** A scratch object with the bad records, if the source saves them. */
  badRecordLog?: { readonly node: number; readonly url: string };
}

export type ReadMetric = "bytesRead" | "filesSkipped" | "rowGroupsRead" | "rowGroupsSkipped";

export interface TaskMetrics {
  recordsRead: number;
  /** The bytes of input files that were fetched from the store. */
  bytesRead: number;
  /** The files that tasks left unopened, because a filter rules out their folder's values. */
  filesSkipped: number;
  rowGroupsRead: number;
  /** The Parquet row groups whose statistics show that no row passes the filters. */
  rowGroupsSkipped: number;
  recordsWritten: number;
  badRecords: number;
  cacheHits: number;
  cacheMisses: number;
  spilledBytes: number;
  shuffleBytesRead: number;
  shuffleBytesWritten: number;
}

export function emptyMetrics(): TaskMetrics {
  return {
    recordsRead: 0,
    bytesRead: 0,
    filesSkipped: 0,
    rowGroupsRead: 0,
    rowGroupsSkipped: 0,
    recordsWritten: 0,
    badRecords: 0,
    cacheHits: 0,
    cacheMisses: 0,
    spilledBytes: 0,
    shuffleBytesRead: 0,
    shuffleBytesWritten: 0,
  };
}

export type MissingInput =
  | { readonly kind: "mapOutput"; readonly node: number; readonly map: number }
  | { readonly kind: "block"; readonly node: number; readonly partition: number; readonly id: string }
  | { readonly kind: "attachment"; readonly url: string };

export interface RemoteError {
  readonly name: string;
  readonly message: string;
  readonly stack?: string;
  /** The code is set if Hibana raised the error, in which case another attempt would end the same way. */
  readonly code?: ErrorCode;
  /** The `code` of any other error, such as `ENOENT`. */
  readonly ownCode?: string | number;
  /** The input file that was being read. */
  readonly file?: string;
  /** The record at which a function threw, abridged and encoded. It must reach no message or report. */
  readonly record?: Uint8Array;
  /** The program has said that such an error is not worth another try. */
  readonly isLasting?: boolean;
}
