// A local file's version is its size and modification time, and then a stamp that tells it from a file that took its
// place. A copy or a restore has another stamp, so the stamp is never stored.
import type { BigIntStats } from "node:fs";

const STAMPED = /^(?<stored>\d+--?\d+)@(?<inode>-?\d+):(?<born>-?\d+):(?<changed>-?\d+)$/;

export function versionOf({ size, mtimeNs, ino, birthtimeNs, ctimeNs }: BigIntStats): string {
  return `${size}-${mtimeNs}@${ino}:${birthtimeNs}:${ctimeNs}`;
}

/** The part of a version that may outlive a context. */
export function storedVersion(version: string): string {
  return STAMPED.exec(version)?.groups?.stored ?? version;
}

/** `cp -p`, `tar` and build tools set a file's modification time, but no program can set this one. S3 has none. */
export function changeTimeIn(version: string): string | undefined {
  return STAMPED.exec(version)?.groups?.changed;
}

/** Either may be a stored version. A change of permissions or links leaves a file the same version. */
export function isSameVersion(a: string, b: string): boolean {
  if (a === b) return true;
  if (storedVersion(a) !== storedVersion(b)) return false;
  const [one, other] = [a, b].map((version) => STAMPED.exec(version)?.groups);
  // FAT and some network disks renumber a file that nothing has touched.
  if (!one || !other || one.changed === other.changed) return true;
  // A new file may get a deleted one's number. Where Node cannot learn a time of birth, it gives that of the last change.
  const knowsBirths = one.born !== one.changed || other.born !== other.changed;
  return one.inode === other.inode && (one.born === other.born || !knowsBirths);
}
