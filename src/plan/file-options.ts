export interface FileOptions {
  /** Bytes of input to a partition. By default, enough to give every worker a share. */
  readonly splitBytes?: number;
  /** At least this many partitions, as far as the files can be split. */
  readonly minPartitions?: number;
  /** Gives `[path, record]` in place of each record. */
  readonly withPath?: boolean;
  /**
   * Reads the files that are refused when a folder or a glob finds them: manifests, names such as `a.csv.tmp`, a file
   * that a link gives twice, parts that Databricks has not committed, and the files of Delta Lake, Iceberg, Hudi and
   * Spark streaming tables, with their deleted and uncommitted rows.
   */
  readonly rawFiles?: boolean;
}

/** Options of the formats whose records have named fields. */
export interface FolderOptions {
  /** Folders such as `day=2026-01-01` give each record a field. `false` ignores their names. */
  readonly folderColumns?: boolean;
}

export interface SaveBadRecords {
  /** The folder to which each `BadRecord` is appended once, as JSON Lines. */
  readonly saveTo: string;
}

/** A malformed record, as `onBadRecord: { saveTo }` keeps it. */
export interface BadRecord {
  readonly path: string;
  /** In bytes of the file's text, after any decompression. */
  readonly offset: number;
  readonly text: string;
  readonly error: string;
}

export interface TextOptions extends FileOptions {
  /** Any label that `TextDecoder` knows, such as `"windows-1252"`. UTF-8 by default; a byte order mark overrides it. */
  readonly encoding?: string;
  /** Bytes that are not valid in the encoding make a record malformed, or become U+FFFD with `"replace"`. */
  readonly onInvalidBytes?: "fail" | "replace";
  /** Reads a file as text although its first bytes look binary. */
  readonly forceText?: boolean;
  /** `"\n"` ends lines at LF and CRLF, and `"\r"` at CR. By default, whichever each file uses. */
  readonly lineEnd?: "\n" | "\r";
  /**
   * A malformed record fails the job. With `"skip"` it is dropped and counted in the job's `badRecords`, and with
   * `{ saveTo }` also kept in that folder.
   */
  readonly onBadRecord?: "fail" | "skip" | SaveBadRecords;
  /** A longer line or record fails the job. 64 MiB by default. */
  readonly maxRecordBytes?: number;
}

export interface JsonOptions extends TextOptions, FolderOptions {
  /**
   * `"lines"`: no record goes past the end of its line. `"array"`: the records are the elements of the file's arrays.
   * `"values"`: each value is a record, arrays too. By default, a file is one array, or else values.
   */
  readonly layout?: "lines" | "array" | "values";
  /**
   * Decimals are numbers, and by default one that a number would change fails the job. `"number"` rounds it.
   * `"string"` gives every decimal as it is written.
   */
  readonly decimals?: "exact" | "number" | "string";
}
