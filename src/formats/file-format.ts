import type { Batch, Batches } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import type { BadRecord } from "../plan/file-options.ts";
import type { FileScan, FileSplit, ScanOptions } from "../plan/file-scan.ts";
import type { DraftColumns, Field, FolderSchema, ParquetCompression, SaveSpec, SchemaSketch } from "../plan/save.ts";
import type { ReadMetric } from "../plan/task-outcome.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import type { FileBytes } from "./read/file-bytes.ts";
import type { Rules } from "./read/option-rules.ts";
import type { FileEncoder } from "./write/file-encoder.ts";
import type { ScalarTypes } from "./write/scalar-types.ts";

/** All that the engine knows about one kind of file. Each format's folder has one, and `formats.ts` lists them. */
export interface FileFormat {
  /** The options that a source of this format takes. */
  readonly optionRules: Rules;
  /** Records have named fields, which `name=value` folders add to. Only such a scan has `fields` and `conditions`. */
  readonly hasFields: boolean;
  /** Each record is `[path, content]`, for one whole file. */
  readonly givesWholeFiles?: boolean;

  /**
   * What a folder's field may hold in a record, besides its text and the values that the text plainly spells. The
   * list has `undefined` if a record may lack the field.
   */
  otherFolderValues?(options: ScanOptions, name: string, text: string | null): unknown[];
  /** Whether `prepare` is sure to ask for all the files, so that listing only some of them first would be a waste. */
  needsEveryFile?(options: ScanOptions): boolean;

  /** On the driver, adds to these whole files what their readers must know about the source's other files. */
  prepare?(scan: FileScan, files: readonly FileSplit[], source: SourceFiles): Promise<readonly FileSplit[]>;
  /** On the driver, cuts a whole file at or near the offsets. Without this method, one task reads each file. */
  cut?(scan: FileScan, whole: FileSplit, file: FileBytes, offsets: readonly number[]): Promise<FileSplit[]>;
  readonly probes?: SplitProbes;
  /** On a worker, gives the records of one split, in arrays of any length. */
  read(scan: FileScan, split: FileSplit, file: FileBytes, context: ReadContext): Batches;

  /** The column types that the source's options or files declare, so that a save can keep them. */
  declaredSchemas?(scan: FileScan, source: SourceFiles): Promise<Field[][]>;
  /** Tells `explain()` how much of the splits the scan reads, as in "4 of 12 columns, 1 of 33 row groups". */
  summarize?(store: ObjectStore, scan: FileScan, splits: readonly FileSplit[]): Promise<string | undefined>;

  /** Absent if the format is only read. */
  readonly writer?: FormatWriter;
}

/** The files behind one source, as the driver sees them. */
export interface SourceFiles {
  readonly store: ObjectStore;
  readonly signal?: AbortSignal;
  /** Every file as one split, including those that filters rule out. Each call gives the same array. */
  all(): Promise<readonly FileSplit[]>;
}

export interface ReadContext {
  readonly store: ObjectStore;
  readonly classes: ClassRegistry;
  readonly signal: AbortSignal;
  /** Called before the first record of each split. */
  onFile(path: string): void;
  /** Called once for each record that `onBadRecord` drops, and with the record if it is to be saved. */
  onBadRecord(record?: BadRecord): void;
  /** Adds to one of the task's metrics. `FileBytes` counts `bytesRead`. */
  count(metric: ReadMetric, amount: number): void;
}

/** A stage that runs before the read, for a format whose splits cannot tell for themselves where a record begins. */
export interface SplitProbes {
  areNeeded(splits: readonly FileSplit[]): boolean;
  /** Runs on a worker, and gives plain data. */
  run(scan: FileScan, splits: readonly FileSplit[], context: ReadContext): Promise<unknown>;
  /** Runs on the driver, with the results of `run` by partition. */
  apply(partitions: FileSplit[][], results: ReadonlyMap<number, unknown>): FileSplit[][];
}

/** What a save needs to know about its format. */
export interface FormatWriter {
  readonly extension: string;
  /** The options that the save takes, besides those of every save. */
  readonly options: readonly string[];
  /** The first is the default. */
  readonly compressions: readonly ParquetCompression[];
  /** The encoder compresses blocks inside the file, so the file as a whole is not gzipped. */
  readonly compressesBlocks?: boolean;
  /** Absent if the format has no columns. */
  readonly columns?: ColumnRules;
  /** Present if the columns are fixed. */
  readonly drafts?: DraftFormat;
  /** Records keep the fields of `partitionBy`, which other formats leave to the folder names. */
  readonly keepsPartitionFields?: boolean;
  /** A record that has a `toJSON` method is saved as what that gives. */
  readonly callsToJson?: boolean;
  /** Of the empty partitions, only the first gets a file. */
  readonly omitsEmptyParts?: boolean;
  /** Reads the columns of a file that is in the folder already, so that a save can fit them. */
  readSchema?(file: FileBytes, delimiter: string): Promise<FolderSchema>;
  /** Gives a function that makes an encoder for each file of the save. */
  loadEncoder(spec: SaveSpec, classes: ClassRegistry): Promise<() => FileEncoder>;
}

export interface ColumnRules {
  /** A file's columns are fixed before its first record, so a save with no `schema` infers one. */
  readonly areFixed: boolean;
  /** No column holds a list, a struct or a map, and a row may be an array of cells. */
  readonly areFlat: boolean;
  readonly scalarTypes: ScalarTypes;
}

/** How a file that was written with a task's own columns gives its records back, to be written with the save's. */
export interface DraftFormat {
  /** Gives nothing if a file of these fields would not give the sketched records back exactly. */
  columnsOf(fields: readonly Field[] | undefined, sketch: SchemaSketch): DraftColumns | undefined;
  /** Whether a file would give these records back, where their sketch cannot tell. */
  givesBack?(records: Batch): boolean;
  /** Gives records that are written with the columns of `spec` as the originals would be. */
  read(file: DraftFile, spec: SaveSpec, context: Pick<ReadContext, "store" | "classes" | "signal">): Batches;
}

/** The complete file with which a draft begins. */
export interface DraftFile {
  readonly url: string;
  readonly bytes: number;
  readonly columns: DraftColumns;
  /** Gives the file's content, without any gzip. */
  chunks(): AsyncIterable<Uint8Array>;
}
