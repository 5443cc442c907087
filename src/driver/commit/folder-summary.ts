import { SUCCESS } from "../../formats/folder-names.ts";
import type { FolderSchema, SaveFormat } from "../../plan/save.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";
import { readIfPresent } from "../../storage/read-if-present.ts";
import { joinUrl } from "../../storage/urls.ts";
import { kindOfFile } from "./output-names.ts";

const FORMAT_VERSION = 1;
/** A `_SUCCESS` of this size holds a save's id at most. */
const ID_BYTES = 32;

/**
 * What an append must know of a folder's files. Each append leaves it in `_SUCCESS`, so that the next need not list
 * or open them. Every other save, Spark's too, replaces that file, so a summary that is there is current.
 */
export interface FolderSummary {
  readonly format: SaveFormat;
  readonly partitionBy: readonly string[];
  /** No part has this number or a higher one. */
  readonly nextPart: number;
  /** The path of one of the newest parts. If it has gone, someone has been deleting files by hand. */
  readonly lastPath?: string;
  readonly schema?: FolderSchema;
}

/** The id makes the content, and so the ETag, this save's alone. */
export function encodeSummary(summary: FolderSummary, id: string): Buffer {
  return Buffer.from(JSON.stringify({ hibanaSummary: FORMAT_VERSION, id, ...summary }));
}

export async function readSummary(store: ObjectStore, folder: string): Promise<FolderSummary | undefined> {
  const summary = decodeSummary(await readIfPresent(store, joinUrl(folder, SUCCESS)));
  if (summary?.lastPath === undefined) return summary;
  return (await store.stat(joinUrl(folder, summary.lastPath))) && summary;
}

export async function hasSummary(store: ObjectStore, { url, bytes, version }: ObjectInfo): Promise<boolean> {
  return bytes > ID_BYTES && decodeSummary(await store.read(url, { version })) !== undefined;
}

/** A summary only saves work, so any other content is passed over. */
function decodeSummary(bytes: Buffer | undefined): FolderSummary | undefined {
  try {
    const { hibanaSummary, format, partitionBy, nextPart, lastPath, schema } = JSON.parse(String(bytes));
    const isSound =
      hibanaSummary === FORMAT_VERSION &&
      Array.isArray(partitionBy) &&
      Number.isSafeInteger(nextPart) &&
      nextPart >= 0 &&
      (lastPath === undefined || kindOfFile(lastPath.split("/")) === "part") &&
      (schema === undefined || Array.isArray(schema.fields));
    return isSound ? { format, partitionBy, nextPart, lastPath, schema } : undefined;
  } catch {
    return undefined;
  }
}
