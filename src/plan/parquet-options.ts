import type { FileOptions } from "./file-options.ts";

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
