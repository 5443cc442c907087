import { HibanaError, hasCode } from "../../core/errors.ts";
import type { StagedObject } from "../../core/staged-object.ts";
import { readFileList } from "../../formats/file-list.ts";
import { FILE_LIST, isPartitionFolder, isPending } from "../../formats/folder-names.ts";
import type { SaveFormat } from "../../plan/save.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";
import { baseName, namesBelow, parentUrl } from "../../storage/urls.ts";
import { type Claimant, claimsIn, refuseIfLive } from "./folder-claim.ts";
import { FENCE_PREFIX, isFence, kindOfFile } from "./output-names.ts";
import { readPending } from "./pending-marker.ts";

/** The options of a save that say what it may replace, and what it may go beside. */
export interface SaveMode {
  readonly format: SaveFormat;
  readonly append: boolean;
  readonly overwrite: boolean | "all";
  readonly partitionBy: readonly string[];
  readonly delimiter: string;
  /** The records name their own files, which have no format. */
  readonly namesFiles?: boolean;
}

/** A part of an earlier save, or a file such as `_SUCCESS` that describes the parts. */
export interface OutputFile extends ObjectInfo {
  /** Below the output folder, with `/` between names. */
  readonly path: string;
  readonly isPart: boolean;
}

/** Finds out what a folder holds, and which other saves could touch it. It changes nothing. */
export class OutputFolder {
  readonly #store: ObjectStore;
  readonly #url: string;
  readonly #claimant: Claimant | undefined;

  constructor(store: ObjectStore, url: string, claimant?: Claimant) {
    this.#store = store;
    this.#url = url;
    this.#claimant = claimant;
  }

  /** Looks only at the top level, so that a mistaken folder is neither walked in full nor written to. */
  async checkTopLevel(namesFiles: boolean = false): Promise<void> {
    if ((await this.#store.stat(this.#url)) !== undefined) {
      throw exists(`${this.#url} is a file, and a save makes a folder. Choose another path.`);
    }
    const { objects, folders } = await this.#store.listLevel(this.#url);
    const names = [...objects.map(({ url }) => url), ...folders].map(baseName);
    // Only a full listing can judge what an earlier save with any names has left.
    if (namesFiles && names.some((name) => name === FILE_LIST || isPending(name) || isFence(name))) return;
    const foreign =
      objects.find(({ url }) => kindOfFile([baseName(url)]) === "foreign")?.url ??
      folders.find((url) => !isPartitionFolder(baseName(url)) && !isFence(baseName(url)));
    if (foreign !== undefined) throw this.#holdsOtherFiles(foreign);
  }

  /** Finds the fences of saves to this folder or to one in it. It throws if one of the latter has a live claim. */
  async fencesWithin(): Promise<string[]> {
    const fences = new Set(await this.#fencesIn(this.#url));
    const innerClaims: ObjectInfo[] = [];
    for (const file of await this.#store.list(this.#url)) {
      const names = namesBelow(this.#url, file.url);
      const kind = kindOfFile(names);
      if (kind === "fence") fences.add(parentUrl(file.url));
      if (kind === "claim" && names.length > 1) innerClaims.push(file);
    }
    await refuseIfLive(this.#store, innerClaims, this.#claimant);
    return [...fences];
  }

  /** Finds the fences of saves to the tables that this folder is a part of. It throws if one has a live claim. */
  async fencesAbove(): Promise<string[]> {
    const fences: string[] = [];
    await this.forEachAbove(async (outer) => {
      fences.push(...(await this.#fencesIn(outer)));
      await refuseIfLive(this.#store, await claimsIn(this.#store, outer), this.#claimant);
    });
    return fences;
  }

  /** Lists what is staged in this folder, and the staged markers of the tables that it is a part of. */
  async stagedInAndAbove(namePrefix?: string): Promise<StagedObject[]> {
    const staged = await this.#store.listStaged(this.#url, namePrefix);
    await this.forEachAbove(async (outer) => {
      staged.push(...(await this.#store.listStaged(outer, "_")));
    });
    return staged;
  }

  refusePendingAbove(): Promise<void> {
    return this.forEachAbove(async (outer) => {
      if ((await readPending(this.#store, outer)) !== undefined) throw interrupted(outer);
    });
  }

  /** Lists the earlier output. It throws if the folder holds anything else, or a save in it was interrupted. */
  async files(namesFiles: boolean = false): Promise<OutputFile[]> {
    const listed = namesFiles ? await readFileList(this.#store, this.#url) : undefined;
    const files: OutputFile[] = [];
    for (const file of await this.#store.list(this.#url)) {
      const names = namesBelow(this.#url, file.url);
      const kind = listed?.has(names.join("/")) ? "part" : kindOfFile(names);
      if (kind === "foreign" && baseName(file.url) === ".DS_Store" && namesFiles) continue;
      if (kind === "foreign") throw this.#holdsOtherFiles(file.url);
      if (kind === "part" || kind === "sidecar")
        files.push({ ...file, path: names.join("/"), isPart: kind === "part" });
      if (kind === "pending" && names.length > 1) throw interrupted(parentUrl(file.url));
    }
    return files;
  }

  /** A `day=1` folder is also a part of the table above it, which another save may be replacing. */
  async forEachAbove(visit: (outer: string) => Promise<void>): Promise<void> {
    try {
      for (let inner = this.#url; isPartitionFolder(baseName(inner)); inner = parentUrl(inner)) {
        await visit(parentUrl(inner));
      }
    } catch (error) {
      // Rights may be granted for this folder alone.
      if (!hasCode(error, "ACCESS_DENIED")) throw error;
    }
  }

  async #fencesIn(folder: string): Promise<string[]> {
    return (await this.#store.listLevel(folder, FENCE_PREFIX)).folders.filter((url) => isFence(baseName(url)));
  }

  #holdsOtherFiles(example: string): HibanaError {
    return exists(
      `${this.#url} already exists and holds ${example}, which is not a save's output. ` +
        "A save adds to or replaces only an earlier save. Choose another folder, or empty this one yourself.",
    );
  }
}

function interrupted(folder: string): HibanaError {
  return exists(`A save to ${folder} was interrupted while it was publishing. Run that save again first.`);
}

function exists(message: string): HibanaError {
  return new HibanaError("OUTPUT_EXISTS", message);
}
