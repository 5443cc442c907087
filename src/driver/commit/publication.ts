import { HibanaError, hasCode } from "../../core/errors.ts";
import { PENDING, SUCCESS } from "../../formats/folder-names.ts";
import type { StagedFile } from "../../plan/save.ts";
import { destinationOf } from "../../storage/disk-writer.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { isS3Url, joinUrl } from "../../storage/urls.ts";
import { readIfPresent } from "./folder-claim.ts";
import { refuseAliases } from "./local-folders.ts";
import { folderOfPath, kindOfFile } from "./output-names.ts";

const FORMAT_VERSION = 1;

/** What `_PENDING` holds: enough for anyone to finish the publishing. */
export interface Publication {
  readonly files: readonly StagedFile[];
  /** Paths of the earlier output to delete. */
  readonly stale: readonly string[];
  /** The folder held no earlier output. */
  readonly isFirst?: boolean;
}

export function encodePublication(publication: Publication): Buffer {
  return Buffer.from(JSON.stringify({ version: FORMAT_VERSION, ...publication }));
}

export function checkFoldersOf(folder: string, { files, stale }: Publication): Promise<void> {
  return refuseAliases(folder, new Set([...files.map(({ path }) => path), ...stale].map(folderOfPath)));
}

/** Everything after `_PENDING` is written. Each step is safe to repeat. */
export async function carryOut(store: ObjectStore, folder: string, { files, stale }: Publication): Promise<void> {
  await store.delete([joinUrl(folder, SUCCESS)]);
  await inParallel(files, ({ staged }) => store.publish(staged));
  await store.delete(stale.map((path) => joinUrl(folder, path)));
  await store.write(joinUrl(folder, SUCCESS), new Uint8Array(0));
  await store.delete([joinUrl(folder, PENDING)]);
}

/** Leaves the folder as it was before a first save. What is still staged is left to the next save's sweep. */
async function takeBack(store: ObjectStore, folder: string, { files }: Publication): Promise<void> {
  await store.delete([joinUrl(folder, SUCCESS)]);
  await store.delete(files.map(({ path }) => joinUrl(folder, path)));
  await store.delete([joinUrl(folder, PENDING)]);
}

/**
 * Finishes what a dead driver began. The folder is "broken" if that cannot be done: old and new parts are mixed.
 * Without `overwrite`, a first save is taken back instead, or its own rerun would be refused.
 */
export async function repair(store: ObjectStore, folder: string, overwrite: boolean): Promise<"sound" | "broken"> {
  const pending = await readIfPresent(store, joinUrl(folder, PENDING));
  if (pending === undefined) return "sound";
  const publication = decodePublication(pending, folder);
  if (publication === undefined) return "broken";
  try {
    await checkFoldersOf(folder, publication);
    await (publication.isFirst && !overwrite ? takeBack : carryOut)(store, folder, publication);
    return "sound";
  } catch (error) {
    if (hasCode(error, "NOT_FOUND")) return "broken";
    throw error;
  }
}

export function brokenFolder(folder: string): HibanaError {
  return new HibanaError(
    "OUTPUT_EXISTS",
    `A save to ${folder} was interrupted while it was publishing, and cannot be finished: old and new parts may be ` +
      `mixed. Replace them with { overwrite: "all" }, or put the folder right yourself and delete its ${PENDING}.`,
  );
}

/** The file is only data from a folder, which may have been copied: it is obeyed for that folder's own output alone. */
function decodePublication(bytes: Buffer, folder: string): Publication | undefined {
  const isOutput = (path: string): boolean =>
    !path.includes("\\") && ["part", "mark"].includes(kindOfFile(path.split("/")));
  const isStagedHere = ({ path, staged }: StagedFile): boolean =>
    isOutput(path) &&
    staged.url === joinUrl(folder, path) &&
    (isS3Url(folder) || destinationOf(staged.token) === staged.url);
  try {
    const { version, files, stale, isFirst } = JSON.parse(bytes.toString());
    return version === FORMAT_VERSION && files.every(isStagedHere) && stale.every(isOutput)
      ? { files, stale, isFirst: isFirst === true }
      : undefined;
  } catch {
    return undefined;
  }
}
