import type { StagedObject } from "../core/staged-object.ts";

export type SaveFormat = "text" | "csv" | "json" | "parquet" | "object";

/**
 * `"integer"` is a whole `number`. In Parquet it has 32 bits, and `"bigint"` has 64. A `"day"` is a `Date` at midnight
 * UTC. `"date"` is an instant, which Parquet holds in milliseconds; the two `timestamp` types hold finer digits.
 */
export type ScalarType =
  "string" | "number" | "integer" | "bigint" | "boolean" | "day" | "date" | "timestamp(us)" | "timestamp(ns)" | "bytes";

/** A column's type. Any column may also hold `null`. A decimal takes numbers, bigints and strings such as `"12.50"`. */
export type ColumnType =
  | ScalarType
  | `decimal(${number},${number})`
  | { readonly list: ColumnType }
  | { readonly struct: SaveSchema }
  | { readonly map: readonly [key: ColumnType, value: ColumnType] };

/** Columns by name, in the order in which they are written. */
export type SaveSchema = { readonly [column: string]: ColumnType };

export interface SaveOptions {
  /** Adds files to an earlier save, and removes none. With neither this nor `overwrite`, an earlier save is refused. */
  readonly append?: boolean;
  /**
   * `true` replaces an earlier save; with `partitionBy`, only
   * the partition folders that this save writes. `"all"` replaces those that it does not write, too.
   */
  readonly overwrite?: boolean | "all";
  /** The files are not compressed by default. */
  readonly compression?: "none" | "gzip";
  /** Fields whose values become `name=value/` folders. CSV, JSON and Parquet files leave those fields out. */
  readonly partitionBy?: readonly string[];
  /**
   * Partitions under half this size are joined into files of up to this size, before compression. `0` joins none.
   * By default, those under 2 MiB are joined up to 32 MiB, unless the program chose the partitions of a plain save.
   */
  readonly targetFileBytes?: number;
}

export interface JsonSaveOptions extends SaveOptions {
  /** The fields that a record may have, and their types. A record that does not fit fails the save. */
  readonly schema?: SaveSchema;
  /** The types of some fields, such as `{ shipped: "day" }`. The other fields are written as they are. */
  readonly types?: SaveSchema;
}

export interface CsvSaveOptions extends SaveOptions {
  /** The columns and their types. Without it, the columns are found from the records. */
  readonly schema?: SaveSchema;
  /** The types of some columns, such as `{ shipped: "day" }`. The other columns are inferred. */
  readonly types?: SaveSchema;
  /** The delimiter is one character, `","` by default. */
  readonly delimiter?: string;
  /** Whether each file starts with the column names. By default it does, unless rows are arrays with no `schema`. */
  readonly header?: boolean;
  /** Adds a BOM, ends lines with CRLF, and puts `'` before text that a spreadsheet would run as a formula. */
  readonly forSpreadsheet?: boolean;
}

export type ParquetCompression = "none" | "snappy" | "gzip";

export interface ParquetSaveOptions extends Omit<SaveOptions, "compression"> {
  /** The columns and their types. Without it, they are inferred from the records. */
  readonly schema?: SaveSchema;
  /** The types of some columns, such as `{ shipped: "day" }`. The other columns are inferred. */
  readonly types?: SaveSchema;
  /** The compression of the pages inside each file, `"snappy"` by default. */
  readonly compression?: ParquetCompression;
}

export type AnySaveOptions = SaveOptions | JsonSaveOptions | CsvSaveOptions | ParquetSaveOptions;

export type TimeUnit = "ms" | "us" | "ns";

/** An `"integer"` takes whole numbers, and a `"bigint"` also bigints. CSV and JSON set no limit of `bits`. */
export interface IntegerType {
  readonly kind: "integer" | "bigint";
  readonly bits?: 8 | 16 | 32 | 64;
  readonly isSigned: boolean;
}

