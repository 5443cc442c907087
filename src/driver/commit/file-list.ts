import { HibanaError } from "../../core/errors.ts";
import { encodeFileList } from "../../formats/file-list.ts";
import { FILE_LIST } from "../../formats/folder-names.ts";
import type { StagedFile } from "../../plan/save.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { isS3Url, joinUrl } from "../../storage/urls.ts";

/** The list is published with the files that it names. */
export async function stageFileList(store: ObjectStore, folder: string, paths: readonly string[]): Promise<StagedFile> {
  const writer = store.openWriter(joinUrl(folder, FILE_LIST));
  await writer.write(encodeFileList(paths));
  return { path: FILE_LIST, staged: await writer.stage() };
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
