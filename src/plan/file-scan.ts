import type { CsvOptions } from "./csv-options.ts";
import type { FieldNeeds } from "./field-needs.ts";
import type { JsonOptions } from "./file-options.ts";
import type { ParquetOptions } from "./parquet-options.ts";
import type { RowCondition } from "./row-condition.ts";

/** The options of any format. `fileScan` has checked that only its own are set. */
export type ScanOptions = CsvOptions & JsonOptions & ParquetOptions;

export interface FileScan {
  /** A name in the table of formats. */
  readonly format: string;
  readonly options: ScanOptions;
  /** What the job reads of each record. A reader may leave out the rest. By default it is everything. */
  readonly fields?: FieldNeeds;
  /** The filters that every record meets next, in order. A reader may skip rows that they rule out. */
  readonly conditions?: readonly RowCondition[];
  /**
   * It is set if the records meet only filters, which read these fields, and then a save that takes carried rows.
   * A reader may then give records that carry their rows.
   */
  readonly fieldsBeforeSave?: FieldNeeds;
}

/** The fields that the `name=value` folders above a file give, outermost first. */
export type PartitionColumns = readonly (readonly [name: string, value: string | null])[];

/** A file is a part of a finished save, or its name was spelled out. One that was only found has no origin. */
export type FileOrigin = "saved" | "named";

/** One byte range of one file. Formats add their own plain fields, such as a CSV header. */
export interface FileSplit {
  /** The file's path as the user knows it, for messages and `withPath`. */
  readonly path: string;
  /** The URL that a worker reads. It differs from `path` for a local file that was uploaded for Lambda. */
  readonly url: string;
  readonly version: string;
  readonly fileBytes: number;
  readonly start: number;
  readonly end: number;
  readonly partitionColumns?: PartitionColumns;
  readonly origin?: FileOrigin;
  /** For CSV, the header of a file of the same source that has every column of the schema. */
  readonly knownColumns?: readonly string[];
}
