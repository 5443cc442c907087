import { randomUUID } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { PackageFile } from "./list-files.ts";

/** Gives the text that workers get in place of a script's own. */
export type ScriptEdit = (text: string) => string;

/** The same files, with a copy in `folder` standing for each script that `edit` changes. */
export async function editScripts(
  files: readonly PackageFile[],
  edit: ScriptEdit,
  folder: string,
): Promise<PackageFile[]> {
  const edited = async (file: PackageFile): Promise<PackageFile> => {
    const original = await readFile(file.source, "utf8");
    const text = edit(original);
    if (text === original) return file;
    const source = join(folder, randomUUID());
    await writeFile(source, text);
    return { ...file, source, bytes: Buffer.byteLength(text) };
  };
  const result: PackageFile[] = [];
  for (const file of files) result.push(/\.[cm]?js$/.test(file.path) ? await edited(file) : file);
  return result;
}
