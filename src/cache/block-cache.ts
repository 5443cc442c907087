import { randomUUID } from "node:crypto";
import { writeObject } from "../kernels/spill-space.ts";
import type { Holding } from "../plan/persistence.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { joinUrl } from "../storage/urls.ts";
import { type BlockContent, encodedBlocksOf } from "./block-content.ts";

export interface BlockAddress {
  readonly context: string;
  readonly node: number;
  readonly partition: number;
}

export interface HeldBlock extends BlockAddress {
  readonly id: string;
  readonly holding: Holding;
  content: BlockContent;
  bytes: number;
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
  readonly #limits: CacheLimits;
  /** The least recently used RDD comes first. */
  readonly #rdds = new Map<string, Map<number, HeldBlock>>();
  readonly #used = { memory: 0, disk: 0 };

  constructor(store: ObjectStore, limits: CacheLimits) {
    this.store = store;
    this.#limits = limits;
  }

  get usedBytes(): { readonly memory: number; readonly disk: number } {
    return this.#used;
  }

  get(address: BlockAddress, id: string): HeldBlock | undefined {
    const block = this.#rdds.get(rddOf(address))?.get(address.partition);
    if (block?.id !== id) return undefined;
    this.#touch(address);
    return block;
  }

  /** Takes a block whose bytes have been reserved. */
  async put(block: HeldBlock): Promise<void> {
    const replaced = this.#rdds.get(rddOf(block))?.get(block.partition);
    if (replaced) await this.drop(replaced);
    this.#touch(block).set(block.partition, block);
  }

  /**
   * Evicts until the bytes fit, and says whether they do. An RDD never evicts its own partitions:
   * a scan of more than fits would then miss on every one.
   */
  async reserveMemory(address: BlockAddress, priority: number, bytes: number): Promise<boolean> {
    const shortBytes = (): number => this.#used.memory + bytes - this.#limits.memoryBytes;
    if (shortBytes() > 0) {
      const evictable = (block: HeldBlock): boolean =>
        block.content.form !== "file" &&
        rddOf(block) !== rddOf(address) &&
        (block.context !== address.context || block.holding.priority <= priority);
      const victims = this.#blocks().filter(evictable);
      if (victims.reduce((sum, victim) => sum + victim.bytes, 0) < shortBytes()) return false;
      victims.sort((a, b) => a.holding.priority - b.holding.priority);
      for (const victim of victims) {
        if (shortBytes() > 0) await this.#evict(victim);
      }
    }
    this.#used.memory += bytes;
    return true;
  }

  /** Only other contexts' files make way: this context's may be open in the running task. */
  async reserveDisk(context: string, bytes: number): Promise<boolean> {
    const fits = (): boolean => this.#used.disk + bytes <= this.#limits.diskBytes;
    for (const block of fits() ? [] : this.#blocks()) {
      if (!fits() && block.context !== context && block.content.form === "file") await this.drop(block);
    }
    if (!fits()) return false;
    this.#used.disk += bytes;
    return true;
  }

  release(place: "memory" | "disk", bytes: number): void {
    this.#used[place] -= bytes;
  }

  newFileUrl(): string {
    return joinUrl(this.#limits.folder, `block-${randomUUID()}`);
  }

  async dropWhere(isUnwanted: (block: HeldBlock) => boolean): Promise<void> {
    for (const block of this.#blocks().filter(isUnwanted)) await this.drop(block);
  }

  /** Frees a context's blocks, but for those of the nodes given. */
  async retainOnly(context: string, nodes: readonly number[]): Promise<void> {
    const retained = new Set(nodes.map((node) => rddOf({ context, node })));
    for (const [rdd, blocks] of [...this.#rdds]) {
      if (retained.has(rdd) || !rdd.startsWith(`${context}/`)) continue;
      for (const block of [...blocks.values()]) await this.drop(block);
    }
  }

  async drop(block: HeldBlock): Promise<void> {
    const blocks = this.#rdds.get(rddOf(block));
    if (blocks?.get(block.partition) !== block) return;
    blocks.delete(block.partition);
    if (blocks.size === 0) this.#rdds.delete(rddOf(block));
    this.release(block.content.form === "file" ? "disk" : "memory", block.bytes);
    if (block.content.form === "file") await this.store.delete([block.content.url]);
  }

  async #evict(block: HeldBlock): Promise<void> {
    if (!block.holding.disk || !(await this.#moveToDisk(block))) await this.drop(block);
  }

  async #moveToDisk(block: HeldBlock): Promise<boolean> {
    if (!(await this.reserveDisk(block.context, block.bytes))) return false;
    const url = this.newFileUrl();
    try {
      await writeObject(this.store, url, encodedBlocksOf(block.content));
    } catch {
      // Another RDD's task must not fail for this one's sake, and the lineage still has the records.
      this.release("disk", block.bytes);
      return false;
    }
    this.release("memory", block.bytes);
    block.content = { form: "file", url, classes: block.content.classes };
    return true;
  }

  #blocks(): HeldBlock[] {
    return [...this.#rdds.values()].flatMap((blocks) => [...blocks.values()]);
  }

  #touch(address: BlockAddress): Map<number, HeldBlock> {
    const rdd = rddOf(address);
    const blocks = this.#rdds.get(rdd) ?? new Map<number, HeldBlock>();
    this.#rdds.delete(rdd);
    this.#rdds.set(rdd, blocks);
    return blocks;
  }
}
