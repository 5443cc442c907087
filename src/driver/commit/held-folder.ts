import { hasCode, messageOf } from "../../core/errors.ts";
import type { StagedObject } from "../../core/staged-object.ts";
import { isPartitionFolder, isPending, SUCCESS } from "../../formats/folder-names.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { baseName, isS3Url, joinUrl, namesBelow } from "../../storage/urls.ts";
import { removeDeadNotices } from "./delete-notices.ts";
import { Fence, takenOver } from "./fence.ts";
import { busy, type Claimant, FolderClaim } from "./folder-claim.ts";
import { type FolderSummary, hasSummary, readSummary } from "./folder-summary.ts";
import { missingFolders, removeEmptyFolders, removeIfEmpty } from "./local-folders.ts";
import { OutputFolder } from "./output-folder.ts";
import { isFence, kindOfFile } from "./output-names.ts";
import { Publisher } from "./publication.ts";

/** An output folder that one driver has to itself, by a claim and a fence, from `take` until `release`. */
export class HeldFolder {
  readonly url: string;
  readonly fence: Fence;
  readonly publisher: Publisher;
  readonly output: OutputFolder;
  readonly #store: ObjectStore;
  readonly #claimant: Claimant | undefined;
  #createdFolders: string[] = [];
  #claim: FolderClaim | undefined;

  constructor(store: ObjectStore, url: string, claimant?: Claimant) {
    this.url = url;
    this.fence = new Fence(store, url);
    this.publisher = new Publisher(store, url, this.fence);
    this.output = new OutputFolder(store, url, claimant);
    this.#store = store;
    this.#claimant = claimant;
  }

  /**
   * Each driver creates its fence before it looks for others, so of any two, at least one finds the other's.
   * With `trustsSummary`, a folder that only appends have touched is not searched, and its summary is given.
   */
  take(trustsSummary: boolean = false): Promise<FolderSummary | undefined> {
    return this.#take(trustsSummary).catch(async (error: unknown) => {
      await this.#claimant?.confirm();
      throw error;
    });
  }

  async #take(trustsSummary: boolean): Promise<FolderSummary | undefined> {
    this.#createdFolders = await missingFolders(this.url);
    this.#claim = await FolderClaim.take(this.#store, this.url, this.#claimant);
    await this.fence.create();
    const summary = trustsSummary ? await this.#currentSummary() : undefined;
    const fences = [...(summary ? [] : await this.output.fencesWithin()), ...(await this.output.fencesAbove())];
    if (!(await this.#claim.isHeld())) throw takenOver(this.url);
    await this.#claimant?.confirm();
    await this.fence.revoke(fences, () => this.output.stagedInAndAbove(summary ? "_" : undefined));
    if (fences.some((url) => url !== this.fence.url)) await removeDeadNotices(this.#store, this.url);
    await this.output.refusePendingAbove();
    await this.output.forEachAbove((outer) => this.#withdrawSummary(outer));
    return summary;
  }

  /** A takeover can show as almost any failure, such as a staged file that has gone. */
  async explain(error: unknown, outcome?: string): Promise<never> {
    if (await this.fence.isHeld().catch(() => true)) throw error;
    await this.#claimant?.confirm();
    throw takenOver(this.url, outcome);
  }

  /**
   * Discards what is still staged: the parts of losing attempts, and the parts and markers of drivers that died.
   * It gives false, and discards nothing, after a takeover, since the listing may then hold a later save's files.
   */
  async sweep(namesFiles: boolean = false): Promise<boolean> {
    if (!(await this.#discard(await this.#store.listStaged(this.url), namesFiles))) return false;
    await removeEmptyFolders(this.url, namesFiles ? (name) => !isFence(name) : isPartitionFolder);
    return true;
  }

  /** Sweeps only these partition folders, where that spares a walk over all the files. S3 lists uploads apart. */
  async sweepOnly(folders: Iterable<string>): Promise<boolean> {
    if (isS3Url(this.url)) return this.sweep();
    const listings = Array.from(folders, (folder) => this.#store.listStaged(joinUrl(this.url, folder), ""));
    return this.#discard((await Promise.all(listings)).flat());
  }

  async release(): Promise<void> {
    const claim = this.#claim;
    if (claim !== undefined) {
      await tidy(this.url, () => this.fence.remove());
      await tidy(this.url, () => claim.release());
    }
    await removeIfEmpty(this.#createdFolders);
  }

  async #discard(listed: readonly StagedObject[], namesFiles: boolean = false): Promise<boolean> {
    const spared = namesFiles ? ["fence"] : ["foreign", "fence"];
    const leftovers = listed.filter(({ url }) => !spared.includes(kindOfFile(namesBelow(this.url, url))));
    if (!(await this.fence.isHeld())) return false;
    await inParallel(leftovers, (staged) => this.#store.discard(staged));
    return true;
  }

  /** Another fence or a `_PENDING` shows that a save did not end well, and may have left files anywhere. */
  async #currentSummary(): Promise<FolderSummary | undefined> {
    const { objects, folders } = await this.#store.listLevel(this.url, "_");
    const names = objects.map(({ url }) => baseName(url));
    const isAlone = folders.length === 1 && folders[0] === this.fence.url;
    return isAlone && !names.some(isPending) ? readSummary(this.#store, this.url) : undefined;
  }

  /**
   * A table's summary does not cover a save to one of its partition folders. Once one listing shows neither a summary
   * nor a fence, every later save to the table searches it, and so finds this folder's fence.
   */
  async #withdrawSummary(table: string): Promise<void> {
    for (;;) {
      const { objects, folders } = await this.#store.listLevel(table, "_");
      if (folders.some((url) => isFence(baseName(url)))) throw busy(table);
      const success = objects.find(({ url }) => baseName(url) === SUCCESS);
      try {
        if (success === undefined || !(await hasSummary(this.#store, success))) return;
        await this.fence.writeSuccess(undefined, table);
      } catch (error) {
        // A save to another of the table's folders is doing the same.
        if (!hasCode(error, "NOT_FOUND") && !hasCode(error, "INPUT_CHANGED")) throw error;
      }
    }
  }
}

/** A failed clean-up must neither hide the error that led to it nor fail a save that is published. */
export async function tidy(folder: string, step: () => Promise<unknown>): Promise<void> {
  await step().catch((error: unknown) => {
    process.emitWarning(`Could not clean up after the save to ${folder}. ${messageOf(error)}`, "HibanaWarning");
  });
}
