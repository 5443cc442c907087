export type ErrorCode =
  /** An argument or option that the API does not accept. */
  | "BAD_ARGUMENT"
  /** A function, or something that it captures, cannot run on a worker. */
  | "CANNOT_SHIP"
  /** A record or key that cannot be stored, compared or written. */
  | "BAD_VALUE"
  /** A malformed input file. */
  | "BAD_INPUT"
  /** An input was replaced after it was listed. */
  | "INPUT_CHANGED"
  | "NOT_FOUND"
  | "ACCESS_DENIED"
  /** A save would replace data that it was not asked to. */
  | "OUTPUT_EXISTS"
  /** Another run has taken over the stream's folder. */
  | "STREAM_IN_USE"
  /** A stated limit of size, nesting or time was passed. */
  | "TOO_LARGE"
  /** Stored bytes fail their checksum or end early. */
  | "CORRUPT"
  /** The object store kept failing. The only code that another attempt may cure. */
  | "STORAGE"
  /** A task used up its attempts. */
  | "TASK_FAILED"
  /** The Lambda deployment is missing or misconfigured. */
  | "DEPLOYMENT"
  | "BUDGET"
  | "CANCELLED";

/** Every error that Hibana raises itself. The message names the cause and the remedy. */
export class HibanaError extends Error {
  override readonly name: string = "HibanaError";
  readonly code: ErrorCode;
  /** If a function threw in a task, a copy of the record that it was given, cut to about 16 KB. */
  declare readonly record?: unknown;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is HibanaError {
  return error instanceof HibanaError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
