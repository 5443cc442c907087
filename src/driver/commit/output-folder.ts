import { HibanaError, hasCode } from "../../core/errors.ts";
import { isPartitionFolder, PENDING } from "../../formats/folder-names.ts";
import { folderPrefix } from "../../formats/write/part-names.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";
import { baseName, joinUrl, namesBelow, parentUrl } from "../../storage/urls.ts";
import { claimsIn, refuseIfLive } from "./folder-claim.ts";
import { folderOfPath, kindOfFile } from "./output-names.ts";

/** The options of a save that say what it may replace. */
export interface SaveMode {
  readonly overwrite: boolean | "all";
  readonly partitionBy: readonly string[];
}

/** Decides whether a save may use a folder, and what it replaces there. It changes nothing. */
export class OutputFolder {
  readonly #store: ObjectStore;
  readonly #url: string;
  readonly #settings: SaveMode;

  constructor(store: ObjectStore, url: string, settings: SaveMode) {
    this.#store = store;
    this.#url = url;
    this.#settings = settings;
  }

  get replacesEverything(): boolean {
    const { overwrite, partitionBy } = this.#settings;
    return overwrite === "all" || (overwrite && partitionBy.length === 0);
  }

  /** A look at the top level, so that a mistaken folder is neither walked in full nor written to. */
  async checkTopLevel(): Promise<void> {
    if ((await this.#store.stat(this.#url)) !== undefined) {
      throw exists(`${this.#url} is a file, and a save makes a folder. Choose another path.`);
    }
    const { objects, folders } = await this.#store.listLevel(this.#url);
    const foreign =
      objects.find(({ url }) => kindOfFile([baseName(url)]) === "foreign")?.url ??
      folders.find((url) => !isPartitionFolder(baseName(url)));
    if (foreign !== undefined) throw this.#holdsOtherFiles(foreign);
  }

  /** A `day=1` folder is also a part of the output above it, which another save may be replacing. */
  async checkEnclosingOutputs(): Promise<void> {
    try {
      for (let inner = this.#url; isPartitionFolder(baseName(inner)); inner = parentUrl(inner)) {
        const outer = parentUrl(inner);
        await refuseIfLive(this.#store, await claimsIn(this.#store, outer));
        if ((await this.#store.stat(joinUrl(outer, PENDING))) !== undefined) throw interrupted(outer);
      }
    } catch (error) {
      // Rights may be granted for this folder alone.
      if (!hasCode(error, "ACCESS_DENIED")) throw error;
    }
  }

  /** The paths of the earlier output's files. Throws if the save may not go ahead beside or in place of them. */
  async earlierOutput(): Promise<string[]> {
    const paths: string[] = [];
    const innerClaims: ObjectInfo[] = [];
    const innerPending: string[] = [];
    for (const file of await this.#store.list(this.#url)) {
      const names = namesBelow(this.#url, file.url);
      const kind = kindOfFile(names);
      if (kind === "foreign") throw this.#holdsOtherFiles(file.url);
      if (kind === "part" || kind === "mark") paths.push(names.join("/"));
      if (kind === "claim" && names.length > 1) innerClaims.push(file);
      if (kind === "pending" && names.length > 1) innerPending.push(parentUrl(file.url));
    }
    await refuseIfLive(this.#store, innerClaims);
    if (innerPending.length > 0) throw interrupted(innerPending[0]);
    if (paths.length > 0 && !this.#settings.overwrite) {
      throw exists(`${this.#url} already exists. Pass { overwrite: true } to replace it, or choose another folder.`);
    }
    if (!this.replacesEverything) this.#checkSameLayout(paths);
    return paths;
  }

  /** Which of the earlier output's files must go, once the new ones are in place. */
  stalePaths(earlier: readonly string[], written: readonly string[]): string[] {
    const kept = new Set(written);
    const replacedFolders = new Set(["", ...written.map(folderOfPath)]);
    return earlier.filter(
      (path) => !kept.has(path) && (this.replacesEverything || replacedFolders.has(folderOfPath(path))),
    );
  }

  /** Old parts in other kinds of folder would stay beside the new ones, and their rows would be read twice. */
  #checkSameLayout(paths: readonly string[]): void {
    const prefixes = this.#settings.partitionBy.map(folderPrefix);
    for (const path of paths) {
      const names = path.split("/");
      const fits = names.length === prefixes.length + 1 && prefixes.every((start, at) => names[at].startsWith(start));
      if (fits || kindOfFile(names) !== "part") continue;
      throw exists(
        `${this.#url} holds ${path}, which is not partitioned by ${this.#settings.partitionBy.join(", ")}. ` +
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
