import { access, constants, open } from "node:fs/promises";
import path from "node:path";
import { diskError, hasErrno, unlessMissing } from "./disk-errors.ts";
import { statIfPresent } from "./disk-listing.ts";
import { SyncError } from "./store-errors.ts";
import { isS3Url } from "./urls.ts";

/** Each sync blocks one of the four threads that serve all of a process's file calls. */
export const SYNCS_IN_FLIGHT = 3;

const IS_WINDOWS = process.platform === "win32";

/** Syncs a file's bytes or a folder's names, where the platform and the file system can. */
export async function syncPath(url: string): Promise<void> {
  try {
    // Windows syncs only what is open for writing, and no folder.
    if (IS_WINDOWS && statIfPresent(url)?.isDirectory()) return;
    const file = await open(url, IS_WINDOWS ? "r+" : "r").catch(unlessMissing);
    await file?.sync().finally(() => file.close());
  } catch (error) {
    if (!hasErrno(error, "EINVAL", "ENOTSUP", "ENOSYS"))
      throw new SyncError(diskError("sync", url, error).message, error);
  }
}

/**
 * The folders to sync so that this one is found after a power cut. Any of them may have just been made, by whatever
 * process. They end below the first that this user cannot list and change.
 */
export async function foldersAbove(folder: string): Promise<string[]> {
  const folders: string[] = [];
  for (let inner = folder; !isS3Url(inner) && inner !== path.dirname(inner); inner = path.dirname(inner)) {
    try {
      await access(path.dirname(inner), constants.R_OK | constants.W_OK);
    } catch {
      break;
    }
    folders.push(path.dirname(inner));
  }
  return folders;
}
