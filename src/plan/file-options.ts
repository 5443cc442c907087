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

export interface JsonOptions extends TextOptions {
  /**
   * `"lines"`: one record a line. `"array"`: the elements of one array. `"values"`: one value after another, each on
   * any number of lines. By default, whichever each file holds.
   */
  readonly layout?: "lines" | "array" | "values";
  /** A decimal with more digits than a number holds is a string. `"number"` rounds it. */
  readonly decimals?: "exact" | "number";
}
