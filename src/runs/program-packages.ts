// The packages that a packed program leaves out travel beside it, in one archive.
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Archive, archiveOf, unpack } from "../packages/archive.ts";
import type { InstalledPackage } from "../packages/installed-package.ts";
import { makeLinks } from "../packages/package-disk.ts";
import { type Target, withLayout } from "../packages/package-layout.ts";
import type { ArchiveInfo } from "../plan/package-files.ts";

export interface ProgramPackages {
  /** By root. */
  readonly installed: ReadonlyMap<string, InstalledPackage>;
  /** The root of each package that the program itself imports, by name. */
  readonly imported: Map<string, string>;
}

export interface PackagesToUnpack extends ArchiveInfo {
  readonly chunks: AsyncIterable<Uint8Array>;
}

/** No program can have this name, because programs end in `.mjs` or `.cjs`. */
const TREE = "packages";
/** An archive holds only plain files, so one of them lists the links. */
const LINKS = "links.json";

export function withProgramArchive<T>(
  { installed, imported }: ProgramPackages,
  target: Target,
  use: (archive: Archive) => Promise<T>,
): Promise<T> {
  const names = [...imported.keys()].sort();
  const rootOf = (name: string): string => imported.get(name) as string;
  return withLayout(installed, names.map(rootOf), target, async ({ packages, links, pathOf }) => {
    const allLinks = JSON.stringify([
      ...links.map(({ path, target }) => ({ path: `${TREE}/${path}`, target: `${TREE}/${target}` })),
      ...names.map((name) => ({ path: `node_modules/${name}`, target: `${TREE}/${pathOf(rootOf(name))}` })),
    ]);
    const files = packages.flatMap(({ path, files }) =>
      files.map((file) => ({ ...file, path: `${TREE}/${path}/${file.path}` })),
    );
    const folder = await mkdtemp(join(tmpdir(), "hibana-links-"));
    try {
      const linksFile = {
        path: LINKS,
        source: join(folder, LINKS),
        bytes: Buffer.byteLength(allLinks),
        isExecutable: false,
      };
      await writeFile(linksFile.source, allLinks);
      return await use(await archiveOf([linksFile, ...files]));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  });
}

/** Afterwards, a program in `folder` can import the packages. */
export async function unpackProgramPackages(packages: PackagesToUnpack, folder: string): Promise<void> {
  await unpack(packages.chunks, packages, folder);
  makeLinks(folder, JSON.parse(await readFile(join(folder, LINKS), "utf8")));
}
