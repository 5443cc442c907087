import { randomUUID } from "node:crypto";
import type { CachePolicy } from "../plan/persistence.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { joinUrl } from "../storage/urls.ts";
import { writeObject } from "../storage/write-object.ts";
import { type BlockContent, encodedBlocksOf, type Place, placeOf } from "./block-content.ts";

export interface BlockAddress {
  readonly context: string;
  readonly node: number;
  readonly partition: number;
}

/** A partition that the cache holds, or is asked to make room for. */
export interface BlockSpec extends BlockAddress {
  cachePolicy: CachePolicy;
}

export interface HeldBlock extends BlockSpec {
  readonly id: string;
  content: BlockContent;
  readonly bytes: number;
  /** The number of running tasks that read the block. Evicting it while they do would free nothing. */
  readers: number;
}

export interface CacheLimits {
  readonly memoryBytes: number;
  readonly diskBytes: number;
  readonly folder: string;
}

const rddOf = ({ context, node }: Omit<BlockAddress, "partition">): string => `${context}/${node}`;

/** The persisted partitions that one worker holds, for all the contexts that use it. */
export class BlockCache {
  readonly store: ObjectStore;
  readonly #folder: string;
  readonly #limitBytes: Readonly<Record<Place, number>>;
  readonly #usedBytes = { memory: 0, disk: 0 };
  /** The least recently used RDD comes first. */
  readonly #rdds = new Map<string, Map<number, HeldBlock>>();
  #lastReservation: Promise<unknown> = Promise.resolve();

  constructor(store: ObjectStore, { memoryBytes, diskBytes, folder }: CacheLimits) {
    this.store = store;
    this.#folder = folder;
    this.#limitBytes = { memory: memoryBytes, disk: diskBytes };
  }

  get usedBytes(): Readonly<Record<Place, number>> {
    return this.#usedBytes;
  }

  get(address: BlockAddress, id: string): HeldBlock | undefined {
    const block = this.#blockAt(address);
    if (block?.id !== id) return undefined;
    this.#touch(address);
    return block;
  }

  /** Takes a block whose bytes have been reserved. */
  async put(block: HeldBlock): Promise<void> {
    await this.dropAt(block);
    this.#touch(block).set(block.partition, block);
  }

  /** Evicts until the bytes fit, and says whether they do. Calls take turns, so that no block is evicted twice. */
  reserve(place: Place, spec: BlockSpec, bytes: number): Promise<boolean> {
    const reservation = this.#lastReservation.then(() => this.#makeRoom(place, spec, bytes));
    this.#lastReservation = reservation.catch(() => {});
    return reservation;
  }

  release(place: Place, bytes: number): void {
    this.#usedBytes[place] -= bytes;
  }

  newFileUrl(): string {
    return joinUrl(this.#folder, `block-${randomUUID()}`);
  }

  /** Frees a context's blocks, but for those of the nodes given. */
  async retainOnly(context: string, nodes: readonly number[]): Promise<void> {
    const retained = new Set(nodes.map((node) => rddOf({ context, node })));
    for (const [rdd, blocks] of [...this.#rdds]) {
      if (retained.has(rdd) || !rdd.startsWith(`${context}/`)) continue;
      for (const block of [...blocks.values()]) await this.dropAt(block);
    }
  }

  async dropAt(address: BlockAddress): Promise<void> {
    const blocks = this.#rdds.get(rddOf(address));
    const block = blocks?.get(address.partition);
    if (!blocks || !block) return;
    blocks.delete(address.partition);
    if (blocks.size === 0) this.#rdds.delete(rddOf(address));
    this.release(placeOf(block.content), block.bytes);
    if (block.content.form === "file") await this.#deleteFile(block.content.url);
  }

  async #makeRoom(place: Place, spec: BlockSpec, bytes: number): Promise<boolean> {
    const shortBytes = (): number => this.#usedBytes[place] + bytes - this.#limitBytes[place];
    if (shortBytes() > 0) {
      const victims = this.#victimsFor(place, spec);
      if (victims.reduce((sum, victim) => sum + victim.bytes, 0) < shortBytes()) return false;
      for (const victim of victims) {
        if (shortBytes() <= 0) break;
        const spilled = place === "memory" && victim.cachePolicy.disk && (await this.#moveToDisk(victim));
        if (!spilled) await this.dropAt(victim);
      }
    }
    this.#usedBytes[place] += bytes;
    return true;
  }

  /**
   * Lists blocks in the order of eviction: other contexts' blocks, whose drivers may be long gone, and then the lowest priority.
   * An RDD never evicts its own partitions: a scan of more than fits would then miss on every one.
   */
  #victimsFor(place: Place, spec: BlockSpec): HeldBlock[] {
    const blocks = [...this.#rdds.values()].flatMap((each) => [...each.values()]);
    const idle = blocks.filter(({ content, readers }) => placeOf(content) === place && readers === 0);
    const foreign = idle.filter(({ context }) => context !== spec.context);
    const own = idle.filter(
      ({ context, node, cachePolicy }) =>
        context === spec.context && node !== spec.node && cachePolicy.priority <= spec.cachePolicy.priority,
    );
    return [...foreign, ...own.sort((a, b) => a.cachePolicy.priority - b.cachePolicy.priority)];
  }

  async #moveToDisk(block: HeldBlock): Promise<boolean> {
    if (!(await this.#makeRoom("disk", block, block.bytes))) return false;
    const url = this.newFileUrl();
    // A failed write is ignored: it must not fail another RDD's task, and the block can be computed again.
    const written = await writeObject(this.store, url, encodedBlocksOf(block.content)).then(
      () => true,
      () => false,
    );
    if (!written || this.#blockAt(block) !== block) {
      this.release("disk", block.bytes);
      await this.#deleteFile(url);
      return false;
    }
    this.release("memory", block.bytes);
    block.content = { form: "file", url, classes: block.content.classes };
    return true;
  }

  /** A file that cannot be deleted now is removed later, with the worker's folder. */
  async #deleteFile(url: string): Promise<void> {
    await this.store.delete([url]).catch(() => {});
  }

  #blockAt(address: BlockAddress): HeldBlock | undefined {
    return this.#rdds.get(rddOf(address))?.get(address.partition);
  }

  #touch(address: BlockAddress): Map<number, HeldBlock> {
    const rdd = rddOf(address);
    const blocks = this.#rdds.get(rdd) ?? new Map<number, HeldBlock>();
    this.#rdds.delete(rdd);
    this.#rdds.set(rdd, blocks);
    return blocks;
  }
}
