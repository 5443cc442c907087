import type { StagedObject } from "../core/staged-object.ts";

export type SaveFormat = "text" | "csv" | "json" | "parquet" | "object";

/** `"integer"` is a whole `number` and `"date"` an instant. In Parquet, `"integer"` has 32 bits and `"bigint"` 64. */
export type ScalarType = "string" | "number" | "integer" | "bigint" | "boolean" | "date" | "bytes";

/** A column's type. Any column may also hold `null`. Decimals are given as strings, such as `"12.50"`. */
export type ColumnType =
  | ScalarType
  | `decimal(${number},${number})`
  | { readonly list: ColumnType }
  | { readonly struct: SaveSchema }
  | { readonly map: readonly [key: ColumnType, value: ColumnType] };

/** Columns by name, in the order in which they are written. */
export type SaveSchema = { readonly [column: string]: ColumnType };

export interface SaveOptions {
  /**
   * Without it, a folder that holds anything is refused. `true` replaces an earlier save; with `partitionBy`, only
   * the partition folders that this save writes. `"all"` replaces those that it does not write, too.
   */
  readonly overwrite?: boolean | "all";
  /** `"none"` by default. */
  readonly compression?: "none" | "gzip";
  /** Fields whose values become `name=value/` folders. CSV, JSON and Parquet files leave those fields out. */
  readonly partitionBy?: readonly string[];
}

export interface JsonSaveOptions extends SaveOptions {
  /** The fields that a record may have, and their types. A record that does not fit fails the save. */
  readonly schema?: SaveSchema;
}

export interface CsvSaveOptions extends SaveOptions {
  /** The columns and their types. Without it, a pass over the data finds the columns first. */
  readonly schema?: SaveSchema;
  /** One character: `","` by default. */
  readonly delimiter?: string;
  /** Whether each file starts with the column names. By default it does, unless rows are arrays with no `schema`. */
  readonly header?: boolean;
  /** Adds a BOM, ends lines with CRLF, and puts `'` before text that a spreadsheet would run as a formula. */
  readonly forSpreadsheet?: boolean;
}

export type ParquetCompression = "none" | "snappy" | "gzip";

export interface ParquetSaveOptions extends Omit<SaveOptions, "compression"> {
  /** The columns and their types. Without it, a pass over the data infers them first. */
  readonly schema?: SaveSchema;
  /** Of the pages inside each file: `"snappy"` by default. */
  readonly compression?: ParquetCompression;
}

export type AnySaveOptions = SaveOptions | JsonSaveOptions | CsvSaveOptions | ParquetSaveOptions;

/** A column as workers get it. `"any"` stands for a CSV column whose type was not declared. */
export type FieldType =
  | { readonly kind: ScalarType | "any" }
  | { readonly kind: "decimal"; readonly precision: number; readonly scale: number }
  | { readonly kind: "list"; readonly element: FieldType }
  | { readonly kind: "struct"; readonly fields: readonly Field[] }
  | { readonly kind: "map"; readonly key: FieldType; readonly value: FieldType };

export interface Field {
  readonly name: string;
  readonly type: FieldType;
}

/** Where a save's tasks write, as its committer decides. */
export interface SaveTarget {
  /** Where workers write: the output folder, or the relay folder. */
  readonly folder: string;
  /** The driver copies the parts out of `folder`, so they are finished there under each attempt's own name. */
  readonly isRelayed: boolean;
}

/** All that a worker needs to write its part of a save. */
export interface SaveSpec extends SaveTarget {
  readonly format: SaveFormat;
  readonly compression: ParquetCompression;
  readonly partitionBy: readonly string[];
  /** The files' columns, so without those of `partitionBy`. Absent where records need no schema. */
  readonly fields?: readonly Field[];
  readonly csv?: { readonly delimiter: string; readonly header: boolean; readonly forSpreadsheet: boolean };
}

export interface StagedFile {
  /** Below the output folder, with `/` between names. */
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
  /** The `partitionBy` fields that some record had. One that no record has is a typing error. */
  readonly partitionFieldsSeen: readonly string[];
}

/** The kinds of value seen at one place in some records. Sketches of partitions merge into the save's schema. */
export interface SchemaSketch {
  /** Scalar types, and the names of kinds that no column can hold. */
  scalars: string[];
  /** Present once an object was seen here: its fields, in order of first sight. */
  fields?: [name: string, sketch: SchemaSketch][];
  /** Present once an array was seen here. */
  element?: SchemaSketch;
  /** Present once a `Map` was seen here. */
  entry?: [key: SchemaSketch, value: SchemaSketch];
}
