// What a run does about the transactions of earlier runs, which may have died or be paused.
import { randomUUID } from "node:crypto";
import { hasCode } from "../../core/errors.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { readIfPresent } from "../../storage/read-if-present.ts";
import { joinUrl, parentUrl, resolveUrl } from "../../storage/urls.ts";
import type { Claimant } from "./folder-claim.ts";
import { HeldFolder } from "./held-folder.ts";
import { brokenFolder, readPublication } from "./publication.ts";

/** The owner of a series of transactions, such as a stream. It records which of them committed. */
export interface TransactionLog {
  readonly store: ObjectStore;
  /** A folder for the transactions' own use. It tells this log from others. */
  readonly dir: string;
  /** The owner as messages name it, such as "the stream in /data/clicks". */
  readonly name: string;
  /** Throws if another run has written to the log since this run last read or wrote it. */
  confirm(): Promise<void>;
}

/** What the owner stores to commit a transaction. It is plain JSON. */
export interface CommittedSaves {
  readonly id: string;
  readonly folders: readonly string[];
}

export function claimantOf(log: TransactionLog, id: string): Claimant {
  return { id, log: resolveUrl(log.dir), name: log.name, confirm: () => log.confirm() };
}

/** An intent is a file that names a folder in which a transaction may have left something. This gives its URL. */
export async function writeIntent({ store, dir }: TransactionLog, name: string, folder: string): Promise<string> {
  const url = joinUrl(resolveUrl(dir), name);
  await store.write(url, Buffer.from(folder), { sync: true });
  // The first intent makes its folder.
  await store.sync([parentUrl(resolveUrl(dir))]);
  return url;
}

/** Tells whether a committed transaction has nothing left to publish. It only reads. */
export async function isPublished({ store }: TransactionLog, { id, folders }: CommittedSaves): Promise<boolean> {
  const markers = await Promise.all(folders.map((url) => readPublication(store, url)));
  return markers.every((pending) => pending !== "damaged" && pending?.transaction?.id !== id);
}

/** Publishes what is left of a committed transaction. It must resolve before the log's next transaction begins. */
export function finishTransaction(log: TransactionLog, { id, folders }: CommittedSaves): Promise<void> {
  return inParallel(folders, async (url) => {
    const pending = await readPublication(log.store, url);
    if (pending === "damaged") throw brokenFolder(url);
    if (pending?.transaction?.id !== id) return;
    await holding(log, url, async (folder) => {
      if (await folder.publisher.finish(id)) await folder.sweep();
    });
  });
}

/**
 * Discards what the transactions that did not commit have left. The caller must first finish the last one that did, and
 * write to the log, so that no earlier run can still commit.
 */
export async function discardTransactions(log: TransactionLog): Promise<void> {
  const { store } = log;
  const dir = resolveUrl(log.dir);
  for (const intent of await store.list(dir)) {
    const url = (await readIfPresent(store, intent.url))?.toString();
    if (url === undefined) continue;
    try {
      await holding(log, url, async (folder) => {
        if ((await folder.publisher.repair({ keepsFirst: true, replacesAll: false, log: dir })) === "broken") {
          throw brokenFolder(url);
        }
        // This refuses a folder in which an inner save's staged files are still needed.
        await folder.output.files();
        await folder.sweep();
      });
    } catch (error) {
      await log.confirm();
      // Another save has the folder, and sweeps it. The intent stays for a later run to make sure.
      if (hasCode(error, "OUTPUT_EXISTS")) continue;
      throw error;
    }
    await store.delete([intent.url]);
  }
}

async function holding(log: TransactionLog, url: string, work: (folder: HeldFolder) => Promise<void>): Promise<void> {
  const folder = new HeldFolder(log.store, url, claimantOf(log, randomUUID()));
  try {
    await folder.take();
    await work(folder).catch((error: unknown) => folder.explain(error));
    await folder.publisher.sync();
  } finally {
    await folder.release();
  }
}
