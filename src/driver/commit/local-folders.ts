// This file deals with what a disk has and S3 lacks: links, renames, names that ignore case, and empty folders.
import { readdir, realpath, rename, rmdir } from "node:fs/promises";
import path from "node:path";
import { HibanaError } from "../../core/errors.ts";
import { onDisk, unlessMissing } from "../../storage/disk-errors.ts";
import { isS3Url } from "../../storage/urls.ts";

/** Gives the same URL for every path that leads to one file or folder. */
export async function trueUrl(url: string): Promise<string> {
  return isS3Url(url) ? url : ((await onDisk("read", url, () => realpath(url).catch(unlessMissing))) ?? url);
}

/** Refuses partition folders that are really somewhere else, where publishing would replace the wrong files. */
export async function refuseAliases(folder: string, partitionFolders: Iterable<string>): Promise<void> {
  if (isS3Url(folder)) return;
  const trueFolder = await trueUrl(folder);
  for (const below of partitionFolders) {
    const expected = path.resolve(trueFolder, below);
    const actual = await trueUrl(expected);
    if (actual === expected) continue;
    throw new HibanaError(
      "OUTPUT_EXISTS",
      `Cannot save to ${expected}: it is another name for ${actual}. ` +
        "Remove the link, or, on a disk that ignores case, give the folders' names or partitionBy values one case.",
    );
  }
}

/** Gives the folders that writing to this one would create, innermost first. */
export async function missingFolders(folder: string): Promise<string[]> {
  const missing: string[] = [];
  for (let next = folder; !isS3Url(next) && next !== path.dirname(next); next = path.dirname(next)) {
    if ((await onDisk("read", next, () => realpath(next).catch(unlessMissing))) !== undefined) break;
    missing.push(next);
  }
  return missing;
}

export async function removeEmptyFolders(folder: string, isOwn: (name: string) => boolean): Promise<void> {
  if (isS3Url(folder)) return;
  for (const entry of (await readdir(folder, { withFileTypes: true }).catch(unlessMissing)) ?? []) {
    if (!entry.isDirectory() || !isOwn(entry.name)) continue;
    const child = path.join(folder, entry.name);
    await removeEmptyFolders(child, isOwn);
    await removeIfEmpty([child]);
  }
}

export function renameIfPresent(from: string, to: string): Promise<void> {
  return onDisk("delete", from, () => rename(from, to).catch(unlessMissing));
}

export async function removeIfEmpty(folders: readonly string[]): Promise<void> {
  for (const folder of folders) await rmdir(folder).catch(() => {});
}
