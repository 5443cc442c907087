// S3 cannot revoke a delete, and a paused driver may send one at any later time. An ETag is no guard: equal bytes have
// equal ETags, and some stores ignore it. So a driver first leaves a notice of what it will delete, and removes it when
// the store has answered. No later save uses a name that is in a notice.
import { HibanaError, hasCode } from "../../core/errors.ts";
import { thisMachine } from "../../executors/lease.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";
import { readIfPresent } from "../../storage/read-if-present.ts";
import { baseName, isS3Url, joinUrl, parentUrl } from "../../storage/urls.ts";
import { isKnownDead } from "./folder-claim.ts";
import { isDeleteNotice, NOTICE_PREFIX } from "./output-names.ts";

const FORMAT_VERSION = 1;

/** Gives the notice's URL. The caller must check its fence after this, so that every later save finds the notice. */
export async function writeDeleteNotice(
  store: ObjectStore,
  folder: string,
  id: string,
  paths: readonly string[],
): Promise<string> {
  const url = joinUrl(folder, NOTICE_PREFIX + id);
  const notice = { version: FORMAT_VERSION, machine: thisMachine(), pid: process.pid, paths };
  await store.write(url, Buffer.from(JSON.stringify(notice)));
  return url;
}

/** Throws if an earlier driver may still delete one of these paths. The caller must have revoked the earlier fences. */
export async function refuseNoticedNames(store: ObjectStore, folder: string, paths: readonly string[]): Promise<void> {
  if (!isS3Url(folder)) return;
  const urls = new Set(paths.map((path) => joinUrl(folder, path)));
  for (const { url } of [...(await noticesWithin(store, folder)), ...(await noticesAbove(store, folder))]) {
    const notice = await readIfPresent(store, url);
    if (notice === undefined || isKnownDead(notice)) continue;
    const noticed = decodePaths(notice)?.map((path) => joinUrl(parentUrl(url), path));
    const atRisk = noticed === undefined ? "any of its files" : noticed.find((file) => urls.has(file));
    if (atRisk === undefined) continue;
    throw new HibanaError(
      "OUTPUT_EXISTS",
      `Cannot save to ${folder}: an earlier save stopped while it was deleting files. If its program is only paused, ` +
        `it may still delete ${atRisk}. Let that program end or kill it, then delete ${url} if it is still there, ` +
        "and save again. Or choose another folder.",
    );
  }
}

/** Removes the notices of drivers that are known to have died. */
export async function removeDeadNotices(store: ObjectStore, folder: string): Promise<void> {
  if (!isS3Url(folder)) return;
  for (const { url } of await noticesWithin(store, folder)) {
    const notice = await readIfPresent(store, url);
    if (notice !== undefined && isKnownDead(notice)) await store.delete([url]);
  }
}

async function noticesWithin(store: ObjectStore, folder: string): Promise<ObjectInfo[]> {
  return noticesAmong(await store.list(folder));
}

/** A save's names may have folders in them, so a save to any folder above may have had files in this one. */
async function noticesAbove(store: ObjectStore, folder: string): Promise<ObjectInfo[]> {
  const notices: ObjectInfo[] = [];
  try {
    for (let inner = folder; parentUrl(inner) !== inner; inner = parentUrl(inner)) {
      notices.push(...noticesAmong((await store.listLevel(parentUrl(inner), NOTICE_PREFIX)).objects));
    }
  } catch (error) {
    // Rights may be granted for this folder alone.
    if (!hasCode(error, "ACCESS_DENIED")) throw error;
  }
  return notices;
}

function noticesAmong(objects: readonly ObjectInfo[]): ObjectInfo[] {
  return objects.filter(({ url }) => isDeleteNotice(baseName(url)));
}

/** Gives nothing for a notice that is damaged or of a later release. */
function decodePaths(notice: Buffer): string[] | undefined {
  try {
    const { version, paths } = JSON.parse(notice.toString());
    return version === FORMAT_VERSION ? paths.map(String) : undefined;
  } catch {
    return undefined;
  }
}
