import { isDeepStrictEqual } from "node:util";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { SUCCESS } from "../../formats/folder-names.ts";
import type { FolderSchema, StagedFile } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { isS3Url, joinUrl } from "../../storage/urls.ts";
import { readFolderSchema } from "../output/folder-schema.ts";
import { refuseNoticedNames } from "./delete-notices.ts";
import { refuseCollisions } from "./file-list.ts";
import type { Claimant } from "./folder-claim.ts";
import type { FolderSummary } from "./folder-summary.ts";
import { HeldFolder, tidy } from "./held-folder.ts";
import type { OutputFile, SaveMode } from "./output-folder.ts";
import { folderOfPath, partNumberAfter } from "./output-names.ts";
import { readPending } from "./pending-marker.ts";
import { brokenFolder, type Publication } from "./publication.ts";
import { refuseEarlierOutput, refuseMisfits, replacesEverything, survivorsOf } from "./save-modes.ts";

const MAY_HAVE_APPENDED =
  "This append had begun to publish, so look for its rows in the folder before you run it again.";

/**
 * One change to a folder, which it holds from `open` until `close`. It has one save's files, or those of a
 * transaction's appends. Nothing old is touched until `_PENDING` lists all the new data.
 */
export class FolderChange {
  readonly mode: SaveMode;
  readonly #store: ObjectStore;
  readonly #folder: HeldFolder;
  readonly #transaction: Claimant | undefined;
  readonly #staged: StagedFile[] = [];
  /** The earlier output's files. An append that found a summary has not listed them. */
  #earlier: OutputFile[] | undefined;
  /** For an append, this describes the folder with all that has been added. */
  #summary: FolderSummary | undefined;
  #publication: Publication | undefined;
  #state: "open" | "mayBePending" | "published" = "open";
  #hasFailedSave = false;
  #closing: Promise<void> | undefined;

  private constructor(store: ObjectStore, url: string, mode: SaveMode, transaction?: Claimant) {
    this.mode = mode;
    this.#store = store;
    this.#folder = new HeldFolder(store, url, transaction);
    this.#transaction = transaction;
  }

  static async open(store: ObjectStore, url: string, mode: SaveMode, transaction?: Claimant): Promise<FolderChange> {
    const change = new FolderChange(store, url, mode, transaction);
    const folder = change.#folder;
    const isKnownOutput = mode.append && (await store.stat(joinUrl(url, SUCCESS))) !== undefined;
    if (!isKnownOutput) await folder.output.checkTopLevel(mode.namesFiles);
    try {
      await change.#survey(await folder.take(mode.append)).catch((error: unknown) => folder.explain(error));
    } catch (error) {
      // There is no sweep here, since what is staged may belong to a save to an inner or outer folder.
      await folder.release();
      throw error;
    }
    return change;
  }

  get url(): string {
    return this.#folder.url;
  }

  /** Whether a save has added its files. */
  get hasSaves(): boolean {
    return this.#publication !== undefined;
  }

  /**
   * Part names end with this text. S3 cannot revoke a delete, so a name there must never be used twice. Appends and
   * transactions tell by name whether their files were published.
   */
  get partSuffix(): string {
    return isS3Url(this.url) || this.mode.append || this.#transaction ? `-${this.#folder.fence.id}` : "";
  }

  /** An append numbers its parts on from the earlier ones, so that names sort in the order of the records. */
  get firstPart(): number {
    return this.#summary?.nextPart ?? 0;
  }

