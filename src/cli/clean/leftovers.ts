import { lstat, readdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { TEMPORARY_FOLDER_PREFIX } from "../../driver/backend.ts";
import { unlessMissing } from "../../storage/disk-errors.ts";
import { KeyLayout } from "../../storage/key-layout.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";
import { baseName, isInside, isS3Url, namesBelow, parentUrl } from "../../storage/urls.ts";
import { type Liveness, livenessByLease, livenessBySilence } from "./liveness.ts";

/** One context's scratch data in one place. */
export interface Scratch extends Liveness {
  readonly place: string;
  readonly contextId: string;
  readonly folders: readonly string[];
  readonly lease?: string;
}

const CONTEXT_ID = /^[0-9a-f]{16}$/;
/** What Hibana puts directly in a context's folders: `p12`, `attachment-3`, `workers`, and their unfinished files. */
const SCRATCH_NAME = /^\.?(p\d+$|workers$|output$|(attachment|checkpoint|input|reply|request|spool)-\d+)/;

export async function scratchInWorkDir(store: ObjectStore, workDir: string, idleHours: number): Promise<Scratch[]> {
  // A driver writes its lease first and removes it last, so data seen before its lease is missed has no driver.
  const foldersById = await contextFolders(store, workDir);
  const leases = (await store.listLevel(KeyLayout.leaseFolder(workDir))).objects;
  const leaseById = new Map(leases.map((lease) => [baseName(lease.url), lease]));

  const found: Scratch[] = [];
  for (const contextId of new Set([...foldersById.keys(), ...leaseById.keys()])) {
    if (!CONTEXT_ID.test(contextId)) continue;
    const lease = leaseById.get(contextId);
    const folders = foldersById.get(contextId) ?? [];
    const liveness = await (lease ? livenessByLease(store, lease, idleHours) : livenessWithoutLease(store, folders));
    if (liveness) found.push({ ...liveness, place: workDir, contextId, folders, lease: lease?.url });
  }
  return found;
}

export async function scratchInTemporaryFolder(store: ObjectStore, idleHours: number): Promise<Scratch[]> {
  const found: Scratch[] = [];
  for (const name of (await readdir(tmpdir())).sort()) {
    const contextId = name.slice(TEMPORARY_FOLDER_PREFIX.length);
    if (!name.startsWith(TEMPORARY_FOLDER_PREFIX) || !CONTEXT_ID.test(contextId)) continue;
    const folder = join(tmpdir(), name);
    const stats = await lstat(folder).catch(unlessMissing);
    if (!stats?.isDirectory() || stats.uid !== (process.getuid?.() ?? stats.uid)) continue;
    const lease = await store.stat(new KeyLayout(folder, contextId).lease);
    // The folder is made just before its lease.
    const liveness = lease
      ? await livenessByLease(store, lease, idleHours)
      : livenessBySilence("it has no lease, and", newestMs(await store.list(folder), stats.mtimeMs), idleHours);
    if (liveness) found.push({ ...liveness, place: tmpdir(), contextId, folders: [folder] });
  }
  return found;
}

/** By context id. On S3 a folder that holds only unfinished uploads is in no listing. */
async function contextFolders(store: ObjectStore, workDir: string): Promise<Map<string, string[]>> {
  const parents = new KeyLayout(workDir, "any").folders.map(parentUrl);
  const listings = await Promise.all(parents.map((parent) => store.listLevel(parent)));
  const folders = new Set(listings.flatMap((listing) => listing.folders));
  for (const { url } of isS3Url(workDir) ? await store.listStaged(workDir) : []) {
    const parent = parents.find((each) => isInside(each, parentUrl(parentUrl(url))));
    if (parent) folders.add(`${parent}/${namesBelow(parent, url)[0]}`);
  }
  const byId = new Map<string, string[]>();
  for (const folder of folders) byId.set(baseName(folder), [...(byId.get(baseName(folder)) ?? []), folder]);
  return byId;
}

/** With no lease to vouch for them, the folders count as Hibana's only if all that they hold looks so. */
async function livenessWithoutLease(store: ObjectStore, folders: readonly string[]): Promise<Liveness | undefined> {
  for (const folder of folders) {
    const { objects, folders: inner } = await store.listLevel(folder);
    const names = [...objects.map(({ url }) => url), ...inner].map(baseName);
    if (!names.every((name) => SCRATCH_NAME.test(name))) return undefined;
  }
  return { dead: true, reason: "its lease is gone" };
}

function newestMs(objects: readonly ObjectInfo[], atLeastMs: number): number {
  return objects.reduce((newest, { modifiedMs }) => Math.max(newest, modifiedMs), atLeastMs);
}
