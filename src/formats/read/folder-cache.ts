import type { FolderListing, ObjectInfo, ObjectStore } from "../../storage/object-store.ts";
import { byUrl, parentUrl } from "../../storage/urls.ts";

/** The part of a store that a listing uses. */
export type Lister = Pick<ObjectStore, "stat" | "list" | "listLevel" | "read">;

const EMPTY: FolderListing = { objects: [], folders: [] };

/** Lists a store, and from then on shows each folder as it was when it was first seen. */
export class FolderCache implements Lister {
  readonly #store: Lister;
  readonly #stats: Map<string, ObjectInfo | undefined>;
  /** The direct entries of each folder. */
  readonly #levels: Map<string, FolderListing>;
  /** Listings of only the names with a prefix, by the folder and the prefix joined. */
  readonly #prefixed: Map<string, FolderListing>;

  /** Starts with what `earlier` has seen, and leaves `earlier` unchanged. */
  constructor(store: Lister, earlier?: FolderCache) {
    this.#store = store;
    this.#stats = new Map(earlier ? earlier.#stats : []);
    this.#levels = new Map(earlier ? earlier.#levels : []);
    this.#prefixed = new Map(earlier ? earlier.#prefixed : []);
  }

  stat(url: string): Promise<ObjectInfo | undefined> {
    return remembered(this.#stats, url, () => this.#store.stat(url));
  }

  read(url: string): Promise<Buffer> {
    return this.#store.read(url);
  }

  listLevel(folder: string, prefix: string = ""): Promise<FolderListing> {
    const list = (): Promise<FolderListing> => this.#store.listLevel(folder, prefix);
    return prefix === ""
      ? remembered(this.#levels, folder, list)
      : remembered(this.#prefixed, `${folder}\0${prefix}`, list);
  }

  async list(folder: string): Promise<ObjectInfo[]> {
    const isKnown = (inner: string): boolean => this.#levels.get(inner)?.folders.every(isKnown) ?? false;
    const fresh = isKnown(folder) ? undefined : levelsOf(folder, await this.#store.list(folder));
    const objectsIn = (inner: string): ObjectInfo[] => {
      const level = this.#levels.get(inner) ?? fresh?.get(inner) ?? EMPTY;
      this.#levels.set(inner, level);
      return level.objects.concat(level.folders.flatMap(objectsIn));
    };
    return objectsIn(folder).sort(byUrl);
  }
}

/** Of two requests that overlap, the first answer stands. */
async function remembered<Value>(cache: Map<string, Value>, key: string, ask: () => Promise<Value>): Promise<Value> {
  if (!cache.has(key)) {
    const value = await ask();
    if (!cache.has(key)) cache.set(key, value);
  }
  return cache.get(key) as Value;
}

/** Sorts all the objects below `root` into their folders. */
function levelsOf(root: string, objects: readonly ObjectInfo[]): Map<string, FolderListing> {
  const levels = new Map<string, FolderListing>([[root, { objects: [], folders: [] }]]);
  const levelOf = (folder: string): FolderListing => {
    let level = levels.get(folder);
    if (!level) {
      level = { objects: [], folders: [] };
      levels.set(folder, level);
      levelOf(parentUrl(folder)).folders.push(folder);
    }
    return level;
  };
  for (const object of objects) levelOf(parentUrl(object.url)).objects.push(object);
  return levels;
}