export interface DecimalType {
  readonly kind: "decimal";
  readonly precision: number;
  readonly scale: number;
}

/** A timestamp without a `unit` takes any `Date`. One that is not UTC holds a clock's reading, in no time zone. */
export interface TimestampType {
  readonly kind: "timestamp";
  readonly unit?: TimeUnit;
  readonly isUtc: boolean;
}

/** A type that has no fields or elements. `"any"` stands for a CSV column whose values are written as they are. */
export type LeafType =
  | { readonly kind: "any" | "string" | "enum" | "uuid" | "json" | "boolean" | "day" | "interval" }
  | { readonly kind: "number"; readonly bits: 16 | 32 | 64 }
  | { readonly kind: "time"; readonly unit: TimeUnit; readonly isUtc: boolean }
  | { readonly kind: "bytes"; readonly length?: number }
  | IntegerType
  | DecimalType
  | TimestampType;

/** A column's type as workers get it. Inputs bring more types than a user can declare. */
export type FieldType =
  | LeafType
  | { readonly kind: "list"; readonly element: FieldType }
  | { readonly kind: "struct"; readonly fields: readonly Field[] }
  | { readonly kind: "map"; readonly key: FieldType; readonly value: FieldType };

export interface Field {
  readonly name: string;
  readonly type: FieldType;
}

/** What is known of a save's columns before any record is seen. */
export interface KnownSchemas {
  /** The different schemas of the job's Parquet and CSV inputs. Their types hold only while the values fit. */
  readonly inputs: readonly (readonly Field[])[];
  /** The columns whose types the user has declared. */
  readonly declared: readonly Field[];
}

/** The columns of the files that a folder holds. */
export interface FolderSchema {
  readonly fields: readonly Field[];
  /**
   * What is known of the folder's CSV files. If `hasHeader` is unknown, `fields` are named after the first rows' cells.
   */
  readonly csv?: { readonly delimiter?: string; readonly hasHeader?: boolean };
}

/** The columns that a save must fit, and those of its options that bear on that. */
export interface FolderFit extends FolderSchema {
  readonly declaredNames: readonly string[];
  readonly delimiter: string;
  readonly header: boolean;
}

/** Where a save's tasks write, as its committer decides. */
export interface SaveTarget {
  /** Where workers write: the output folder, or the relay folder. */
  readonly folder: string;
  /** The driver copies the parts out of `folder`, so they are finished there under each attempt's own name. */
  readonly isRelayed: boolean;
  /** Part names have this text between their number and their extension. */
  readonly partSuffix: string;
  /** The number in the name of the first partition's part. */
  readonly firstPart: number;
  /** This is absent if each partition gets its own files, however small. */
  readonly gathering?: Gathering;
  /** This is absent if no file with columns stays in the folder. */
  readonly fit?: FolderFit;
}

/** Tells a task to hold back its small outputs, for a second step to join with other tasks'. */
export interface Gathering {
  readonly scratchFolder: string;
  readonly smallBytes: number;
}

/** What one task had for one folder, when that was too little for a file of its own. */
export interface HeldOutput {
  /** `""`, or `name=value/` once for each field of `partitionBy`. */
  readonly folder: string;
  readonly partition: number;
  readonly piece: number;
  readonly bytes: number;
  /** The bytes themselves, or their place in a scratch object. */
  readonly content: Uint8Array | { readonly url: string; readonly start: number };
}

/** A file that joins held outputs. It takes the name that this partition and piece would have given it. */
export interface GatheredFile extends Pick<HeldOutput, "folder" | "partition" | "piece"> {
  readonly outputs: readonly HeldOutput[];
}

/** All that a worker needs to write its part of a save. */
export interface SaveSpec extends SaveTarget {
  readonly format: SaveFormat;
  readonly compression: ParquetCompression;
  readonly partitionBy: readonly string[];
  /** The files' columns, so without those of `partitionBy`. Absent where records need no schema, or until it is inferred. */
  readonly fields?: readonly Field[];
  readonly inference?: Inference;
  /** The fields of the `types` option, which each record is checked against. */
  readonly typedFields: readonly Field[];
  /** Tells a JSON save which fields are days. */
  readonly known?: KnownSchemas;
  readonly csv?: { readonly delimiter: string; readonly header: boolean; readonly forSpreadsheet: boolean };
}

