export type FileFormat = "text" | "csv" | "json" | "parquet" | "object" | "wholeText" | "binary";

/** One byte range of one file. Formats add their own plain fields, such as a CSV header or Parquet row groups. */
export interface FileSplit {
  /** As the user knows the file: for messages and `withPath`. */
  readonly path: string;
  /** Where a worker reads it. Differs from `path` for a local file that was uploaded for Lambda. */
  readonly url: string;
  readonly version: string;
  readonly fileBytes: number;
  readonly start: number;
  readonly end: number;
}
