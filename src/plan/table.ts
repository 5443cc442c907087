import type { StoredCopy } from "./persistence.ts";
import type { ShippedValue } from "./shipped-value.ts";

// A table is a stored map that is changed a few keys at a time. Its keys are partitioned by hash. Each partition is a
// list of files that never change, and a later file's entry for a key replaces an earlier one's.

/** The keys whose hash falls in this one of so many buckets. Counts are powers of two, so ranges nest. */
export interface HashRange {
  readonly bucket: number;
  readonly buckets: number;
}

export interface TableFile extends Omit<StoredCopy, "url"> {
  readonly name: string;
  /** Roughly what all its entries would take in memory. */
  readonly heapBytes: number;
  /** The times of its entries are stored relative to this one. */
  readonly baseTimeMs: number;
  /** The partition takes the keys in this range from the file. */
  readonly range: HashRange;
  /** The file holds other keys too, since it was written before its partition was split. */
  readonly needsFilter: boolean;
}

export interface TableContents {
  readonly keys: number;
  readonly heapBytes: number;
  /** The time of the earliest entry, or an earlier time. It is absent for an empty partition. */
  readonly earliestMs?: number;
}

export interface TablePartition {
  /** The oldest file comes first. */
  readonly files: readonly TableFile[];
  /** This is unknown from the time that a partition is split or joined until a task has read it. */
  readonly contents?: TableContents;
}

/** What the tasks that read one version of a table have in common. */
export interface TableVersion {
  readonly folder: string;
  /** Entries with this time or an earlier one are gone, although files may still hold them. It never moves back. */
  readonly expiredUpToMs: number;
  /** What to tell the user if a file is missing or damaged. */
  readonly remedy: string;
}

export interface FixedWindows {
  readonly sizeMs: number;
  readonly slideMs: number;
}

export interface SessionWindows {
  readonly gapMs: number;
}

export type Windowing = FixedWindows | SessionWindows;

/** How records are sorted into windows. */
export interface WindowAssignment {
  readonly windowing: Windowing;
  /** A window that ends at or before this time takes no more records. */
  readonly closedUpToMs: number;
  /** A later time is not believed, and does not count as the latest one seen. */
  readonly horizonMs: number;
}

/** How a table is changed, and which records that gives. */
export type TableRule =
  /** Merges each pair's value into its key's, and gives the changed pairs. */
  | { readonly rule: "reduce"; readonly fn: ShippedValue }
  /** Takes `[key, values]`, sets or removes each key as the function says, and gives the pairs that it set. */
  | { readonly rule: "update"; readonly fn: ShippedValue }
  /** Adds the keys that are absent, and gives their pairs' values. With `renews`, the others get the new time. */
  | { readonly rule: "insert"; readonly renews: boolean }
  /**
   * Takes what `assignWindows` gives, and gives the late triples. Within one `round`, whether a triple is late does
   * not depend on the order in which the triples come.
   */
  | ({ readonly rule: "addToWindows"; readonly fn: ShippedValue; readonly round: number } & WindowAssignment)
  /** Takes no pairs. It removes the windows that end at or before the time, and gives them. */
  | { readonly rule: "closeWindows"; readonly windowing: Windowing; readonly upToMs: number };

/** A kernel whose first input is one `TablePartition`, and whose one record is a `TableChange`. */
export type TableUpdate = TableVersion &
  TableRule & {
    /** Workers keep the decoded partitions under the id of this dataset, for as long as it is persisted. */
    readonly dataset: number;
    /** The name of each new file begins with this. */
    readonly filePrefix: string;
    /** The time that the changed entries get. It never moves back. A window's time is its end instead. */
    readonly nowMs: number;
  };

/** What one task has made of one partition. The records and the files come from the same attempt, so they agree. */
export interface TableChange {
  readonly partition: TablePartition;
  /** The records that the rule gave. A few come as blocks, and more as an object. */
  readonly output: Uint8Array | StoredCopy;
  readonly outputRecords: number;
  readonly outputRawBytes: number;
  /** The latest time among the triples that were added to windows. */
  readonly latestMs: number;
}

/** What a task of a table source is given. A table of windows gives `[key, { start, end, value }]` for each window. */
export interface TableScan extends TableVersion {
  readonly files: readonly TableFile[];
  readonly windowing?: Windowing;
}

/** The start of the last window that holds the time. Windows are aligned to 1970. */
export function lastWindowStart(timeMs: number, { slideMs }: FixedWindows): number {
  return timeMs - (((timeMs % slideMs) + slideMs) % slideMs);
}

/** The end of the last window that a record with this time opens. */
export function lastWindowEnd(timeMs: number, windowing: Windowing): number {
  return "gapMs" in windowing ? timeMs + windowing.gapMs : lastWindowStart(timeMs, windowing) + windowing.sizeMs;
}

/** The same table in another number of partitions. No file is rewritten: the new partitions share the old ones' files. */
export function repartitionTable(partitions: readonly TablePartition[], count: number): readonly TablePartition[] {
  if (partitions.length === count) return partitions;
  return Array.from({ length: count }, (_, bucket) => {
    const first = Math.floor((bucket * partitions.length) / count);
    const sources = partitions.slice(first, Math.ceil(((bucket + 1) * partitions.length) / count));
    return { files: sources.flatMap(({ files }) => files.flatMap((file) => partOf(file, { bucket, buckets: count }))) };
  });
}

function partOf(file: TableFile, range: HashRange): TableFile[] {
  if (contains(range, file.range)) return [file];
  return contains(file.range, range) ? [{ ...file, range, needsFilter: true }] : [];
}

function contains(outer: HashRange, inner: HashRange): boolean {
  return outer.buckets <= inner.buckets && Math.floor((inner.bucket * outer.buckets) / inner.buckets) === outer.bucket;
}