  async schemaBeside(paths: readonly string[]): Promise<FolderSchema | undefined> {
    if (this.mode.append) return this.#summary?.schema;
    if (paths.length === 0) return undefined;
    const survivors = survivorsOf(this.#earlier ?? [], paths, this.mode);
    refuseMisfits(this.url, survivors, this.mode);
    return readFolderSchema(this.#store, survivors, this.mode);
  }

  /** Notes a file that this driver may discard even after a takeover. */
  noteStaged(file: StagedFile): void {
    this.#staged.push(file);
  }

  /** A save that failed may have staged files in any partition folder. */
  noteFailedSave(): void {
    this.#hasFailedSave = true;
  }

  /** Adds a save's files, which must be synced. If it throws, it has added nothing. */
  async add(files: readonly StagedFile[], schema: FolderSchema | undefined, signal: AbortSignal): Promise<void> {
    const paths = files.map(({ path }) => path);
    const publication = this.#summary ? this.#appending(files, this.#summary, schema) : await this.#replacing(files);
    await this.#folder.publisher.checkFolders([...paths, ...publication.stale]);
    signal.throwIfAborted();
    await this.#folder.fence.check();
    this.#publication = publication;
    this.#summary = publication.summary;
  }

  /** Writes `_PENDING`. For a save on its own, that is the moment of the commit. */
  async record(): Promise<void> {
    if (this.#changesNothing()) return;
    this.#state = "mayBePending";
    await this.#folder.publisher.record(this.#recorded());
  }

  async publish(): Promise<void> {
    try {
      if (!this.#changesNothing()) await this.#folder.publisher.apply(this.#recorded());
    } catch (cause) {
      if (!this.mode.append || this.#transaction) throw this.#interrupted(cause);
      // The caller will append the same rows again if it hears of a failure, so the answer must be exact.
      if (!(await this.#wasAppended(cause))) throw cause;
    }
    this.#state = "published";
    await this.#folder.publisher.sync().catch((cause: unknown) => {
      const outcome = `The new rows are in ${this.url}, so do not append them again, but a power cut may still undo the save.`;
      throw new HibanaError("STORAGE", `${outcome} ${messageOf(cause)}`, { cause });
    });
  }

  /** Takes back the `_PENDING` of a transaction that did not commit. */
  async withdraw(): Promise<void> {
    if (this.#state !== "mayBePending") return;
    await this.#folder.publisher.withdraw(this.#recorded());
    await this.#folder.publisher.sync();
  }

  explain(error: unknown): Promise<never> {
    const mayHaveAppended =
      this.mode.append && !this.#transaction && this.#state === "mayBePending" && isS3Url(this.url);
    return this.#folder.explain(error, mayHaveAppended ? MAY_HAVE_APPENDED : undefined);
  }

  close(): Promise<void> {
    this.#closing ??= tidy(this.url, () => this.#sweep()).then(() => this.#folder.release());
    return this.#closing;
  }

  async #survey(summary: FolderSummary | undefined): Promise<void> {
    const { format, partitionBy, append, overwrite } = this.mode;
    if (summary?.format === format && isDeepStrictEqual(summary.partitionBy, partitionBy)) {
      this.#summary = summary;
      return;
    }
    const { publisher, output } = this.#folder;
    const repair = { keepsFirst: append || overwrite !== false, replacesAll: overwrite === "all" };
    const isBroken = (await publisher.repair({ ...repair, log: this.#transaction?.log })) === "broken";
    if (isBroken && !replacesEverything(this.mode)) throw brokenFolder(this.url);
    const earlier = await output.files(this.mode.namesFiles);
    refuseEarlierOutput(this.url, earlier, this.mode);
    if (this.mode.namesFiles && this.#transaction && earlier.length > 0) {
      // A transaction tells by a file's name whether it was published, so the name must be new.
      const problem = `saveAsBinaryFiles cannot replace ${this.url} as a part of ${this.#transaction.name}.`;
      throw new HibanaError("OUTPUT_EXISTS", `${problem} Save each batch to a folder of its own.`);
    }
    this.#earlier = earlier;
    // The driver that broke off may only be paused, and must find nothing left to publish.
    if (isBroken) await this.#folder.sweep(this.mode.namesFiles);
    if (!append) return;
    const parts = survivorsOf(earlier, [], this.mode);
    refuseMisfits(this.url, parts, this.mode);
    const nextPart = partNumberAfter(parts.map(({ path }) => path));
    const schema = await readFolderSchema(this.#store, parts, this.mode);
    this.#summary = { format, partitionBy, nextPart, lastPath: parts.at(-1)?.path, schema };
  }

  #appending(added: readonly StagedFile[], before: FolderSummary, schema: FolderSchema | undefined): Publication {
    const paths = added.map(({ path }) => path);
    const after = { ...before, nextPart: partNumberAfter(paths), lastPath: paths[0], schema: schema ?? before.schema };
    return {
      files: [...(this.#publication?.files ?? []), ...added],
      stale: [],
      isFirst: this.#earlier?.length === 0,
      summary: added.length > 0 ? after : before,
    };
  }

  /** The folder is listed again, since a person may have put a file there while the job ran. */
  async #replacing(files: readonly StagedFile[]): Promise<Publication> {
    const earlier = await this.#folder.output.files(this.mode.namesFiles);
    refuseEarlierOutput(this.url, earlier, this.mode);
    const paths = files.map(({ path }) => path);
    const replacedFolders = new Set(["", ...paths.map(folderOfPath)]);
    const kept = new Set(paths);
    const stale = earlier
      .map(({ path }) => path)
      .filter((path) => !kept.has(path) && (replacesEverything(this.mode) || replacedFolders.has(folderOfPath(path))));
    if (this.mode.namesFiles) {
      refuseCollisions(
        this.url,
        [...paths, ...stale],
        "One is of the earlier save: delete that, or choose another folder.",
      );
      // The parts of other saves have new names.
      await refuseNoticedNames(this.#store, this.url, paths);
    }
    return { files, stale, isFirst: earlier.length === 0 };
  }

  #recorded(): Publication {
    const publication = this.#publication as Publication;
    if (this.#transaction === undefined) return publication;
    const { id, log, name } = this.#transaction;
    return { ...publication, transaction: { id, log, name } };
  }

  /** An append of no rows has nothing to add to a current summary. */
  #changesNothing(): boolean {
    return this.#earlier === undefined && this.#publication?.files.length === 0;
  }

  /** Settles an append whose publishing failed: it had in fact ended, or else it is rolled back if that can be done. */
  async #wasAppended(cause: unknown): Promise<boolean> {
    const { publisher } = this.#folder;
    try {
      if (await publisher.wasApplied(this.#recorded())) return true;
      await publisher.rollBack(this.#recorded());
      return false;
    } catch {
      throw this.#interrupted(cause);
    }
  }

  #interrupted(cause: unknown): HibanaError {
    const remedy = `Readers refuse ${this.url} until ${this.#transaction?.name ?? "the save"} is run again, which repairs it.`;
    const code = cause instanceof HibanaError ? cause.code : "STORAGE";
    return new HibanaError(code, `Publishing was interrupted. ${remedy} ${messageOf(cause)}`, { cause });
  }

  async #sweep(): Promise<void> {
    const mayBePending = this.#state === "mayBePending";
    // A rerun needs the staged parts to finish an interrupted publication.
    if (mayBePending && (await readPending(this.#store, this.url)) !== undefined) return;
    const isTidy = this.#state === "published" && this.#earlier === undefined && !this.#hasFailedSave;
    const folders = new Set(this.#staged.map(({ path }) => folderOfPath(path)));
    const isSwept = await (isTidy ? this.#folder.sweepOnly(folders) : this.#folder.sweep(this.mode.namesFiles));
    // A driver that was taken over discards only its own files.
    if (!isSwept && this.#state === "open") await inParallel(this.#staged, ({ staged }) => this.#store.discard(staged));
  }
}
