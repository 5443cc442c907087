import { HibanaError, hasCode } from "../../core/errors.ts";
import type { StagedObject } from "../../core/staged-object.ts";
import { isPartitionFolder, PENDING } from "../../formats/folder-names.ts";
import { folderPrefix } from "../../formats/write/part-names.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";
import { baseName, joinUrl, namesBelow, parentUrl } from "../../storage/urls.ts";
import { claimsIn, refuseIfLive } from "./folder-claim.ts";
import { FENCE_PREFIX, folderOfPath, isFence, kindOfFile } from "./output-names.ts";

/** The options of a save that say what it may replace. */
export interface SaveMode {
  readonly overwrite: boolean | "all";
  readonly partitionBy: readonly string[];
}

/** Decides whether a save may use a folder, and what it replaces there. It changes nothing. */
export class OutputFolder {
  readonly #store: ObjectStore;
  readonly #url: string;
  readonly #mode: SaveMode;

  constructor(store: ObjectStore, url: string, mode: SaveMode) {
    this.#store = store;
    this.#url = url;
    this.#mode = mode;
  }

  get replacesEverything(): boolean {
    const { overwrite, partitionBy } = this.#mode;
    return overwrite === "all" || (overwrite && partitionBy.length === 0);
  }

  /** Looks only at the top level, so that a mistaken folder is neither walked in full nor written to. */
  async checkTopLevel(): Promise<void> {
    if ((await this.#store.stat(this.#url)) !== undefined) {
      throw exists(`${this.#url} is a file, and a save makes a folder. Choose another path.`);
    }
    const { objects, folders } = await this.#store.listLevel(this.#url);
    const foreign =
      objects.find(({ url }) => kindOfFile([baseName(url)]) === "foreign")?.url ??
      folders.find((url) => !isPartitionFolder(baseName(url)) && !isFence(baseName(url)));
    if (foreign !== undefined) throw this.#holdsOtherFiles(foreign);
  }

  /**
   * Finds the fences of all saves that could touch this folder's files: saves to it, to a folder in it, or to a table
   * that it is a part of. It throws if one of the latter two still has a live claim.
   */
  async fencesToRevoke(): Promise<string[]> {
    const fencesIn = async (folder: string): Promise<string[]> =>
      (await this.#store.listLevel(folder, FENCE_PREFIX)).folders.filter((url) => isFence(baseName(url)));
    const fences = new Set(await fencesIn(this.#url));
    const innerClaims: ObjectInfo[] = [];
    for (const file of await this.#store.list(this.#url)) {
      const names = namesBelow(this.#url, file.url);
      const kind = kindOfFile(names);
      if (kind === "fence") fences.add(parentUrl(file.url));
      if (kind === "claim" && names.length > 1) innerClaims.push(file);
    }
    await refuseIfLive(this.#store, innerClaims);
    await this.#forEachAbove(async (outer) => {
      for (const url of await fencesIn(outer)) fences.add(url);
      await refuseIfLive(this.#store, await claimsIn(this.#store, outer));
    });
    return [...fences];
  }

  /** Lists all that is staged in this folder, and the staged markers of the tables that it is a part of. */
  async stagedInAndAbove(): Promise<StagedObject[]> {
    const staged = await this.#store.listStaged(this.#url);
    await this.#forEachAbove(async (outer) => {
      staged.push(...(await this.#store.listStaged(outer, "_")));
    });
    return staged;
  }

  refusePendingAbove(): Promise<void> {
    return this.#forEachAbove(async (outer) => {
      if ((await this.#store.stat(joinUrl(outer, PENDING))) !== undefined) throw interrupted(outer);
    });
  }

  /** Gives the paths of the earlier output's files. It throws if the save may not go beside or in place of them. */
  async earlierOutput(): Promise<string[]> {
    const paths: string[] = [];
    for (const file of await this.#store.list(this.#url)) {
      const names = namesBelow(this.#url, file.url);
      const kind = kindOfFile(names);
      if (kind === "foreign") throw this.#holdsOtherFiles(file.url);
      if (kind === "part" || kind === "sidecar") paths.push(names.join("/"));
      if (kind === "pending" && names.length > 1) throw interrupted(parentUrl(file.url));
    }
    if (paths.length > 0 && !this.#mode.overwrite) {
      throw exists(`${this.#url} already exists. Pass { overwrite: true } to replace it, or choose another folder.`);
    }
    if (!this.replacesEverything) this.#checkSameLayout(paths);
    return paths;
  }

  /** Picks the earlier output's files that must go once the new ones are in place. */
  stalePaths(earlier: readonly string[], written: readonly string[]): string[] {
    const kept = new Set(written);
    const replacedFolders = new Set(["", ...written.map(folderOfPath)]);
    return earlier.filter(
      (path) => !kept.has(path) && (this.replacesEverything || replacedFolders.has(folderOfPath(path))),
    );
  }

  /** A `day=1` folder is also a part of the table above it, which another save may be replacing. */
  async #forEachAbove(visit: (outer: string) => Promise<void>): Promise<void> {
    try {
      for (let inner = this.#url; isPartitionFolder(baseName(inner)); inner = parentUrl(inner)) {
        await visit(parentUrl(inner));
      }
    } catch (error) {
      // Rights may be granted for this folder alone.
      if (!hasCode(error, "ACCESS_DENIED")) throw error;
    }
  }

  /** Old parts in other kinds of folder would stay beside the new ones, and their rows would be read twice. */
  #checkSameLayout(paths: readonly string[]): void {
    const prefixes = this.#mode.partitionBy.map(folderPrefix);
    for (const path of paths) {
      const names = path.split("/");
      const fits = names.length === prefixes.length + 1 && prefixes.every((start, at) => names[at].startsWith(start));
      if (fits || kindOfFile(names) !== "part") continue;
      throw exists(
        `${this.#url} holds ${path}, which is not partitioned by ${this.#mode.partitionBy.join(", ")}. ` +
          `Pass { overwrite: "all" } to replace everything, or choose another folder.`,
      );
    }
  }

  #holdsOtherFiles(example: string): HibanaError {
    return exists(
      `${this.#url} already exists and holds ${example}, which is not a save's output. ` +
        "Even with overwrite, a save replaces only an earlier save. Choose another folder, or empty this one yourself.",
    );
  }
}

function interrupted(folder: string): HibanaError {
  return exists(`A save to ${folder} was interrupted while it was publishing. Run that save again first.`);
}

function exists(message: string): HibanaError {
  return new HibanaError("OUTPUT_EXISTS", message);
}
