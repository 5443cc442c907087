import { HibanaError, messageOf } from "../../core/errors.ts";
import { PENDING } from "../../formats/folder-names.ts";
import type { RelayedFile, SaveTarget, StagedFile, WrittenFile } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { joinUrl, namesBelow, resolveUrl } from "../../storage/urls.ts";
import { copyingWriter } from "../relay.ts";
import type { Committer } from "./committer.ts";
import { Fence, takenOver } from "./fence.ts";
import { FolderClaim } from "./folder-claim.ts";
import { missingFolders, refuseOverlap, removeEmptyPartitionFolders, removeIfEmpty } from "./local-folders.ts";
import { OutputFolder, type SaveMode } from "./output-folder.ts";
import { kindOfFile } from "./output-names.ts";
import { brokenFolder, type Publication, Publisher } from "./publication.ts";

export interface SaveRequest {
  readonly store: ObjectStore;
  readonly dir: string;
  readonly mode: SaveMode;
  /** Lists the job's input files, which the save must not replace. */
  readonly listInputs: () => Promise<readonly string[]>;
  /** Workers that cannot reach `dir` write to this scratch folder instead. */
  readonly relayFolder?: string;
}

/**
 * Commits one save to a folder, which it holds from `begin` until `commit` or `abort` has ended.
 * Nothing old is touched until `_PENDING` lists all the new data; from then on the save only goes forward.
 */
