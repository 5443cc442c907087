import { type ErrorCode, HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { BadRecord, TextOptions } from "../../plan/file-options.ts";

const DEFAULT_RECORD_BYTES = 64 * MB;
const SHOWN_CHARACTERS = 60;
const SHOWN_NAMES = 30;

/** A fault at a place in a file's text. Readers count no lines: the line is worked out once the read has failed. */
export class RecordFault extends Error {
  readonly code: ErrorCode;
  /** In bytes of the text, after any decompression. */
  readonly offset: number;

  constructor(code: ErrorCode, offset: number, message: string) {
    super(message);
    this.code = code;
    this.offset = offset;
  }
}

/** A fault in one record, which `onBadRecord: "skip"` would drop. */
export class MalformedRecord extends RecordFault {}

/** Counts a malformed record, or throws. The offset and the text are asked for only if they are needed. */
export type RejectRecord = (problem: string, offsetOf: () => number, textOf: () => string) => void;

/** Hears of a record that is dropped, and is given it if the source saves such records. */
export type OnBadRecord = (record?: BadRecord) => void;

export function rejecter(options: TextOptions, path: string, onBadRecord: OnBadRecord): RejectRecord {
  return (problem, offsetOf, textOf) => {
    if (typeof options.onBadRecord === "object") {
      return onBadRecord({ path, offset: offsetOf(), text: textOf().replace(/\r?\n$|\r$/, ""), error: problem });
    }
    if (options.onBadRecord === "skip") return onBadRecord();
    throw new MalformedRecord("BAD_INPUT", offsetOf(), problem);
  };
}

export function badInput(path: string, problem: string, cause?: unknown): HibanaError {
  return new HibanaError("BAD_INPUT", `Cannot read ${path}: ${problem}`, cause === undefined ? undefined : { cause });
}

export function recordLimitBytes(options: TextOptions): number {
  return options.maxRecordBytes ?? DEFAULT_RECORD_BYTES;
}

export function recordTooLong(offset: number, limitBytes: number, advice: string = ""): RecordFault {
  const problem = `the record is longer than ${limitBytes} bytes. ${advice}If that is right, raise maxRecordBytes.`;
  return new RecordFault("TOO_LARGE", offset, problem);
}

export function invalidBytes(encoding: string): string {
  const remedy = 'Set encoding to the one it was saved in, such as "windows-1252", or set onInvalidBytes: "replace".';
  return `it holds bytes that are not valid ${encoding.toUpperCase()}. ${remedy}`;
}

/** A piece of the input, fit for a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text);
}

export function quotedList(names: readonly string[]): string {
  return names.slice(0, SHOWN_NAMES).map(quoted).join(", ") + (names.length > SHOWN_NAMES ? ", …" : "");
}
