import type { FolderOptions, TextOptions } from "./file-options.ts";

interface CsvValues {
  string: string;
  number: number | null;
  integer: number | null;
  bigint: bigint | null;
  boolean: boolean | null;
  date: Date | null;
  day: Date | null;
  "timestamp(us)": Date | null;
  "timestamp(ns)": Date | null;
}

export type CsvType = keyof CsvValues;

/** Types by column name. Letter case and surrounding spaces in the file's header do not matter. */
export type CsvSchema = Readonly<Record<string, CsvType>>;

/** A row read with a schema. An empty cell is `null`, except in a `"string"` column. */
export type CsvRow<Schema extends CsvSchema, Missing = never> = {
  -readonly [Column in keyof Schema]: CsvValues[Schema[Column]] | Missing;
};

export interface CsvOptions<Schema extends CsvSchema = CsvSchema> extends TextOptions, FolderOptions {
  /** With `false`, the first row is data. Rows are then arrays, or objects if `schema` names the columns in order. */
  readonly header?: boolean;
  /** The delimiter is by default a comma, semicolon, tab, bar or Ctrl-A, whichever each file uses. */
  readonly delimiter?: string;
  /** Lines to pass over at the top of each file, such as a title. */
  readonly skipLines?: number;
  /** Lines that start with this are passed over. */
  readonly comment?: string;
  /** Converts the named columns. The others stay strings. */
  readonly schema?: Schema;
  /** The decimal mark under a `schema`. Needed only where the file leaves `1,234` or `1.234` open. */
  readonly decimal?: "." | ",";
  /** A `"number"` cell with more digits than a number holds fails the job, unless `"number"` here rounds it. */
  readonly decimals?: "exact" | "number";
  /** The order of day, month and year under a `schema`. Needed only where the file leaves `01/02/2026` open. */
  readonly dateOrder?: "dmy" | "mdy" | "ymd";
  /** Cells that stand for `null` in any column, such as `["NA"]`. */
  readonly nullValues?: readonly string[];
  /** Whether rows of nothing but delimiters are data. Needed only where the file leaves that open. */
  readonly emptyRows?: "skip" | "keep";
  /** A row with more or fewer cells than the header is malformed. `"pad"` fills short rows with empty cells. */
  readonly onShortRow?: "fail" | "pad";
  /** The character around cells, which is `"` by default. With `false`, quotes are text. */
  readonly quote?: string | false;
  /** A backslash reads what MySQL and Redshift write: escaped delimiters, line ends and quotes, and `\N` for `null`. */
  readonly escape?: '"' | "\\";
  /** With `false`, a backslash escapes only inside quotes, as Spark writes it. */
  readonly escapeUnquoted?: boolean;
  /** With `false`, no quoted cell goes on past its line, so an open quote spoils only one row. */
  readonly multiLine?: boolean;
}

/** `null`, if the options let a cell of text be missing. */
export type MissingText<Options> = Options extends { readonly nullValues: readonly string[] }
  ? null
  : Options extends { readonly escape: "\\" }
    ? Options extends { readonly escapeUnquoted: false }
      ? never
      : null
    : never;