export class FolderCommitter implements Committer {
  readonly #store: ObjectStore;
  readonly #url: string;
  readonly #relayUrl: string | undefined;
  readonly #mode: SaveMode;
  readonly #listInputs: SaveRequest["listInputs"];
  readonly #folder: OutputFolder;
  readonly #fence: Fence;
  readonly #publisher: Publisher;
  readonly #cancellation = new AbortController();
  readonly #staged: StagedFile[] = [];
  #createdFolders: string[] = [];
  #claim: FolderClaim | undefined;
  #mayBePending = false;
  #committing: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor({ store, dir, mode, listInputs, relayFolder }: SaveRequest) {
    this.#store = store;
    this.#url = resolveUrl(dir);
    this.#mode = mode;
    this.#listInputs = listInputs;
    this.#folder = new OutputFolder(store, this.#url, mode);
    this.#fence = new Fence(store, this.#url);
    this.#publisher = new Publisher(store, this.#url, this.#fence);
    this.#relayUrl = relayFolder === undefined ? undefined : joinUrl(relayFolder, this.#fence.id);
  }

  async begin(): Promise<SaveTarget> {
    const inputs = await this.#listInputs();
    await this.#folder.checkTopLevel();
    this.#createdFolders = await missingFolders(this.#url);
    if (this.#mode.overwrite && this.#createdFolders.length === 0) await refuseOverlap(this.#url, inputs);
    try {
      await this.#takeFolder();
      await this.#repair().catch((error: unknown) => this.#explain(error));
    } catch (error) {
      // There is no sweep here, since what is staged may belong to a save to an inner or outer folder.
      this.#closing = this.#release();
      await this.#closing;
      throw error;
    }
    const isRelayed = this.#relayUrl !== undefined;
    return { folder: this.#relayUrl ?? this.#url, isRelayed, partSuffix: this.#fence.partSuffix };
  }

  commit(files: readonly WrittenFile[]): Promise<void> {
    this.#committing ??= this.#commit(files).finally(() => this.#close());
    return this.#committing;
  }

  async abort(): Promise<void> {
    this.#cancellation.abort(new HibanaError("CANCELLED", `The save to ${this.#url} was cancelled.`));
    await this.#committing?.catch(() => {});
    await this.#close();
  }

  /** Each driver creates its fence before it looks for others, so of any two, at least one finds the other's. */
  async #takeFolder(): Promise<void> {
    this.#claim = await FolderClaim.take(this.#store, this.#url);
    await this.#fence.create();
    const fences = await this.#folder.fencesToRevoke();
    if (!(await this.#claim.isHeld())) throw takenOver(this.#url);
    await this.#fence.revoke(fences, () => this.#folder.stagedInAndAbove());
  }

  async #repair(): Promise<void> {
    await this.#folder.refusePendingAbove();
    const isBroken = (await this.#publisher.repair(this.#mode.overwrite !== false)) === "broken";
    if (isBroken && !this.#folder.replacesEverything) throw brokenFolder(this.#url);
    await this.#folder.earlierOutput();
    // The driver that broke off may only be paused, and must find nothing left to publish.
    if (isBroken) await this.#sweep();
  }

  async #commit(files: readonly WrittenFile[]): Promise<void> {
    try {
      const publication = await this.#prepare(files);
      this.#cancellation.signal.throwIfAborted();
      await this.#fence.check();
      this.#mayBePending = true;
      await this.#publisher.record(publication);
      await this.#publisher.apply(publication).catch((cause: unknown) => {
        const remedy = `Readers refuse ${this.#url} until the save is run again, which repairs it.`;
        const code = cause instanceof HibanaError ? cause.code : "STORAGE";
        throw new HibanaError(code, `Publishing was interrupted. ${remedy} ${messageOf(cause)}`, { cause });
      });
    } catch (error) {
      if (this.#cancellation.signal.aborted) throw error;
      await this.#explain(error);
    }
  }

  /** A takeover can show as almost any failure, such as a staged file that has gone. */
  async #explain(error: unknown): Promise<never> {
    throw (await this.#fence.isHeld().catch(() => true)) ? error : takenOver(this.#url);
  }

  async #prepare(written: readonly WrittenFile[]): Promise<Publication> {
    this.#cancellation.signal.throwIfAborted();
    await inParallel(written, async (file) => {
      this.#staged.push("staged" in file ? file : await this.#fetchRelayed(file));
    });
    const earlier = await this.#folder.earlierOutput();
    const paths = written.map(({ path }) => path);
    const stale = this.#folder.stalePaths(earlier, paths);
    const publication = { files: this.#staged, stale, isFirst: earlier.length === 0 };
    await this.#publisher.checkFolders(publication);
    return publication;
  }

  /** Copies a part from the relay folder to its place in the output folder, still out of sight. */
  async #fetchRelayed({ path, relayUrl }: RelayedFile): Promise<StagedFile> {
    const { signal } = this.#cancellation;
    const writer = await copyingWriter(this.#store, relayUrl, joinUrl(this.#url, path), { signal });
    return { path, staged: await writer.stage() };
  }

  #close(): Promise<void> {
    this.#closing ??= (async () => {
      const relayUrl = this.#relayUrl;
      if (relayUrl !== undefined) await this.#tidy(() => this.#store.deleteFolder(relayUrl));
      await this.#tidy(() => this.#sweep());
      await this.#release();
    })();
    return this.#closing;
  }

  /** Discards what is still staged: the parts of losing attempts, and the parts and markers of drivers that died. */
  async #sweep(): Promise<void> {
    const listed = await this.#store.listStaged(this.#url);
    if (!(await this.#fence.isHeld())) {
      // The listing may hold a later save's files, so a driver that was taken over discards only its own.
      if (!this.#mayBePending) await inParallel(this.#staged, ({ staged }) => this.#store.discard(staged));
      return;
    }
    // A rerun needs the staged parts to finish an interrupted publication.
    if (this.#mayBePending && (await this.#store.stat(joinUrl(this.#url, PENDING))) !== undefined) return;
    const leftovers = listed.filter(
      ({ url }) => !["foreign", "fence"].includes(kindOfFile(namesBelow(this.#url, url))),
    );
    await inParallel(leftovers, (staged) => this.#store.discard(staged));
    await removeEmptyPartitionFolders(this.#url);
  }

  async #release(): Promise<void> {
    const claim = this.#claim;
    if (claim !== undefined) {
      await this.#tidy(() => this.#fence.remove());
      await this.#tidy(() => claim.release());
    }
    await removeIfEmpty(this.#createdFolders);
  }

  /** A failed clean-up must neither hide the error that led to it nor fail a save that is published. */
  async #tidy(step: () => Promise<void>): Promise<void> {
    await step().catch((error: unknown) => {
      process.emitWarning(`Could not clean up after the save to ${this.#url}. ${messageOf(error)}`, "HibanaWarning");
    });
  }
}
