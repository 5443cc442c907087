import { rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Dataset } from "../plan/logical-node.ts";
import { inParallel } from "../storage/in-parallel.ts";
import { isS3Url } from "../storage/urls.ts";
import type { Backend } from "./backend.ts";

/** What is stored on behalf of one object of the driver's. */
interface StoredData {
  readonly urls: string[];
  readonly folders: string[];
  persistedNode?: number;
}

/** A full collection may take up at most a tenth of the driver's time. */
const COLLECTION_PAUSE_FACTOR = 10;
const OWNERS_BETWEEN_COLLECTIONS = 32;
/** A context may live for months, so a versioned bucket is rid of deleted data this often. */
const VERSION_SWEEP_MS = 10 * 60_000;

/** The inspector collects garbage without `--expose-gc`. Its session is in-process, and opens no port. */
async function collectNow(): Promise<void> {
  const session = new (process.getBuiltinModule("node:inspector/promises").Session)();
  session.connect();
  try {
    await session.post("HeapProfiler.collectGarbage");
  } finally {
    // V8 is still inside the session when it answers.
    await nextTurn();
    session.disconnect();
  }
}

/** Frees what a context has stored: each thing once the program can no longer reach it, and the rest at the end. */
export class Scratch {
  readonly #backend: Backend;
  readonly #dataByOwner = new WeakMap<object, StoredData>();
  readonly #persisted = new Map<number, StoredData>();
  readonly #unreachable = new FinalizationRegistry<StoredData>((data) => this.#free(data));
  readonly #doomed: StoredData = { urls: [], folders: [] };
  readonly #usedFolders = new Set<string>();
  #deleting?: Promise<void>;
  #collectionIsDue = false;
  #newOwners = 0;
  #nextCollectionMs = 0;
  #nextVersionSweepMs = performance.now() + VERSION_SWEEP_MS;
  #cleared = false;

  constructor(backend: Backend) {
    this.#backend = backend;
    this.#usedFolders.add(backend.keys.shared());
  }

  /** The nodes whose blocks workers should keep. */
  get persistedNodes(): number[] {
    return [...this.#persisted.keys()];
  }

  /** A task for this partition is about to run, and may write under its home prefix. */
  mayWriteFor(partition: number): void {
    this.#usedFolders.add(this.#backend.keys.shardOf(partition));
  }

  addObject(owner: object, url: string): void {
    this.#dataOf(owner).urls.push(url);
  }

  addFolder(owner: object, folder: string): void {
    const { folders } = this.#dataOf(owner);
    if (!folders.includes(folder)) folders.push(folder);
  }

  addBlockCopy(nodeId: number, url: string): void {
    const data = this.#persisted.get(nodeId);
    if (data) data.urls.push(url);
    else this.deleteSoon([url]);
  }

  persist(node: Dataset): void {
    const data = this.#dataOf(node);
    data.persistedNode = node.id;
    this.#persisted.set(node.id, data);
  }

  async unpersist(node: Dataset): Promise<void> {
    const urls = this.#persisted.get(node.id)?.urls.splice(0) ?? [];
    this.#persisted.delete(node.id);
    await this.#backend.store.delete(urls);
  }

  /** Objects that are freed together are deleted in few requests. A failure leaves them for `clear`. */
  deleteSoon(urls: readonly string[], folders: readonly string[] = []): void {
    if (this.#cleared || urls.length + folders.length === 0) return;
    for (const url of urls) this.#doomed.urls.push(url);
    this.#doomed.folders.push(...folders);
    this.#deleting ??= this.#deleteDoomed();
  }

  /** The RDDs behind the cut are garbage now, unless the program holds them. */
  noteCut(): void {
    this.#collectionIsDue = true;
  }

  /**
   * Only the garbage collector knows which RDDs the program has dropped, and a driver allocates so little that it
   * may not run for hours. So it is asked to, when a lineage has been cut or much has been stored.
   */
  collectGarbage(lineageWasCut: boolean): void {
    const startedAtMs = performance.now();
    this.#collectionIsDue ||= lineageWasCut || this.#newOwners >= OWNERS_BETWEEN_COLLECTIONS;
    if (!this.#collectionIsDue || startedAtMs < this.#nextCollectionMs) return;
    this.#collectionIsDue = false;
    this.#newOwners = 0;
    this.#nextCollectionMs = Number.POSITIVE_INFINITY;
    // If the collection fails, the data stays until V8 collects by itself, or the context stops.
    collectNow().then(
      () => {
        this.#nextCollectionMs = startedAtMs + COLLECTION_PAUSE_FACTOR * (performance.now() - startedAtMs);
      },
      () => {},
    );
  }

  /** The lease goes last, so that `hibana clean` can finish what a crash here leaves. */
  async clear(): Promise<void> {
    const { store, lease, temporaryFolder } = this.#backend;
    this.#cleared = true;
    await this.#deleting;
    await Promise.all([...this.#usedFolders].map((folder) => store.deleteFolder(folder)));
    await store.deleteOldVersions([...this.#usedFolders]);
    await lease.release();
    if (temporaryFolder) await rm(temporaryFolder, { recursive: true, force: true });
  }

  /** Clears up for a process that is exiting, which can reach only its own disk. */
  clearLocalNow(): void {
    const { keys, temporaryFolder = [] } = this.#backend;
    for (const path of [...this.#usedFolders, keys.lease, temporaryFolder].flat()) {
      if (!isS3Url(path)) rmSync(path, { recursive: true, force: true, maxRetries: 3 });
    }
  }

  async #deleteDoomed(): Promise<void> {
    const { store } = this.#backend;
    const { urls, folders } = this.#doomed;
    await nextTurn();
    while (urls.length + folders.length > 0) {
      const deletingFolders = inParallel(folders.splice(0), (folder) => store.deleteFolder(folder));
      await Promise.allSettled([store.delete(urls.splice(0)), deletingFolders]);
      if (performance.now() < this.#nextVersionSweepMs) continue;
      this.#nextVersionSweepMs = performance.now() + VERSION_SWEEP_MS;
      await store.deleteOldVersions([...this.#usedFolders]);
    }
    this.#deleting = undefined;
  }

  #dataOf(owner: object): StoredData {
    const known = this.#dataByOwner.get(owner);
    if (known) return known;
    const data: StoredData = { urls: [], folders: [] };
    this.#dataByOwner.set(owner, data);
    this.#unreachable.register(owner, data);
    this.#newOwners++;
    return data;
  }

  #free({ urls, folders, persistedNode }: StoredData): void {
    if (persistedNode !== undefined) this.#persisted.delete(persistedNode);
    this.deleteSoon(urls, folders);
  }
}
