import { HibanaError, hasCode } from "../../core/errors.ts";
import { FILE_LIST, faultOfFileName, PENDING, SUCCESS } from "../../formats/folder-names.ts";
import type { StagedFile } from "../../plan/save.ts";
import { foldersAbove } from "../../storage/disk-sync.ts";
import { isBoundFor } from "../../storage/disk-writer.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { isS3Url, joinUrl, parentUrl } from "../../storage/urls.ts";
import type { Fence } from "./fence.ts";
import type { FolderSummary } from "./folder-summary.ts";
import { refuseAliases } from "./local-folders.ts";
import { folderOfPath, kindOfFile } from "./output-names.ts";
import { PendingMarker, readPending } from "./pending-marker.ts";

const FORMAT_VERSION = 1;
/** A release that knows no transactions must not publish one that may not have committed. */
const TRANSACTION_VERSION = 2;

/** A publication is one change to a folder. `_PENDING` holds it, so that any driver can finish it. */
export interface Publication {
  readonly files: readonly StagedFile[];
  /** These paths, below the folder, are deleted once the files are in place. */
  readonly stale: readonly string[];
  /** This is true if the folder held no earlier output. */
  readonly isFirst?: boolean;
  /** Only an append has one. It describes the folder with the new files. */
  readonly summary?: FolderSummary;
  /** The publication counts only if this transaction's log says that it committed. */
  readonly transaction?: { readonly id: string; readonly log: string; readonly name: string };
}

/** What the driver that repairs a folder is going to do there. */
export interface RepairOptions {
  /** Without this, an interrupted first save is rolled back, or its own rerun would be refused. */
  readonly keepsFirst: boolean;
  /** With this, another log's transaction counts as broken, and is not waited for. */
  readonly replacesAll: boolean;
  /** The driver's own log, whose committed transactions it has finished. */
  readonly log?: string;
}

/** Applies publications to one folder, through the fence of the driver that holds it. */
export class Publisher {
  readonly #store: ObjectStore;
  readonly #folder: string;
  readonly #fence: Fence;
  readonly #marker: PendingMarker;

  constructor(store: ObjectStore, folder: string, fence: Fence) {
    this.#store = store;
    this.#folder = folder;
    this.#fence = fence;
    this.#marker = new PendingMarker(store, folder, fence);
  }

