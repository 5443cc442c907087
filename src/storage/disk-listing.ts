import { type BigIntStats, type Dirent, lstatSync, statSync } from "node:fs";
import { readdir, realpath } from "node:fs/promises";
import path from "node:path";
import { briefly, onDisk, unlessMissing } from "./disk-errors.ts";
import { inParallel } from "./in-parallel.ts";
import type { FolderListing, ObjectInfo } from "./object-store.ts";
import { versionOf } from "./versions.ts";

const STATS_IN_A_TURN = 64;

/** Survives a rename, and tells apart two files of one size that were written in one tick of the clock. */
export function identityOf(stats: BigIntStats): string {
  return `${stats.ino}-${stats.size}-${stats.mtimeNs}`;
}

export function infoOf(url: string, stats: BigIntStats): ObjectInfo {
  return { url, bytes: Number(stats.size), version: versionOf(stats), modifiedMs: Number(stats.mtimeMs) };
}

export function statIfPresent(url: string): BigIntStats | undefined {
  try {
    return statSync(url, { bigint: true, throwIfNoEntry: false });
  } catch (error) {
    return unlessMissing(error);
  }
}

/** The path with its links followed. One that leads nowhere stays as it is, for its reader to report. */
export async function realPathOf(url: string): Promise<string> {
  return (await onDisk("read", url, () => realpath(url).catch(unlessMissing))) ?? url;
}

/**
 * Unsorted. Links are followed, except back to a folder that they lie in. Broken ones, pipes and whatever vanishes
 * meanwhile are left out.
 */
export async function readLevel(folder: string, namePrefix: string): Promise<FolderListing> {
  const entries = await entriesOf(folder);
  const listing: FolderListing = { objects: [], folders: [] };
  const urls: string[] = [];
  for (const entry of entries.filter(({ name }) => name.startsWith(namePrefix))) {
    (entry.isDirectory() ? listing.folders : urls).push(path.join(folder, entry.name));
  }
  for (let start = 0; start < urls.length; start += STATS_IN_A_TURN) {
    const group = urls.slice(start, start + STATS_IN_A_TURN);
    for (const [index, stats] of (await briefly("list", folder, () => group.map(statIfPresent))).entries()) {
      if (stats?.isFile()) listing.objects.push(infoOf(group[index], stats));
      else if (stats?.isDirectory() && !leadsBack(group[index], stats)) listing.folders.push(group[index]);
    }
  }
  return listing;
}

/** An entry that is not known to be a folder may still be one. */
async function entriesOf(folder: string): Promise<Pick<Dirent, "name" | "isDirectory">[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(unlessMissing);
  if (entries) return entries;
  // Where a file system gives no types, Node asks for each entry's, and fails as a whole if one has vanished.
  const names = (await readdir(folder).catch(unlessMissing)) ?? [];
  return names.map((name) => ({ name, isDirectory: () => false }));
}

/** Every file at any depth, unsorted. */
export async function readTree(root: string): Promise<ObjectInfo[]> {
  const files: ObjectInfo[] = [];
  for (let folders = statIfPresent(root)?.isDirectory() ? [root] : []; folders.length > 0; ) {
    const inner: string[] = [];
    await inParallel(folders, async (folder) => {
      const level = await readLevel(folder, "");
      for (const object of level.objects) files.push(object);
      for (const child of level.folders) inner.push(child);
    });
    folders = inner;
  }
  return files;
}

/** Whether the folder is also one of those on its own path. */
function leadsBack(folder: string, { dev, ino }: BigIntStats): boolean {
  if (!lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()) return false;
  for (let inner = folder; inner !== path.dirname(inner); inner = path.dirname(inner)) {
    const outer = statIfPresent(path.dirname(inner));
    if (outer?.dev === dev && outer.ino === ino) return true;
  }
  return false;
}
