export type FileFormat = "text" | "csv" | "json" | "parquet" | "object" | "wholeText" | "binary";

export interface FileOptions {
  /** Bytes of input to a partition. By default, enough to give every worker a share. */
  readonly splitBytes?: number;
  /** At least this many partitions, as far as the files can be split. */
  readonly minPartitions?: number;
  /** Gives `[path, record]` in place of each record. */
  readonly withPath?: boolean;
}

export interface TextOptions extends FileOptions {
  /** Any label that `TextDecoder` knows, such as `"windows-1252"`. UTF-8 by default; a byte order mark overrides it. */
  readonly encoding?: string;
  /** Bytes that are not valid in the encoding make a record malformed, or become U+FFFD with `"replace"`. */
  readonly onInvalidBytes?: "fail" | "replace";
  /** A malformed record fails the job, or is dropped and counted in the job's `badRecords` with `"skip"`. */
  readonly onBadRecord?: "fail" | "skip";
  /** A longer line or record fails the job. 64 MiB by default. */
  readonly maxRecordBytes?: number;
}

interface CsvValues {
  string: string;
  number: number | null;
  integer: number | null;
  bigint: bigint | null;
  boolean: boolean | null;
  date: Date | null;
}

export type CsvType = keyof CsvValues;

/** Types by column name. Letter case and surrounding spaces in the file's header do not matter. */
export type CsvSchema = Readonly<Record<string, CsvType>>;

/** A row read with a schema. An empty cell is `null`, except in a `"string"` column. */
export type CsvRow<Schema extends CsvSchema> = { -readonly [Column in keyof Schema]: CsvValues[Schema[Column]] };

export interface CsvOptions<Schema extends CsvSchema = CsvSchema> extends TextOptions {
  /** With `false` the first row is data, and rows are arrays; or objects, if `schema` names the columns in order. */
  readonly header?: boolean;
  /** By default a comma, semicolon, tab or bar: whichever each file uses. */
  readonly delimiter?: string;
  /** Lines to pass over at the top of each file, such as a title. */
  readonly skipLines?: number;
  /** Lines that start with this are passed over. */
  readonly comment?: string;
  /** Converts the named columns. The others stay strings. */
  readonly schema?: Schema;
  /** The decimal mark under a `schema`. Needed only where the file leaves `1,234` or `1.234` open. */
  readonly decimal?: "." | ",";
  /** The order of day, month and year under a `schema`. Needed only where the file leaves `01/02/2026` open. */
  readonly dateOrder?: "dmy" | "mdy" | "ymd";
  /** Cells that stand for `null` in columns that `schema` converts, such as `["NA"]`. An empty cell always does. */
  readonly nullValues?: readonly string[];
  /** Rows of nothing but delimiters are passed over, except in saved `part-00000` files, where they are data. */
  readonly emptyRows?: "skip" | "keep";
  /** A row with more or fewer cells than the header is malformed. `"pad"` fills short rows with empty cells. */
  readonly onShortRow?: "fail" | "pad";
  /** How a quote is written inside a quoted cell: doubled by default, or after a backslash, as Spark writes it. */
  readonly escape?: '"' | "\\";
}

export interface JsonOptions extends TextOptions {
  /**
   * `"lines"`: one record a line. `"array"`: the elements of one array. `"values"`: one value after another, each on
   * any number of lines. By default, whichever each file holds.
   */
  readonly layout?: "lines" | "array" | "values";
  /** A decimal with more digits than a number holds is a string. `"number"` rounds it. */
  readonly decimals?: "exact" | "number";
}

export interface ParquetOptions extends FileOptions {
  /** Reads only these top-level columns. */
  readonly columns?: readonly string[];
  /** A string that is not UTF-8 fails the job, or has U+FFFD for its invalid bytes with `"replace"`. */
  readonly onInvalidBytes?: "fail" | "replace";
  /** A decimal is a string. `"number"` rounds it to a number. */
  readonly decimals?: "exact" | "number";
  /**
   * A timestamp is a `Date`, or an ISO 8601 string where a `Date` would lose digits. `"date"` drops those digits;
   * `"string"` gives strings throughout.
   */
  readonly timestamps?: "exact" | "date" | "string";
}

/** The options of any format. `fileScan` has checked that only its own are set. */
export type ScanOptions = CsvOptions & JsonOptions & ParquetOptions;

export interface FileScan {
  readonly format: FileFormat;
  readonly options: ScanOptions;
}

/** From the `name=value` folders above a file, outermost first. */
export type PartitionColumns = readonly (readonly [name: string, value: string | null])[];

/** One byte range of one file. Formats add their own plain fields, such as a CSV header. */
export interface FileSplit {
  /** As the user knows the file: for messages and `withPath`. */
  readonly path: string;
  /** Where a worker reads it. Differs from `path` for a local file that was uploaded for Lambda. */
  readonly url: string;
  readonly version: string;
  readonly fileBytes: number;
  readonly start: number;
  readonly end: number;
  readonly partitionColumns?: PartitionColumns;
}
