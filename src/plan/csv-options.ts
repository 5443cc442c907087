import type { TextOptions } from "./file-options.ts";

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
