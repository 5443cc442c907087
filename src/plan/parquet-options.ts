import type { FileOptions, FolderOptions } from "./file-options.ts";

export interface ParquetOptions extends FileOptions, FolderOptions {
  /** Reads only these top-level columns. */
  readonly columns?: readonly string[];
  /** A string that is not UTF-8 fails the job, or has U+FFFD for its invalid bytes with `"replace"`. */
  readonly onInvalidBytes?: "fail" | "replace";
  /**
   * A decimal is a number, and one that a number would change fails the job. `"number"` rounds it instead, and
   * `"string"` gives every decimal as a string.
   */
  readonly decimals?: "exact" | "number" | "string";
  /**
   * A timestamp is a `Date`, and a `PreciseDate` where it has digits below a millisecond. `"date"` drops those digits;
   * `"string"` gives ISO 8601 strings.
   */
  readonly timestamps?: "exact" | "date" | "string";
  /** The calendar in which dates before 15 October 1582 were written. By default, each file's footer says. */
  readonly calendar?: "auto" | "julian" | "gregorian";
  /**
   * Every row has the columns of all the files, with `null` for those that its own file lacks. `false` gives each row
   * the columns and types of its own file, and saves reading every footer before the job starts.
   */
  readonly mergeSchema?: boolean;
}
