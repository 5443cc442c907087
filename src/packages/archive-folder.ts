import { SCRATCH_LIFETIME_DAYS } from "../plan/deployment.ts";
import { inParallel } from "../storage/in-parallel.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { baseName, joinUrl } from "../storage/urls.ts";
import { writeObject } from "../storage/write-object.ts";
import type { Archive } from "./archive.ts";

/** An archive that may expire within a day is stored again. */
const RENEWAL_MS = (SCRATCH_LIFETIME_DAYS - 1) * 24 * 3600 * 1000;
/** Each upload holds a few parts in memory. */
const UPLOADS_AT_ONCE = 4;

/** Stores, each under its hash, the archives that the folder lacks, and those whose hashes are in `damaged`. */
export async function storeArchives(
  store: ObjectStore,
  folder: string,
  archives: readonly Archive[],
  damaged: ReadonlySet<string> = new Set(),
): Promise<void> {
  const wanted = new Map(archives.map((archive) => [archive.hash, archive]));
  for (const { url, modifiedMs } of await store.list(folder)) {
    if (Date.now() - modifiedMs < RENEWAL_MS && !damaged.has(baseName(url))) wanted.delete(baseName(url));
  }
  await inParallel(
    wanted.values(),
    (archive) => writeObject(store, joinUrl(folder, archive.hash), archive.chunks()),
    UPLOADS_AT_ONCE,
  );
}
