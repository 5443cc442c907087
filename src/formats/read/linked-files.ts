// Folders of logs and exports often have a link such as `latest` beside the file or folder that it leads to.
import { realPathOf } from "../../storage/disk-listing.ts";
import { isS3Url } from "../../storage/urls.ts";
import { storedVersion } from "../../storage/versions.ts";
import { badInput } from "./input-errors.ts";
import type { InputFile } from "./list-inputs.ts";

/** Throws if links give one file two paths. A path that a program gives twice is read twice. */
export async function refuseLinkedTwins(files: readonly InputFile[]): Promise<void> {
  const byVersion = new Map<string, Set<string>>();
  for (const { url, version, bytes } of files) {
    const stored = storedVersion(version);
    if (bytes > 0 && !isS3Url(url)) byVersion.set(stored, (byVersion.get(stored) ?? new Set<string>()).add(url));
  }
  // Twins have one size and time, so few files need a closer look.
  const suspects = [...byVersion.values()].flatMap((urls) => (urls.size > 1 ? [...urls] : []));
  const byRealPath = new Map<string, string>();
  for (const url of suspects) {
    const realPath = await realPathOf(url);
    const twin = byRealPath.get(realPath);
    if (twin !== undefined) {
      throw badInput(
        url,
        `a link makes it the same file as ${twin}, so its records would be read twice. ` +
          "Leave one out with a glob, or set rawFiles: true to read both.",
      );
    }
    byRealPath.set(realPath, url);
  }
}
