import { setImmediate as nextTurn } from "node:timers/promises";
import { HibanaError, messageOf } from "../core/errors.ts";
import { LastingStorageError } from "./store-errors.ts";

/** Waiting cures none of these: the path cannot be written. */
const LASTING_ERRNOS = ["EFBIG", "ENAMETOOLONG", "ENOTDIR", "EISDIR", "EEXIST", "ELOOP"];
const OTHER_DISK = "Temporary files go to the context's workDir, or else to TMPDIR.";

export function hasErrno(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? "");
}

/** For `catch`: a path that leads nowhere gives nothing, and any other fault is thrown on. */
export function unlessMissing(error: unknown): undefined {
  if (hasErrno(error, "ENOENT", "ENOTDIR", "ELOOP")) return undefined;
  throw error;
}

export function diskError(verb: string, path: string, cause: unknown): HibanaError {
  if (cause instanceof HibanaError) return cause;
  const failed = `Cannot ${verb} ${path}`;
  if (hasErrno(cause, "EROFS")) {
    const message = `${failed}: the disk is read-only (EROFS). Use a folder on another disk. ${OTHER_DISK}`;
    return new HibanaError("ACCESS_DENIED", message, { cause });
  }
  if (hasErrno(cause, "EACCES", "EPERM")) {
    return new HibanaError("ACCESS_DENIED", `${failed}: ${messageOf(cause)}. Check its permissions.`, { cause });
  }
  if (verb === "read" && hasErrno(cause, "ENOENT", "ENOTDIR", "EISDIR", "ELOOP")) {
    return new HibanaError("NOT_FOUND", `${failed}: there is no such file.`, { cause });
  }
  if (hasErrno(cause, "ENOSPC", "EDQUOT")) {
    const reason = hasErrno(cause, "ENOSPC") ? "the disk is full (ENOSPC)" : "your disk quota is full (EDQUOT)";
    const message = `${failed}: ${reason}. Free some space, or use a folder on another disk. ${OTHER_DISK}`;
    return new LastingStorageError(message, cause);
  }
  if (hasErrno(cause, ...LASTING_ERRNOS)) return new LastingStorageError(`${failed}: ${messageOf(cause)}`, cause);
  return new HibanaError("STORAGE", `${failed}: ${messageOf(cause)}`, { cause });
}

/**
 * For a few quick system calls. Each trip to the thread pool costs many times the call itself, so they are made
 * synchronously, after a turn of the event loop that lets timers and messages through.
 */
export function briefly<T>(verb: string, path: string, work: () => T): Promise<T> {
  return onDisk(verb, path, () => nextTurn().then(work));
}

export async function onDisk<T>(verb: string, path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw diskError(verb, path, error);
  }
}
