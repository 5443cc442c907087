// The files of `saveAsBinaryFiles` have any names. So the save lists them, which tells them from a person's own files.
import { HibanaError } from "../../core/errors.ts";
import { FILE_LIST } from "../../formats/folder-names.ts";
import type { StagedFile } from "../../plan/save.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { isS3Url, joinUrl } from "../../storage/urls.ts";
import { readIfPresent } from "./folder-claim.ts";

const FORMAT_VERSION = 1;

/** The list is published with the files that it names. */
export async function stageFileList(store: ObjectStore, folder: string, paths: readonly string[]): Promise<StagedFile> {
  const writer = store.openWriter(joinUrl(folder, FILE_LIST));
  await writer.write(Buffer.from(JSON.stringify({ version: FORMAT_VERSION, paths: paths.toSorted() })));
  return { path: FILE_LIST, staged: await writer.stage() };
}

/** A missing or damaged list names nothing, so nothing is replaced on its word. */
export async function readFileList(store: ObjectStore, folder: string): Promise<Set<string>> {
  const url = joinUrl(folder, FILE_LIST);
  const { version, paths } = decodeFileList(await readIfPresent(store, url));
  if (typeof version === "number" && version > FORMAT_VERSION) {
    throw new HibanaError("BAD_INPUT", `${url} has format version ${version}, from a later release. Upgrade Hibana.`);
  }
  return new Set(version === FORMAT_VERSION && Array.isArray(paths) ? paths : []);
}

function decodeFileList(bytes: Buffer | undefined): { version?: unknown; paths?: unknown } {
  try {
    return Object(JSON.parse(String(bytes)));
  } catch {
    return {};
  }
}

/** Throws if two paths could be one file, or if one is a folder of another. A disk may ignore case and Unicode form. */
export function refuseCollisions(folder: string, paths: readonly string[], remedy: string): void {
  const keyOf = (path: string): string => (isS3Url(folder) ? path : path.normalize().toLowerCase());
  const collision = (problem: string): HibanaError =>
    new HibanaError("BAD_VALUE", `Cannot save to ${folder}: ${problem}. ${remedy}`);
  const files = new Map<string, string>();
  for (const path of paths) {
    const other = files.get(keyOf(path));
    if (other === path) throw collision(`two files are named "${path}"`);
    if (other !== undefined) throw collision(`"${other}" and "${path}" are one file on many disks`);
    files.set(keyOf(path), path);
  }
  for (const path of paths) {
    for (let end = path.indexOf("/"); end >= 0; end = path.indexOf("/", end + 1)) {
      const file = files.get(keyOf(path.slice(0, end)));
      if (file !== undefined) throw collision(`"${file}" is both a file and the folder of "${path}"`);
    }
  }
}
