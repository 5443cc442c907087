import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { newFolder } from "./contexts.ts";

/** A folder's names. Each leads to a file's inode number, or to a folder. */
type Names = Map<string, number | "folder">;
type Folders = Map<string, Names>;
/** What a disk holds after a power cut, by path. A file whose bytes were never synced is empty, or gone if hidden. */
type Image = [path: string, content: number | "folder" | "empty"][];

/** A claim names this process, which a real power cut would have ended. Fences would only multiply the outcomes. */
const LEFT_OUT = /_SAVING-|_FENCE-/;

/** Runs `work`, and passes each of this process's syncs through `around`. */
export async function watchingSyncs<T>(
  around: (path: string, sync: () => Promise<void>) => Promise<void>,
  work: () => Promise<T>,
) {
  const { open } = fs.promises;
  const restore = () => {
    fs.promises.open = open;
    syncBuiltinESMExports();
  };
  onTestFinished(restore);
  fs.promises.open = async (path, ...rest) => {
    const file = await open(path, ...rest);
    const sync = file.sync.bind(file);
    return Object.assign(file, { sync: () => around(String(path), sync) });
  };
  syncBuiltinESMExports();
  return work().finally(restore);
}

/**
 * Models a disk that keeps only what it was told to sync, and any of the other changes. At each sync it notes what a
 * power cut could leave: none of the unsynced changes, all, any one, or all but any one.
 */
export class PowerCuts {
  readonly root = fs.realpathSync(newFolder());
  readonly syncedPaths: string[] = [];
  /** A link to every file that was seen keeps its bytes, and its inode number from being used again. */
  readonly #vault = newFolder();
  readonly #syncedSizes = new Map<number, number>();
  readonly #images = new Map<string, { image: Image; hadResolved: boolean }>();
  #synced: Folders = new Map();

  /** All that the root holds beforehand counts as synced. */
  async during(work: () => Promise<unknown>) {
    this.#synced = this.#scan();
    for (const inode of fs.readdirSync(this.#vault)) this.#syncedSizes.set(Number(inode), this.#sizeOf(inode));
    await watchingSyncs(async (path, sync) => {
      const [names, stats] = [this.#scan().get(path), fs.statSync(path, { throwIfNoEntry: false })];
      this.syncedPaths.push(path);
      await sync();
      this.#noteImages(false);
      if (names) this.#synced.set(path, names);
      else if (stats) this.#syncedSizes.set(stats.ino, stats.size);
    }, work);
    this.#noteImages(true);
  }

  /** Puts each outcome of a power cut in the root in turn. */
  async forEach(check: (hadResolved: boolean) => Promise<void>) {
    for (const { image, hadResolved } of this.#images.values()) {
      for (const name of fs.readdirSync(this.root)) fs.rmSync(join(this.root, name), { recursive: true });
      for (const [path, content] of image) {
        if (content === "folder") fs.mkdirSync(path);
        else if (content === "empty") fs.writeFileSync(path, "");
        else fs.linkSync(join(this.#vault, String(content)), path);
      }
      await check(hadResolved).catch((cause) => {
        throw new Error(`After a power cut that left:\n${image.join("\n")}\n${cause.message}`, { cause });
      });
    }
  }

  #noteImages(hadResolved: boolean) {
    const now = this.#scan();
    const changeOf = (folder, name) => {
      const [before, after] = [this.#synced, now].map((folders) => folders.get(folder)?.get(name));
      // Both names of a rename change together.
      const subject = after ?? before;
      return before === after ? undefined : `${folder} ${subject === "folder" ? name : subject}`;
    };
    const namesIn = (folder) =>
      [...new Set([this.#synced, now].flatMap((folders) => [...(folders.get(folder)?.keys() ?? [])]))].sort();
    const imageOf = (isKept, folder = this.root): Image =>
      namesIn(folder).flatMap((name): Image => {
        const path = join(folder, name);
        const entry = (isKept(changeOf(folder, name)) ? now : this.#synced).get(folder)?.get(name);
        if (entry === undefined) return [];
        if (entry === "folder") return [[path, entry], ...imageOf(isKept, path)];
        if (this.#syncedSizes.get(entry) === this.#sizeOf(entry)) return [[path, entry]];
        return name.startsWith(".") ? [] : [[path, "empty"]];
      });
    const folders = [...this.#synced.keys(), ...now.keys()];
    const changes = new Set(folders.flatMap((folder) => namesIn(folder).map((name) => changeOf(folder, name))));
    for (const one of changes.add(undefined)) {
      for (const image of [imageOf((change) => change === one), imageOf((change) => change !== one)]) {
        this.#images.set(`${hadResolved} ${image}`, { image, hadResolved });
      }
    }
  }

  #scan(folder = this.root, folders: Folders = new Map()): Folders {
    const names: Names = new Map();
    folders.set(folder, names);
    for (const name of fs.readdirSync(folder).filter((each) => !LEFT_OUT.test(each))) {
      const path = join(folder, name);
      try {
        const stats = fs.statSync(path);
        const kept = join(this.#vault, String(stats.ino));
        if (stats.isDirectory()) this.#scan(path, folders);
        else if (!fs.existsSync(kept)) fs.linkSync(path, kept);
        names.set(name, stats.isDirectory() ? "folder" : stats.ino);
      } catch (error) {
        // Another thread or a worker has just moved it.
        if (error.code !== "ENOENT") throw error;
      }
    }
    return folders;
  }

  #sizeOf(inode: number | string) {
    return fs.statSync(join(this.#vault, String(inode))).size;
  }
}
