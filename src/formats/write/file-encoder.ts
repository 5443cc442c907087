import type { Batch } from "../../core/batches.ts";
import type { CarriedRows } from "../carried-rows.ts";

/** Some of a file's bytes. Many of them may come in pieces, which saves copying them. */
export type Encoded = Uint8Array | readonly Uint8Array[];

export function piecesOf(encoded: Encoded): readonly Uint8Array[] {
  return encoded instanceof Uint8Array ? [encoded] : encoded;
}

/** Turns one file's records into its bytes. Each call gives the bytes that are ready, which may be none. */
export interface FileEncoder {
  start(): Uint8Array;
  encode(records: Batch): Encoded;
  /** Takes rows as their input stores them. It gives nothing, and takes none, unless this file stores them alike. */
  copy?(rows: CarriedRows): Encoded | undefined;
  end(): Encoded;
  /** For a format of lines: takes all that another file's encoder gave from `encode`, and gives it as it goes here. */
  adopt?(lines: Uint8Array): Uint8Array;
}

export const NO_BYTES: Uint8Array = new Uint8Array(0);

/** For a format with one line per record. `preamble` opens each file. */
export function lineEncoder(lineOf: (record: unknown) => string, lineEnd: string, preamble: string = ""): FileEncoder {
  return {
    start: () => Buffer.from(preamble),
    encode(records: Batch): Uint8Array {
      const lines = new Array<string>(records.length + 1);
      for (let index = 0; index < records.length; index++) lines[index] = lineOf(records[index]);
      lines[records.length] = "";
      return Buffer.from(lines.join(lineEnd));
    },
    end: () => NO_BYTES,
    adopt: (lines) => lines,
  };
}
