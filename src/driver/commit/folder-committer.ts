import { randomUUID } from "node:crypto";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { PENDING } from "../../formats/folder-names.ts";
import type { RelayedFile, SaveTarget, StagedFile, WrittenFile } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { joinUrl, namesBelow, resolveUrl } from "../../storage/urls.ts";
import { copyingWriter } from "../relay.ts";
import type { Committer } from "./committer.ts";
import { FolderClaim } from "./folder-claim.ts";
import { missingFolders, refuseOverlap, removeEmptyPartitionFolders, removeIfEmpty } from "./local-folders.ts";
import { OutputFolder, type SaveMode } from "./output-folder.ts";
import { kindOfFile } from "./output-names.ts";
import { brokenFolder, carryOut, checkFoldersOf, encodePublication, type Publication, repair } from "./publication.ts";

export interface SaveRequest {
  readonly store: ObjectStore;
  readonly dir: string;
  readonly mode: SaveMode;
  /** The job's input files, which the save must not replace. */
  readonly listInputs: () => Promise<readonly string[]>;
  /** A scratch folder for workers that cannot reach `dir`. */
  readonly relayFolder?: string;
}

/**
 * The driver's side of one save. It holds its folder from `begin` until `publish` or `abort` has ended.
 * Nothing old is touched until `_PENDING` lists all the new data; from then on the save only goes forward.
 */
export class FolderCommitter implements Committer {
  readonly #listInputs: SaveRequest["listInputs"];
  readonly #store: ObjectStore;
  readonly #url: string;
  readonly #relayUrl: string | undefined;
  readonly #settings: SaveMode;
  readonly #folder: OutputFolder;
  readonly #cancellation = new AbortController();
  #createdFolders: string[] = [];
  #claim: FolderClaim | undefined;
  #isBroken = false;
  #mayBePending = false;
  #publishing: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor({ store, dir, mode, listInputs, relayFolder }: SaveRequest) {
    this.#listInputs = listInputs;
    this.#store = store;
    this.#url = resolveUrl(dir);
    this.#relayUrl = relayFolder === undefined ? undefined : joinUrl(relayFolder, randomUUID());
    this.#settings = mode;
    this.#folder = new OutputFolder(store, this.#url, this.#settings);
  }

  /** Checks options and the folder before any task runs; repairs an interrupted publish. */
  async begin(): Promise<SaveTarget> {
    await this.#open(await this.#listInputs());
    return { folder: this.#relayUrl ?? this.#url, isRelayed: this.#relayUrl !== undefined };
  }

  /** Makes the winning attempts' parts the folder's content, and discards what other attempts staged. */
  commit(parts: readonly WrittenFile[]): Promise<void> {
    this.#publishing ??= this.#publish(parts).finally(() => this.#close());
    return this.#publishing;
  }

  /** Leaves the old data whole and nothing of this save. Too late once `_PENDING` is written. Never throws. */
  async abort(): Promise<void> {
    this.#cancellation.abort(new HibanaError("CANCELLED", `The save to ${this.#url} was cancelled.`));
    await this.#publishing?.catch(() => {});
    await this.#close();
  }

  async #open(inputUrls: readonly string[]): Promise<void> {
    await this.#folder.checkTopLevel();
    this.#createdFolders = await missingFolders(this.#url);
    if (this.#settings.overwrite && this.#createdFolders.length === 0) await refuseOverlap(this.#url, inputUrls);
    this.#claim = await FolderClaim.take(this.#store, this.#url);
    try {
      await this.#folder.checkEnclosingOutputs();
      this.#isBroken = (await repair(this.#store, this.#url, this.#settings.overwrite !== false)) === "broken";
      if (this.#isBroken && !this.#folder.replacesEverything) throw brokenFolder(this.#url);
      await this.#folder.earlierOutput();
    } catch (error) {
      // No sweep: what is staged here may be a save's to an inner or outer folder.
      await this.#tidy(() => this.#release());
      throw error;
    }
  }

  async #publish(parts: readonly WrittenFile[]): Promise<void> {
    const publication = await this.#prepare(parts);
    const overtaken = new HibanaError("OUTPUT_EXISTS", `Another save has taken over ${this.#url}. Run one at a time.`);
    this.#cancellation.signal.throwIfAborted();
    if (!(await this.#claim?.isHeld())) throw overtaken;

    const [pendingUrl, pending] = [joinUrl(this.#url, PENDING), encodePublication(publication)];
    this.#mayBePending = true;
    if (this.#isBroken) await this.#store.write(pendingUrl, pending);
    else if (!(await this.#store.writeIfAbsent(pendingUrl, pending))) throw overtaken;
    try {
      await carryOut(this.#store, this.#url, publication);
    } catch (cause) {
      const remedy = `Readers refuse ${this.#url} until the save is run again, which repairs it.`;
      const code = cause instanceof HibanaError ? cause.code : "STORAGE";
      throw new HibanaError(code, `Publishing was interrupted. ${remedy} ${messageOf(cause)}`, { cause });
    }
  }

  async #prepare(written: readonly WrittenFile[]): Promise<Publication> {
    this.#cancellation.signal.throwIfAborted();
    const files: StagedFile[] = [];
    await inParallel(written, async (file) => {
      files.push("staged" in file ? file : await this.#fetchRelayed(file));
    });
    const earlier = await this.#folder.earlierOutput();
    const stale = this.#folder.stalePaths(
      earlier,
      written.map(({ path }) => path),
    );
    const publication = { files, stale, isFirst: earlier.length === 0 };
    await checkFoldersOf(this.#url, publication);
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
      await this.#tidy(() => this.#release());
    })();
    return this.#closing;
  }

  /** Discards every part that is still staged: losers', and those of attempts and drivers that died. */
  async #sweep(): Promise<void> {
    const staged = await this.#store.listStaged(this.#url);
    // Asked after the listing, so that nothing listed can be a successor's.
    if (!(await this.#claim?.isHeld())) return;
    // A rerun needs the staged parts to finish an interrupted publish.
    if (this.#mayBePending && (await this.#store.stat(joinUrl(this.#url, PENDING))) !== undefined) return;
    const parts = staged.filter(({ url }) => kindOfFile(namesBelow(this.#url, url)) === "part");
    await inParallel(parts, (part) => this.#store.discard(part));
    await removeEmptyPartitionFolders(this.#url);
  }

  async #release(): Promise<void> {
    await this.#claim?.release();
    await removeIfEmpty(this.#createdFolders);
  }

  /** A failed clean-up must neither hide the error that led to it nor fail a save that is published. */
  async #tidy(step: () => Promise<void>): Promise<void> {
    await step().catch((error: unknown) => {
      process.emitWarning(`Could not clean up after the save to ${this.#url}. ${messageOf(error)}`, "HibanaWarning");
    });
  }
}
