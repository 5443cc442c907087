import { setImmediate as nextTurn } from "node:timers/promises";
import { HibanaError, messageOf } from "../core/errors.ts";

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
  if (hasErrno(cause, "EACCES", "EPERM", "EROFS")) {
    return new HibanaError("ACCESS_DENIED", `${failed}: ${messageOf(cause)}. Check its permissions.`, { cause });
  }
  if (verb === "read" && hasErrno(cause, "ENOENT", "ENOTDIR", "EISDIR", "ELOOP")) {
    return new HibanaError("NOT_FOUND", `${failed}: there is no such file.`, { cause });
  }
  if (hasErrno(cause, "ENOSPC", "EDQUOT")) {
    return new HibanaError("STORAGE", `${failed}: the disk is full. Free some space, or use another disk.`, { cause });
  }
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
