import { linkSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import { hasCode } from "../core/errors.ts";
import type { ArchiveInfo, PackageLink, PackageTree } from "../plan/package-files.ts";
import { inParallel, type Limiter } from "../storage/in-parallel.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { joinUrl } from "../storage/urls.ts";
import { pathInside, unpack } from "./archive.ts";

/**
 * A tree of hard links to unpacked files. Node keeps one instance of a module for each path, so contexts with
 * mounts of their own share the files and nothing else.
 */
export interface Mount {
  readonly folder: string;
  /** The mount may be removed at any time when its context is not running, to make room for another's. */
  readonly isRemoved: boolean;
  remove(): void;
}

interface Unpacked extends ArchiveInfo {
  readonly files: readonly string[];
  /** By path in the package, the places at which each addon has been mounted. */
  readonly addons: Map<string, string[]>;
}

const DOWNLOADS_AT_ONCE = 8;

/** The packages on one warm function's disk. Each is unpacked once, and stays until its room is needed. */
export class PackageDisk {
  readonly #store: ObjectStore;
  readonly #folder: string;
  readonly #limitBytes: number;
  /** By hash. The least recently used comes first. */
  readonly #unpacked = new Map<string, Unpacked>();
  readonly #mounts = new Map<Mount, ReadonlySet<string>>();
  /** An invocation that was cancelled may still be unpacking when the next one comes. */
  readonly #inTurn: Limiter = pLimit(1);
  #nextMount = 0;

  constructor(store: ObjectStore, folder: string, limitBytes: number) {
    this.#store = store;
    this.#folder = folder;
    this.#limitBytes = limitBytes;
  }

  get usedBytes(): number {
    return [...this.#unpacked.values()].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** `lost` makes the error for archives that are missing or damaged. */
  mount(tree: PackageTree, lost: (urls: string[]) => Error): Promise<Mount> {
    return this.#inTurn(async () => {
      const archives = new Map(tree.packages.map((each) => [each.hash, each]));
      const absent = [...archives.values()].filter(({ hash }) => !this.#unpacked.has(hash));
      this.#makeRoom(
        absent.reduce((sum, { bytes }) => sum + bytes, 0),
        new Set(archives.keys()),
      );
      const lostUrls = await this.#download(absent, tree.archiveFolder);
      if (lostUrls.length > 0) throw lost(lostUrls);
      return this.#link(tree);
    });
  }

  #makeRoom(bytes: number, keep: ReadonlySet<string>): void {
    for (const hash of this.#unpacked.keys()) {
      if (this.usedBytes + bytes <= this.#limitBytes) return;
      if (keep.has(hash)) continue;
      for (const [mount, hashes] of this.#mounts) if (hashes.has(hash)) mount.remove();
      rmSync(pathInside(this.#folder, hash), { recursive: true, force: true });
      this.#unpacked.delete(hash);
    }
  }

  async #download(archives: readonly ArchiveInfo[], archiveFolder: string): Promise<string[]> {
    const lostUrls: string[] = [];
    const download = async ({ hash, bytes }: ArchiveInfo): Promise<void> => {
      const url = joinUrl(archiveFolder, hash);
      try {
        const files = await unpack(this.#store.stream(url), { hash, bytes }, pathInside(this.#folder, hash));
        this.#unpacked.set(hash, { hash, bytes, files, addons: new Map() });
      } catch (error) {
        // The driver may renew an archive while it is being read.
        if (!hasCode(error, "NOT_FOUND", "CORRUPT", "INPUT_CHANGED")) throw error;
        lostUrls.push(url);
      }
    };
    await inParallel(archives, download, DOWNLOADS_AT_ONCE);
    return lostUrls;
  }

  #link({ packages, links }: PackageTree): Mount {
    const folder = join(this.#folder, `mount-${this.#nextMount++}`);
    const mount = {
      folder,
      isRemoved: false,
      remove: (): void => {
        mount.isRemoved = true;
        this.#mounts.delete(mount);
        rmSync(folder, { recursive: true, force: true });
      },
    };
    this.#mounts.set(mount, new Set(packages.map(({ hash }) => hash)));
    for (const { hash, path } of packages) {
      const unpacked = this.#unpacked.get(hash) as Unpacked;
      this.#unpacked.delete(hash);
      this.#unpacked.set(hash, unpacked);
      for (const file of unpacked.files) {
        const place = pathInside(folder, `${path}/${file}`);
        mkdirSync(dirname(place), { recursive: true });
        linkSync(join(this.#folder, hash, file), place);
        if (file.endsWith(".node")) shareAddon(unpacked, file, place);
      }
    }
    makeLinks(folder, links);
    return mount;
  }
}

export function makeLinks(folder: string, links: readonly PackageLink[]): void {
  for (const { path, target } of links) {
    const place = pathInside(folder, path);
    mkdirSync(dirname(place), { recursive: true });
    symlinkSync(pathInside(folder, target), place);
  }
}

/** Some addons cannot be loaded twice in one process, so a later mount gets the one that is loaded. */
function shareAddon({ addons }: Unpacked, file: string, place: string): void {
  const { cache } = createRequire(place);
  const places = addons.get(file) ?? [];
  const loaded = places.map((earlier) => cache[earlier]).find(Boolean);
  if (loaded) cache[place] = loaded;
  else addons.set(file, [...places, place]);
}
