import { HibanaError, hasCode } from "../core/errors.ts";

/** A fault of the store that waiting does not cure, such as a full disk or a request that S3 finds invalid. */
export class LastingStorageError extends HibanaError {
  constructor(message: string, cause: unknown) {
    super("STORAGE", message, { cause });
  }
}

/** What was being synced must be written anew: a second sync may succeed although the disk has dropped the bytes. */
export class SyncError extends LastingStorageError {}

/** Tells whether another attempt may get past an error of the store. */
export function isPassingFault(error: unknown): error is HibanaError & { code: "STORAGE" } {
  return hasCode(error, "STORAGE") && !(error instanceof LastingStorageError);
}

export function inputChanged(url: string): HibanaError {
  return new HibanaError(
    "INPUT_CHANGED",
    `${url} changed while it was being used. Define the RDD again once nothing is writing to it.`,
  );
}

export function stagedObjectLost(url: string): HibanaError {
  return new HibanaError("NOT_FOUND", `The data written for ${url} was removed before it was published. Save again.`);
}
