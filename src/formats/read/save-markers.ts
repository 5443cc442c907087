import type { Limiter } from "../../storage/in-parallel.ts";
import { baseName, namesBelow, parentUrl } from "../../storage/urls.ts";
import { readFileList } from "../file-list.ts";
import { FILE_LIST, isPartitionFolder, isPartName, isPending, SUCCESS } from "../folder-names.ts";
import { type CommitTest, type KnownCommits, readCommits, type Uncommitted } from "./databricks-commits.ts";
import type { Lister } from "./folder-cache.ts";
import { type GlobMatches, isHiddenFolder } from "./globs.ts";
import type { MarkerLister } from "./marker-lister.ts";

/** Finds what saves have left in folders. It asks the store only about folders that the walk did not list in full. */
export class SaveMarkers {
  readonly #store: Lister;
  readonly #listMarkers: MarkerLister;
  readonly #limit: Limiter;
  /** The names of each folder's files that begin with an underscore. */
  readonly #markers = new Map<string, string[]>();
  readonly #savedFolders = new Map<string, Promise<boolean>>();
  readonly #fileLists = new Map<string, Promise<ReadonlySet<string>>>();
  readonly #commitTests = new Map<string, Promise<CommitTest>>();

  constructor(store: Lister, listMarkers: MarkerLister, limit: Limiter) {
    this.#limit = limit;
    this.#store = store;
    this.#listMarkers = listMarkers;
  }

  /** Takes what a walk has seen, which costs no request. */
  learn({ trees, levels }: GlobMatches): void {
    for (const { folder, listing } of levels) {
      const names = listing.objects.map(({ url }) => baseName(url));
      this.#markers.set(
        folder,
        names.filter((name) => name.startsWith("_")),
      );
    }
    for (const { folder, objects } of trees) {
      const markers = new Map<string, string[]>([[folder, []]]);
      for (const { url } of objects) {
        for (
          let inner = parentUrl(url);
          !markers.has(inner) && inner.length > folder.length;
          inner = parentUrl(inner)
        ) {
          markers.set(inner, []);
        }
        if (baseName(url).startsWith("_")) markers.get(parentUrl(url))?.push(baseName(url));
      }
      for (const [inner, names] of markers) this.#markers.set(inner, names);
    }
  }

  /** The folders of unfinished saves that the walk reached, or that its files are a part of. */
  async pendingFolders(base: string, { files, trees }: GlobMatches): Promise<string[]> {
    const folders = new Set([base, ...trees.map(({ folder }) => folder), ...files.map(({ url }) => parentUrl(url))]);
    for (const { folder, objects } of trees.filter(({ isMatch }) => isMatch)) {
      for (const { url } of objects) {
        const isReached = isPending(baseName(url)) && !namesBelow(folder, parentUrl(url)).some(isHiddenFolder);
        if (isReached) folders.add(parentUrl(url));
      }
    }
    // A set's loop also visits what is added during it, so this climbs to each table's root.
    for (const folder of folders) if (isPartitionFolder(baseName(folder))) folders.add(parentUrl(folder));
    const markers = await Promise.all(Array.from(folders, (folder) => this.#markersIn(folder)));
    return [...folders].filter((_, index) => markers[index].some(isPending));
  }

  /** Anyone may name a file `part-00000`, so only a `_SUCCESS` shows that a save wrote it. */
  async isSavedPart(url: string): Promise<boolean> {
    return isPartName(baseName(url)) && this.#isSaved(parentUrl(url));
  }

  /** Why the markers that Databricks left beside the file rule it out, if they do. */
  async uncommitted(url: string, known?: KnownCommits): Promise<Uncommitted | undefined> {
    const folder = parentUrl(url);
    const store = { read: (marker: string) => this.#limit(() => this.#store.read(marker)) };
    const test =
      this.#commitTests.get(folder) ??
      this.#markersIn(folder).then((markers) => readCommits(store, folder, markers, known));
    this.#commitTests.set(folder, test);
    return (await test)(baseName(url));
  }

  /** Whether the list of a `saveAsBinaryFiles`, in the file's folder or in one above, names the file. */
  async isListed(url: string): Promise<boolean> {
    for (let inner = url; parentUrl(inner) !== inner; inner = parentUrl(inner)) {
      const folder = parentUrl(inner);
      if ((await this.#fileListOf(folder)).has(namesBelow(folder, url).join("/"))) return true;
    }
    return false;
  }

  #fileListOf(folder: string): Promise<ReadonlySet<string>> {
    const read = async (): Promise<ReadonlySet<string>> =>
      (await this.#markersIn(folder)).includes(FILE_LIST) ? readFileList(this.#store, folder) : new Set();
    const list = this.#fileLists.get(folder) ?? read();
    this.#fileLists.set(folder, list);
    return list;
  }

  #isSaved(folder: string): Promise<boolean> {
    const findSuccess = async (): Promise<boolean> =>
      (isPartitionFolder(baseName(folder)) && (await this.#isSaved(parentUrl(folder)))) ||
      (await this.#markersIn(folder)).includes(SUCCESS);
    const isSaved = this.#savedFolders.get(folder) ?? findSuccess();
    this.#savedFolders.set(folder, isSaved);
    return isSaved;
  }

  async #markersIn(folder: string): Promise<string[]> {
    return this.#markers.get(folder) ?? (await this.#listMarkers(folder, "_")).objects.map(({ url }) => baseName(url));
  }
}
