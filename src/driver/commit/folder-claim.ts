import { randomUUID } from "node:crypto";
import { HibanaError } from "../../core/errors.ts";
import { thisMachine } from "../../executors/lease.ts";
import { hasErrno } from "../../storage/disk-errors.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";
import { readIfPresent } from "../../storage/read-if-present.ts";
import { baseName, joinUrl, parentUrl } from "../../storage/urls.ts";
import { CLAIM_PREFIX, kindOfFile } from "./output-names.ts";

const RENEW_EVERY_MS = 15_000;
const LAPSES_AFTER_MS = 60_000;

/** A transaction that holds folders. It need not wait for the claims of its log's earlier transactions to lapse. */
export interface Claimant {
  readonly id: string;
  /** The folder of the transaction's log. */
  readonly log: string;
  /** The log's owner, as messages name it. */
  readonly name: string;
  /** Throws if a later run has taken the log over. */
  confirm(): Promise<void>;
}

/**
 * A claim tells other saves that a folder is in use, so that they are refused before they cost anything. It goes by
 * the clock, so it decides only when a save may begin. The `Fence` is what keeps data safe.
 *
 * It is a small file, `_SAVING-n`, that lapses when its process dies or stops renewing it. A successor takes the next
 * number with a conditional write, so only one of several can.
 */
export class FolderClaim {
  readonly #store: ObjectStore;
  readonly #url: string;
  readonly #content: Buffer;
  #timer: NodeJS.Timeout | undefined;
  #renewal: Promise<void> | undefined;

  private constructor(store: ObjectStore, url: string, claimant: Claimant | undefined) {
    const holder = { machine: thisMachine(), pid: process.pid, id: randomUUID() };
    this.#content = Buffer.from(JSON.stringify({ ...holder, log: claimant?.log, transaction: claimant?.id }));
    this.#store = store;
    this.#url = url;
  }

  static async take(store: ObjectStore, folder: string, claimant?: Claimant): Promise<FolderClaim> {
    const lapsed = await claimsIn(store, folder);
    await refuseIfLive(store, lapsed, claimant);
    const numbers = lapsed.map(({ url }) => Number(baseName(url).slice(CLAIM_PREFIX.length)));
    const claim = new FolderClaim(store, joinUrl(folder, `${CLAIM_PREFIX}${Math.max(0, ...numbers) + 1}`), claimant);
    if (!(await store.writeIfAbsent(claim.#url, claim.#content))) {
      if (claimant === undefined) throw busy(folder);
      // The rival may be an earlier run on the same log, which is bound to stop.
      await claimant.confirm();
      return FolderClaim.take(store, folder, claimant);
    }
    try {
      // The first listing may be old enough for a rival to have taken another number.
      const others = (await claimsIn(store, folder)).filter(({ url }) => url !== claim.#url);
      await refuseIfLive(store, others, claimant);
      await store.delete(others.map(({ url }) => url));
    } catch (error) {
      await claim.release().catch(() => {});
      throw error;
    }
    claim.#timer = setInterval(() => claim.#renew(), RENEW_EVERY_MS).unref();
    return claim;
  }

  async isHeld(): Promise<boolean> {
    return (await readIfPresent(this.#store, this.#url))?.equals(this.#content) ?? false;
  }

  async release(): Promise<void> {
    clearInterval(this.#timer);
    await this.#renewal;
    if (await this.isHeld()) await this.#store.delete([this.#url]);
  }

  /** A renewal that fails does no harm unless a rival takes over, which `isHeld` then shows. */
  #renew(): void {
    this.#renewal ??= this.isHeld()
      .then((isHeld) => (isHeld ? this.#store.write(this.#url, this.#content) : undefined))
      .catch(() => {})
      .finally(() => {
        this.#renewal = undefined;
      });
  }
}

export async function claimsIn(store: ObjectStore, folder: string): Promise<ObjectInfo[]> {
  const { objects } = await store.listLevel(folder, CLAIM_PREFIX);
  return objects.filter(({ url }) => kindOfFile([baseName(url)]) === "claim");
}

export async function refuseIfLive(
  store: ObjectStore,
  claims: readonly ObjectInfo[],
  claimant?: Claimant,
): Promise<void> {
  for (const { url, modifiedMs } of claims) {
    if (Date.now() - modifiedMs > LAPSES_AFTER_MS) continue;
    const content = await readIfPresent(store, url);
    if (content === undefined || isKnownDead(content)) continue;
    if (claimant === undefined || !isOfSameLog(content, claimant)) throw busy(parentUrl(url));
    // Of two runs on one log, only the later may take the other's folders.
    await claimant.confirm();
  }
}

/** Whether the process that wrote a claim or a delete notice has ended. */
export function isKnownDead(content: Buffer): boolean {
  try {
    const { machine, pid } = JSON.parse(content.toString());
    // Signal 0 only asks whether the process exists.
    if (machine === thisMachine()) process.kill(pid, 0);
    return false;
  } catch (error) {
    return hasErrno(error, "ESRCH");
  }
}

function isOfSameLog(claim: Buffer, { id, log }: Claimant): boolean {
  try {
    const holder = JSON.parse(claim.toString());
    return holder.log === log && holder.transaction !== id;
  } catch {
    return false;
  }
}

export function busy(folder: string): HibanaError {
  return new HibanaError(
    "OUTPUT_EXISTS",
    `Another save is writing to ${folder}. Wait for it, or save elsewhere. If it has died, try again in a minute.`,
  );
}
