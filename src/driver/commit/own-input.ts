import { HibanaError, hasCode } from "../../core/errors.ts";
import { valuesSpeltBy } from "../../formats/read/folder-values.ts";
import { partitionColumnsOf } from "../../formats/read/hive-columns.ts";
import { scalarText } from "../../formats/write/scalar-text.ts";
import type { WrittenFile } from "../../plan/save.ts";
import type { ObjectInfo } from "../../storage/object-store.ts";
import { isInside, joinUrl, parentUrl } from "../../storage/urls.ts";
import { isSameVersion } from "../../storage/versions.ts";
import { trueUrl } from "./local-folders.ts";

/** One of a job's file sources. */
export interface ListedInput {
  /** The files as the RDD has them. It lists them once, perhaps long before the save. */
  readonly listed: readonly ObjectInfo[];
  readonly listAgain: () => Promise<readonly ObjectInfo[]>;
}

/**
 * A save may replace its own input, but not rows that were added after that input was listed, which nobody has read.
 * The caller holds the folder, so none can be added later.
 */
export async function refuseUnreadRows(folder: string, inputs: readonly ListedInput[]): Promise<void> {
  if (inputs.length === 0) return;
  const trueFolder = await trueUrl(folder);
  const isInFolder = async (url: string): Promise<boolean> =>
    isInside(folder, url) || isInside(trueFolder, await trueUrl(url));
  for (const { listed, listAgain } of inputs) {
    const verdicts = await Promise.all(listed.map(({ url }) => isInFolder(url)));
    if (listed.length > 0 && !verdicts.includes(true)) continue;
    const versions = new Map(listed.map(({ url, version }) => [url, version]));
    const files = await listAgain().catch((error: unknown) => {
      if (hasCode(error, "NOT_FOUND")) return [];
      throw error;
    });
    for (const { url, version } of files) {
      if (isSameVersion(versions.get(url) ?? "", version) || !(await isInFolder(url))) continue;
      throw new HibanaError(
        "INPUT_CHANGED",
        `Cannot overwrite ${folder}: ${url} was written after this RDD listed its input, so its rows would be lost. ` +
          "Read the folder again with a new RDD, and save that.",
      );
    }
  }
}

/**
 * A save of some partitions replaces the folders that it writes. If it read `month=07` and writes `month=7`, the first
 * would stay, and its rows would be in the table twice.
 */
export async function refuseRespeltFolders(
  folder: string,
  inputs: readonly ListedInput[],
  files: readonly WrittenFile[],
): Promise<void> {
  if (inputs.length === 0) return;
  const root = await trueUrl(folder);
  const written = new Set(files.map(({ path }) => parentUrl(joinUrl(root, path))));
  const byValues = new Map(Array.from(written, (url) => [valuesKey(root, url), url]));
  for (const listed of new Set(inputs.flatMap(({ listed }) => listed.map(({ url }) => parentUrl(url))))) {
    const read = await trueUrl(listed);
    const twin = isInside(root, read) && !written.has(read) ? byValues.get(valuesKey(root, read)) : undefined;
    if (twin === undefined) continue;
    throw new HibanaError(
      "OUTPUT_EXISTS",
      `Cannot overwrite ${folder}: this job reads ${read} and writes ${twin}, which spells the same value. Both would ` +
        "stay, and rows would be doubled. Give the field the text of its folder, or read every partition and save " +
        'them with { overwrite: "all" }. ' +
        "If they are different partitions, read only the folders that you replace.",
    );
  }
}

/** Gives one text for all the spellings of a partition folder's values. */
function valuesKey(root: string, url: string): string {
  const values = partitionColumnsOf(root, url).map(([name, text]) => [
    name,
    scalarText(valuesSpeltBy(text).at(-1), name),
  ]);
  return JSON.stringify(values);
}