/** Whether the save can take its rows as a Parquet input stores them. Where inputs differ, the values choose the types. */
export function takesCarriedRows({ format, partitionBy, inference }: SaveSpec): boolean {
  return format === "parquet" && partitionBy.length === 0 && (inference?.known.inputs.length ?? 1) === 1;
}

export interface StagedFile {
  /** The file's path below the output folder, with `/` between names. */
  readonly path: string;
  readonly staged: StagedObject;
}

/** A finished object in the relay folder, for the driver to copy to `path`. */
export interface RelayedFile {
  readonly path: string;
  readonly relayUrl: string;
}

export type WrittenFile = StagedFile | RelayedFile;

/** What one attempt wrote. None of it is visible until the driver publishes it. */
export interface WrittenPart {
  readonly records: number;
  readonly files: readonly WrittenFile[];
  readonly held: readonly HeldOutput[];
  /** The `partitionBy` fields that some record had. One that no record has is a typing error. */
  readonly partitionFieldsSeen: readonly string[];
  /** The same, for the fields of the `types` option. */
  readonly typedFieldsSeen: readonly string[];
  /** The report is present if the save infers its columns. */
  readonly drafted?: DraftReport;
}

/** The kinds of value seen at one place in some records. Sketches of partitions merge into the save's schema. */
export interface SchemaSketch {
  /** The kinds of scalar, and the names of kinds that no column can hold. */
  scalars: string[];
  /** The kinds of those types, among the inputs' for this place, that some value does not keep. */
  misfits: string[];
  /** The fields of the objects seen at this position, in order of first sight. */
  fields?: [name: string, sketch: SchemaSketch][];
  /** The elements of the arrays seen at this position. */
  element?: SchemaSketch;
  /** The keys and values of the `Map`s seen at this position. */
  entry?: [key: SchemaSketch, value: SchemaSketch];
}

// A save with no schema computes its RDD once. Each task writes drafts: files with the columns that its own records
// have shown. The driver then settles the columns, and has only those drafts written again that have others.

/** Tells a task that the save's columns come from its records. */
export interface Inference {
  readonly known: KnownSchemas;
  /** The CSV option as it was given. */
  readonly header: boolean | undefined;
  /** An unfinished upload cannot be read, so a draft that is staged on S3 has a copy in this scratch folder. */
  readonly copyFolder: string;
}

/** The columns that a draft is encoded with. */
export interface DraftColumns {
  /** The fields are undefined for CSV rows that are arrays. */
  readonly fields: readonly Field[] | undefined;
  /** The decimal columns of a CSV file whose values were strings, and not numbers. */
  readonly textDecimals: readonly string[];
}

/** A complete file, and after it blocks of any records that came once its columns had ceased to fit. */
export interface Draft {
  /** `""`, or `name=value/` once for each field of `partitionBy`. */
  readonly folder: string;
  readonly path: string;
  /** A URL at which any worker can read the draft. */
  readonly url: string;
  readonly isCopy: boolean;
  /** The records in the complete file, and its size before any gzip. */
  readonly fileRecords: number;
  readonly fileBytes: number;
  readonly hasBlocks: boolean;
}

/** Drafts of one task that share their columns. If there are no `columns`, the drafts hold only blocks. */
export interface DraftGroup {
  readonly partition: number;
  readonly piece: number;
  readonly columns: DraftColumns | undefined;
  readonly drafts: readonly Draft[];
}

/** What one attempt saw and drafted. */
export interface DraftReport {
  readonly sketch: SchemaSketch;
  readonly groups: readonly DraftGroup[];
}
