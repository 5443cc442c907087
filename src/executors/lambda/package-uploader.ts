import { archiveOf, packagesChanged } from "../../packages/archive.ts";
import { storeArchives } from "../../packages/archive-folder.ts";
import { type InstalledPackage, rootOf } from "../../packages/installed-package.ts";
import { type Target, withLayout } from "../../packages/package-layout.ts";
import type { PackageFiles } from "../../plan/package-files.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { baseName, isInside } from "../../storage/urls.ts";
import type { StoredPackages } from "../executor.ts";

export interface Destination extends Target {
  readonly store: ObjectStore;
  readonly archiveFolder: string;
}

/** Puts packages where functions can get them. Archives are named by their content, so all contexts share them. */
export async function uploadPackages(
  installed: ReadonlyMap<string, InstalledPackage>,
  entries: PackageFiles["entries"],
  destination: Destination,
): Promise<StoredPackages> {
  const { store, archiveFolder } = destination;
  const roots = Object.values(entries).map(({ file }) => rootOf(file) as string);
  const upload = (damaged?: ReadonlySet<string>): Promise<PackageFiles> =>
    withLayout(installed, roots.sort(), destination, async ({ packages, links, pathOf }) => {
      const archives = [];
      for (const { path, files } of packages) archives.push({ path, ...(await archiveOf(files)) });
      await storeArchives(store, archiveFolder, archives, damaged);
      const moved = Object.entries(entries).map(([name, entry]) => [name, { ...entry, file: pathOf(entry.file) }]);
      const tree = { archiveFolder, links, packages: archives.map(({ path, hash, bytes }) => ({ path, hash, bytes })) };
      return { entries: Object.fromEntries(moved), tree };
    });

  const files = await upload();
  const lost = new Set<string>();
  /** Many tasks report the same loss, so an archive that exists is replaced only once. */
  const replaced = new Set<string>();
  let restoring: Promise<void> | undefined;

  async function restore(): Promise<void> {
    const damaged = new Set([...lost].filter((hash) => !replaced.has(hash)));
    const { tree } = await upload(damaged);
    if (JSON.stringify(tree) !== JSON.stringify(files.tree)) throw packagesChanged();
    for (const hash of damaged) replaced.add(hash);
    lost.clear();
  }

  return {
    files,
    async ensureStored(): Promise<void> {
      if (lost.size === 0) return;
      restoring ??= restore().finally(() => {
        restoring = undefined;
      });
      await restoring;
    },
    wentMissing(url: string): void {
      if (isInside(archiveFolder, url)) lost.add(baseName(url));
    },
  };
}