  checkFolders(paths: readonly string[]): Promise<void> {
    return refuseAliases(this.#folder, new Set(paths.map(folderOfPath)));
  }

  /** Records a new publication, whose files' bytes the caller has synced. */
  async record(publication: Publication): Promise<void> {
    const folders = foldersLeadingTo(publication.files).map((path) => joinUrl(this.#folder, path));
    await this.#store.sync([...folders, this.#folder, ...(await foldersAbove(this.#folder))]);
    await this.#writeMarker(publication);
    if (!isS3Url(this.#folder)) {
      await this.#marker.secure().catch(async (error: unknown) => {
        // Nothing old has been touched, so the save can still fail as if it had never come this far.
        await this.#marker.delete();
        throw error;
      });
    }
    // A transaction's log is about to depend on the marker.
    if (publication.transaction) await this.#marker.secure();
  }

  /** Carries out a recorded publication. Each step is safe to repeat, and is synced before the next begins. */
  async apply({ files, stale, isFirst, summary }: Publication): Promise<void> {
    await this.#marker.secure();
    if (!isFirst) await this.#delete([SUCCESS]);
    // Publishing needs no fence: a later save first publishes or discards these same staged files.
    await inParallel(files, ({ staged }) => this.#store.publish(staged));
    await this.#store.sync(files.map(({ staged }) => parentUrl(staged.url)));
    await this.#delete(stale);
    await this.#fence.writeSuccess(summary);
    await this.sync();
    await this.#marker.delete();
  }

  /** Until this has followed a publication's end, a power cut can bring its `_PENDING` back. */
  sync(): Promise<void> {
    return this.#store.sync([this.#folder]);
  }

  /** Settles what an earlier driver began. The folder is "broken" if that cannot be done: old and new parts are mixed. */
  async repair({ keepsFirst, replacesAll, log }: RepairOptions): Promise<"sound" | "broken"> {
    const publication = await this.#pending();
    if (publication === undefined) return "sound";
    if (publication === "damaged") return "broken";
    const { transaction, summary, isFirst } = publication;
    if (transaction !== undefined) {
      if (transaction.log !== log && replacesAll) return "broken";
      if (transaction.log !== log) throw undecided(this.#folder, transaction.name);
      // A published file proves a commit, even if the log has been deleted since.
      if (await this.#hasPublishedAny(publication)) return this.#tryToApply(publication);
      await this.withdraw(publication);
      return "sound";
    }
    // No reader has seen an interrupted append, and its rerun would add the same rows again.
    const isKept = summary === undefined && (keepsFirst || !isFirst);
    if (isKept && (await this.#tryToApply(publication)) === "sound") return "sound";
    if (isKept && !isFirst) return "broken";
    await this.rollBack(publication);
    return "sound";
  }

  /** Applies the publication of a committed transaction. It gives false if another driver already has. */
  async finish(transactionId: string): Promise<boolean> {
    const publication = await this.#pending();
    if (publication === "damaged") throw brokenFolder(this.#folder);
    if (publication?.transaction?.id !== transactionId) return false;
    if ((await this.#tryToApply(publication)) === "broken") throw brokenFolder(this.#folder);
    return true;
  }

  /** Takes back the publication of a transaction that did not commit, of which nothing is visible. */
  async withdraw({ files }: Publication): Promise<void> {
    await inParallel(files, ({ staged }) => this.#store.discard(staged));
    await this.#marker.delete();
  }

  /** Leaves the folder as it was before a first save or an append. */
  async rollBack({ files, stale, isFirst }: Publication): Promise<void> {
    // The save's own driver may only be paused, and must find nothing left to publish.
    await inParallel(files, ({ staged }) => this.#store.discard(staged));
    // The decision is recorded first, so that no later repair keeps the parts that this one may still delete.
    const removal = { files: [], stale: [...stale, ...files.map(({ path }) => path)], isFirst };
    await this.#writeMarker(removal);
    if (!isFirst) return this.apply(removal);
    await this.#marker.secure();
    await this.#delete([SUCCESS, ...removal.stale]);
    await this.#marker.delete();
  }

  /** Tells whether an append was applied to its end, and so will not be rolled back. It needs no fence. */
  async wasApplied({ files: [file] }: Publication): Promise<boolean> {
    // On S3 a paused driver can still delete its `_PENDING` after a successor has read it and decided to roll it back.
    if (file === undefined || (isS3Url(this.#folder) && (await this.#fence.hasRival()))) return false;
    const pending = await readPublication(this.#store, this.#folder);
    if (pending === "damaged" || (pending && pathsOf(pending).includes(file.path))) return false;
    return (await this.#store.stat(file.staged.url)) !== undefined;
  }

  #writeMarker(publication: Publication): Promise<void> {
    const version = publication.transaction ? TRANSACTION_VERSION : FORMAT_VERSION;
    return this.#marker.write(Buffer.from(JSON.stringify({ version, id: this.#fence.id, ...publication })));
  }

  async #delete(paths: readonly string[]): Promise<void> {
    await this.#fence.delete(paths);
    await this.#store.sync(paths.map((path) => parentUrl(joinUrl(this.#folder, path))));
  }

  async #pending(): Promise<Publication | "damaged" | undefined> {
    const bytes = await this.#marker.read();
    if (bytes === undefined) return undefined;
    await this.#fence.check();
    const publication = decodePublication(bytes, this.#folder) ?? "damaged";
    if (publication !== "damaged") await this.checkFolders(pathsOf(publication));
    return publication;
  }

  async #tryToApply(publication: Publication): Promise<"sound" | "broken"> {
    try {
      await this.apply(publication);
      return "sound";
    } catch (error) {
      if (hasCode(error, "NOT_FOUND")) return "broken";
      throw error;
    }
  }

  async #hasPublishedAny({ files }: Publication): Promise<boolean> {
    let isFound = false;
    await inParallel(files, async ({ staged }) => {
      if (!isFound && (await this.#store.stat(staged.url)) !== undefined) isFound = true;
    });
    return isFound;
  }
}

export async function readPublication(
  store: ObjectStore,
  folder: string,
): Promise<Publication | "damaged" | undefined> {
  const bytes = await readPending(store, folder);
  return bytes && (decodePublication(bytes, folder) ?? "damaged");
}

function pathsOf({ files, stale }: Publication): string[] {
  return [...files.map(({ path }) => path), ...stale];
}

/** Every folder below the output folder that is on the path of one of these files. */
function foldersLeadingTo(files: readonly StagedFile[]): string[] {
  const folders = new Set<string>();
  for (const { path } of files) {
    for (let end = path.indexOf("/"); end >= 0; end = path.indexOf("/", end + 1)) folders.add(path.slice(0, end));
  }
  return [...folders];
}

function undecided(folder: string, owner: string): HibanaError {
  return new HibanaError(
    "OUTPUT_EXISTS",
    `A save to ${folder} by ${owner} was interrupted while it was publishing. Run that again first, which repairs the ` +
      'folder. If it will never run again, replace the folder with { overwrite: "all" }.',
  );
}

export function brokenFolder(folder: string): HibanaError {
  return new HibanaError(
    "OUTPUT_EXISTS",
    `A save to ${folder} was interrupted while it was publishing, and cannot be finished: old and new parts may be ` +
      `mixed. Replace them with { overwrite: "all" }, or put the folder right yourself and delete its ${PENDING}* files.`,
  );
}

/** The file is only data from a folder, which may have been copied: it is obeyed for that folder's own output alone. */
function decodePublication(bytes: Buffer, folder: string): Publication | undefined {
  try {
    const { version, files, stale, isFirst, summary, transaction } = JSON.parse(bytes.toString());
    const namesFiles = pathsOf({ files, stale }).includes(FILE_LIST);
    const isOutput = (path: string): boolean =>
      (namesFiles && faultOfFileName(path) === undefined) ||
      (!path.includes("\\") && ["part", "sidecar"].includes(kindOfFile(path.split("/"))));
    const isStagedHere = ({ path, staged }: StagedFile): boolean =>
      isOutput(path) &&
      staged.url === joinUrl(folder, path) &&
      (isS3Url(folder) || isBoundFor(staged.token, staged.url));
    const isKnown = version === (transaction ? TRANSACTION_VERSION : FORMAT_VERSION);
    return isKnown && files.every(isStagedHere) && stale.every(isOutput)
      ? { files, stale, isFirst: isFirst === true, summary, transaction }
      : undefined;
  } catch {
    return undefined;
  }
}
