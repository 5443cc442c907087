// What `append`, `overwrite` and `partitionBy` let a save do to the files that a folder already holds.
import { HibanaError } from "../../core/errors.ts";
import { folderPrefix, formatOfPart } from "../../formats/write/part-names.ts";
import type { OutputFile, SaveMode } from "./output-folder.ts";
import { folderOfPath } from "./output-names.ts";

export function replacesEverything({ overwrite, partitionBy }: SaveMode): boolean {
  return overwrite === "all" || (overwrite && partitionBy.length === 0);
}

/** Gives the parts that stay when a save writes these paths. */
export function survivorsOf(earlier: readonly OutputFile[], written: readonly string[], mode: SaveMode): OutputFile[] {
  if (replacesEverything(mode)) return [];
  const replacedFolders = new Set(mode.append ? [] : written.map(folderOfPath));
  return earlier.filter(({ path, isPart }) => isPart && !replacedFolders.has(folderOfPath(path)));
}

/** Throws if the save may go neither beside nor in place of the earlier output. */
export function refuseEarlierOutput(folder: string, earlier: readonly OutputFile[], mode: SaveMode): void {
  const parts = earlier.filter(({ isPart }) => isPart);
  if (earlier.length > 0 && !mode.overwrite && !mode.append) throw alreadyExists(folder, parts, mode);
  if (replacesEverything(mode)) return;
  // Old parts in other kinds of folder would stay beside the new ones, and readers could not make one table of them.
  const prefixes = mode.partitionBy.map(folderPrefix);
  for (const { path } of parts) {
    const names = path.split("/");
    if (names.length === prefixes.length + 1 && prefixes.every((start, at) => names[at].startsWith(start))) continue;
    const layout = prefixes.length > 0 ? `is not partitioned by ${mode.partitionBy.join(", ")}` : "is partitioned";
    throw refusal(`${folder} holds ${path}, which ${layout}. Give the same partitionBy as before, ${OR_REPLACE}`);
  }
}

/** Throws if parts that stay are of another format, since no source could then read the folder. */
export function refuseMisfits(folder: string, survivors: readonly OutputFile[], { format }: SaveMode): void {
  const other = survivors.find(({ path }) => formatOfPart(path) !== format);
  if (other === undefined) return;
  throw refusal(`${folder} holds ${other.path}, which is not a ${format} file. Save in its format, ${OR_REPLACE}`);
}

const OR_REPLACE = 'pass { overwrite: "all" } to replace everything, or choose another folder.';

function alreadyExists(
  folder: string,
  parts: readonly OutputFile[],
  { partitionBy, namesFiles }: SaveMode,
): HibanaError {
  const bytes = parts.reduce((sum, part) => sum + part.bytes, 0).toLocaleString("en-US");
  const held = `${parts.length} ${parts.length === 1 ? "file" : "files"} of ${bytes} bytes`;
  const deleted =
    partitionBy.length > 0
      ? `every earlier row in each ${partitionBy.map(folderPrefix).join("…/")}… folder that this save writes to`
      : "all of that";
  const remedy = namesFiles
    ? "Choose another folder."
    : "Pass { append: true } to add to it, or choose another folder.";
  return refusal(`${folder} already exists, with ${held}. ${remedy} ` + `{ overwrite: true } would delete ${deleted}.`);
}

function refusal(message: string): HibanaError {
  return new HibanaError("OUTPUT_EXISTS", message);
}
