import pLimit from "p-limit";
import type { StagedObject } from "../../core/staged-object.ts";
import type { WrittenFile } from "../../plan/save.ts";
import { SYNCS_IN_FLIGHT } from "../../storage/disk-sync.ts";
import type { ObjectStore } from "../../storage/object-store.ts";

/** Syncs a save's staged files in the background, so that no worker waits for the disk, and the commit little. */
export class PartSyncs {
  readonly #store: ObjectStore;
  readonly #signal: AbortSignal;
  readonly #limit = pLimit(SYNCS_IN_FLIGHT);
  /** By each file's token. A sync that failed is never repeated, since a disk may report its loss only once. */
  readonly #syncs = new Map<string, Promise<void>>();
  #hasStopped = false;

  constructor(store: ObjectStore, signal: AbortSignal) {
    this.#store = store;
    this.#signal = signal;
  }

  /** Resolves once these files are synced. A caller that only starts the work may ignore the promise. */
  sync(files: readonly WrittenFile[]): Promise<unknown> {
    const all = Promise.all(files.map((file) => ("staged" in file ? this.#once(file.staged) : undefined)));
    all.catch(() => {});
    return all;
  }

  /** For a save that will not commit, or has. It drops the syncs that have not begun, and waits for the others. */
  async stop(): Promise<void> {
    this.#hasStopped = true;
    await Promise.allSettled(this.#syncs.values());
  }

  #once(staged: StagedObject): Promise<void> {
    const sync =
      this.#syncs.get(staged.token) ??
      this.#limit(async () => {
        this.#signal.throwIfAborted();
        if (!this.#hasStopped) await this.#store.sync([staged]);
      });
    this.#syncs.set(staged.token, sync);
    return sync;
  }
}
