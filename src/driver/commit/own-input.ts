import { HibanaError, hasCode } from "../../core/errors.ts";
import type { ObjectInfo } from "../../storage/object-store.ts";
import { isInside } from "../../storage/urls.ts";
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
      if (versions.get(url) === version || !(await isInFolder(url))) continue;
      throw new HibanaError(
        "INPUT_CHANGED",
        `Cannot overwrite ${folder}: ${url} was written after this RDD listed its input, so its rows would be lost. ` +
          "Read the folder again with a new RDD, and save that.",
      );
    }
  }
}
