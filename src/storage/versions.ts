// A local file's version is its size and modification time, and then the time of its last change. `cp -p`, `tar` and build
// tools set the first time, but no program can set the second. A copy or a restore changes it, so it is not stored.
import type { BigIntStats } from "node:fs";

const STAMPED = /^(?<stored>\d+--?\d+)@(?<changed>-?\d+)$/;

export function versionOf({ size, mtimeNs, ctimeNs }: BigIntStats): string {
  return `${size}-${mtimeNs}@${ctimeNs}`;
}

/** The part of a version that may outlive a context. */
export function storedVersion(version: string): string {
  return STAMPED.exec(version)?.groups?.stored ?? version;
}

/** An ETag or a stored version has none. */
export function changeTimeIn(version: string): string | undefined {
  return STAMPED.exec(version)?.groups?.changed;
}

/** Either may be a stored version. A change of permissions cannot be told from a rewrite, so it makes another version too. */
export function isSameVersion(a: string, b: string): boolean {
  return a === b || a === storedVersion(b) || storedVersion(a) === b;
}
