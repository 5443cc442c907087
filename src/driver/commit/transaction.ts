import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { HibanaError } from "../../core/errors.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import type { Committer } from "./committer.ts";
import { FolderChange } from "./folder-change.ts";
import { type CommitScope, FolderCommitter, type SaveRequest } from "./folder-committer.ts";
import { tidy } from "./held-folder.ts";
import type { SaveMode } from "./output-folder.ts";
import { type CommittedSaves, claimantOf, type TransactionLog, writeIntent } from "./transaction-log.ts";

export {
  type CommittedSaves,
  discardTransactions,
  finishTransaction,
  isPublished,
  type TransactionLog,
} from "./transaction-log.ts";

const current = new AsyncLocalStorage<Transaction>();

/** Gives a save its committer: one that only stages its files, if the save was started inside a transaction. */
export function committerFor(request: SaveRequest): Committer {
  return new FolderCommitter(request, current.getStore()?.scope());
}

/**
 * Makes several saves take effect together with a write of the caller's, in two phases. First each folder gets a
 * `_PENDING` that names the transaction, which keeps readers and other saves away. The caller's write then decides
 * whether all are published or none. A staged file can be published only once, so a repeat doubles nothing.
 */
export class Transaction {
  readonly #id = randomUUID();
  readonly #log: TransactionLog;
  readonly #changes = new Map<string, FolderChange>();
  /** For each folder, this resolves when the last save that was started has ended. */
  readonly #turns = new Map<string, Promise<void>>();
  readonly #intents: Promise<string>[] = [];
  #hasEnded = false;
  #mayHaveCommitted = false;
  #lostSave: string | undefined;

  constructor(log: TransactionLog) {
    this.#log = log;
  }

  /** Every save that `body` starts joins the transaction. It resolves when its files are staged. */
  run<T>(body: () => T): T {
    return current.run(this, body);
  }

  /**
   * `decide` makes the caller's conditional write, and tells whether it took effect. If it throws, nobody knows, so the
   * saves are left for `finishTransaction` or `discardTransactions`.
   */
  async commit(decide: (saves: CommittedSaves) => Promise<boolean>): Promise<boolean> {
    const changes = await this.#end();
    try {
      await this.#prepare(changes);
      this.#mayHaveCommitted = true;
      if (!(await decide({ id: this.#id, folders: changes.map(({ url }) => url) }))) {
        this.#mayHaveCommitted = false;
        await this.abort();
        return false;
      }
      await inParallel(changes, (change) => change.publish().catch((error) => change.explain(error)));
    } finally {
      await inParallel(changes, (change) => change.close());
    }
    await this.#deleteIntents();
    return true;
  }

  /** Discards the staged saves, unless the transaction may have committed. It never throws. */
  async abort(): Promise<void> {
    if (this.#mayHaveCommitted) return;
    let isWithdrawn = true;
    await inParallel(await this.#end(), async (change) => {
      await change.withdraw().catch(() => {
        isWithdrawn = false;
      });
      await change.close();
    });
    // The next run finds what is left by the intents.
    if (isWithdrawn) await this.#deleteIntents();
  }

  /** Saves to one folder take turns, so that each fits the columns of those before it. */
  scope(): CommitScope {
    let endTurn = (): void => {};
    let isStaged = false;
    return {
      open: async (store, url, mode) => {
        if (this.#hasEnded) throw startedTooLate(url, this.#log.name);
        const previous = this.#turns.get(url);
        this.#turns.set(url, new Promise((resolve) => (endTurn = resolve)));
        try {
          await previous;
          return await this.#changeFor(store, url, mode);
        } catch (error) {
          if (this.#hasEnded) this.#lostSave = url;
          endTurn();
          throw error;
        }
      },
      commit: async () => {
        isStaged = true;
      },
      leave: async (change) => {
        if (!isStaged && this.#hasEnded) this.#lostSave = change.url;
        if (!isStaged) change.noteFailedSave();
        if (!change.hasSaves) {
          this.#changes.delete(change.url);
          await change.close();
        }
        endTurn();
      },
    };
  }

  async #changeFor(store: ObjectStore, url: string, mode: SaveMode): Promise<FolderChange> {
    const earlier = this.#changes.get(url);
    if (earlier !== undefined) {
      if (canShare(earlier.mode, mode)) return earlier;
      const remedy = "Give both { append: true }, one format and the same partitionBy, or save their union once.";
      throw new HibanaError("OUTPUT_EXISTS", `Two saves of ${this.#log.name} write to ${url} in one commit. ${remedy}`);
    }
    const intent = writeIntent(this.#log, `${this.#id}-${this.#intents.length}`, url);
    this.#intents.push(intent);
    await intent;
    const change = await FolderChange.open(store, url, mode, claimantOf(this.#log, this.#id));
    this.#changes.set(url, change);
    return change;
  }

  /** Waits for the saves that the body did not wait for. */
  async #end(): Promise<FolderChange[]> {
    this.#hasEnded = true;
    await Promise.all(this.#turns.values());
    return [...this.#changes.values()];
  }

  async #prepare(changes: readonly FolderChange[]): Promise<void> {
    try {
      if (this.#lostSave !== undefined) throw notAwaited(this.#lostSave, this.#log.name);
      await inParallel(changes, (change) => change.record().catch((error) => change.explain(error)));
    } catch (error) {
      await this.abort();
      throw error;
    }
  }

  async #deleteIntents(): Promise<void> {
    const written = await Promise.allSettled(this.#intents.splice(0));
    const urls = written.flatMap((intent) => (intent.status === "fulfilled" ? [intent.value] : []));
    if (urls.length > 0) await tidy(this.#log.dir, () => this.#log.store.delete(urls));
  }
}

function canShare(a: SaveMode, b: SaveMode): boolean {
  return a.append && b.append && a.format === b.format && isDeepStrictEqual(a.partitionBy, b.partitionBy);
}

function startedTooLate(folder: string, owner: string): HibanaError {
  const message = `The save to ${folder} was started by a function of ${owner} after that function had returned.`;
  return new HibanaError("BAD_ARGUMENT", `${message} Await the save inside the function.`);
}

function notAwaited(folder: string, owner: string): HibanaError {
  const message = `A save to ${folder} failed after the function of ${owner} had returned, so nothing was committed.`;
  return new HibanaError("BAD_ARGUMENT", `${message} Await the save to see its error.`);
}
