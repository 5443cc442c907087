import { HibanaError, hasCode } from "../../core/errors.ts";
import { PENDING, SUCCESS } from "../../formats/folder-names.ts";
import type { StagedFile } from "../../plan/save.ts";
import { destinationOf } from "../../storage/disk-writer.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { isS3Url, joinUrl } from "../../storage/urls.ts";
import type { Fence } from "./fence.ts";
import { readIfPresent } from "./folder-claim.ts";
import { refuseAliases } from "./local-folders.ts";
import { folderOfPath, kindOfFile } from "./output-names.ts";

const FORMAT_VERSION = 1;

/** A publication is one change to a folder. `_PENDING` holds it, so that any driver can finish it. */
export interface Publication {
  readonly files: readonly StagedFile[];
  /** These paths, below the folder, are deleted once the files are in place. */
  readonly stale: readonly string[];
  /** This is true if the folder held no earlier output. */
  readonly isFirst?: boolean;
}

/** Applies publications to one folder, through the fence of the driver that holds it. */
export class Publisher {
  readonly #store: ObjectStore;
  readonly #folder: string;
  readonly #fence: Fence;

  constructor(store: ObjectStore, folder: string, fence: Fence) {
    this.#store = store;
    this.#folder = folder;
    this.#fence = fence;
  }

  checkFolders({ files, stale }: Publication): Promise<void> {
    return refuseAliases(this.#folder, new Set([...files.map(({ path }) => path), ...stale].map(folderOfPath)));
  }

  /** Writes `_PENDING`, which is the moment of the commit. */
  record(publication: Publication): Promise<void> {
    const content = JSON.stringify({ version: FORMAT_VERSION, id: this.#fence.id, ...publication });
    return this.#fence.write(PENDING, Buffer.from(content));
  }

  /** Carries out a recorded publication. Each step is safe to repeat. */
  async apply({ files, stale, isFirst }: Publication): Promise<void> {
    if (!isFirst) await this.#fence.delete([SUCCESS]);
    // Publishing needs no fence: a later save first publishes or discards these same staged files.
    await inParallel(files, ({ staged }) => this.#store.publish(staged));
    await this.#fence.delete(stale);
    await this.#fence.writeSuccess();
    await this.#fence.delete([PENDING]);
  }

  /**
   * Finishes what an earlier driver began. The folder is "broken" if that cannot be done: old and new parts are mixed.
   * Without `overwrite`, a first save is rolled back instead, or its own rerun would be refused.
   */
  async repair(overwrite: boolean): Promise<"sound" | "broken"> {
    const pending = await readIfPresent(this.#store, joinUrl(this.#folder, PENDING));
    if (pending === undefined) return "sound";
    await this.#fence.check();
    const publication = decodePublication(pending, this.#folder);
    if (publication === undefined) return "broken";
    await this.checkFolders(publication);
    if (overwrite || !publication.isFirst) {
      try {
        await this.apply(publication);
        return "sound";
      } catch (error) {
        if (!hasCode(error, "NOT_FOUND")) throw error;
        if (!publication.isFirst) return "broken";
      }
    }
    await this.#rollBack(publication);
    return "sound";
  }

  /** Leaves the folder as it was before a first save. */
  async #rollBack({ files, stale }: Publication): Promise<void> {
    // The save's own driver may only be paused, and must find nothing left to publish.
    await inParallel(files, ({ staged }) => this.#store.discard(staged));
    // The decision is recorded first, so that no later repair keeps the parts that this one may still delete.
    const published = [...stale, ...files.map(({ path }) => path)];
    await this.record({ files: [], stale: published, isFirst: true });
    await this.#fence.delete([SUCCESS, ...published]);
    await this.#fence.delete([PENDING]);
  }
}

export function brokenFolder(folder: string): HibanaError {
  return new HibanaError(
    "OUTPUT_EXISTS",
    `A save to ${folder} was interrupted while it was publishing, and cannot be finished: old and new parts may be ` +
      `mixed. Replace them with { overwrite: "all" }, or put the folder right yourself and delete its ${PENDING}.`,
  );
}

/** The file is only data from a folder, which may have been copied: it is obeyed for that folder's own output alone. */
function decodePublication(bytes: Buffer, folder: string): Publication | undefined {
  const isOutput = (path: string): boolean =>
    !path.includes("\\") && ["part", "sidecar"].includes(kindOfFile(path.split("/")));
  const isStagedHere = ({ path, staged }: StagedFile): boolean =>
    isOutput(path) &&
    staged.url === joinUrl(folder, path) &&
    (isS3Url(folder) || destinationOf(staged.token) === staged.url);
  try {
    const { version, files, stale, isFirst } = JSON.parse(bytes.toString());
    return version === FORMAT_VERSION && files.every(isStagedHere) && stale.every(isOutput)
      ? { files, stale, isFirst: isFirst === true }
      : undefined;
  } catch {
    return undefined;
  }
}
