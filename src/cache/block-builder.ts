import type { Batch } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { hasCode } from "../core/errors.ts";
import { estimateBytes } from "../core/size-estimate.ts";
import type { Holding } from "../plan/persistence.ts";
import type { ObjectWriter } from "../storage/object-store.ts";
import type { BlockAddress, BlockCache } from "./block-cache.ts";
import { type BlockContent, encodedBlocksOf } from "./block-content.ts";

/**
 * Gathers a partition for the cache as its batches go by. When memory runs out it moves to disk, if its level
 * allows; when that runs out too it gives up, and the partition is computed again when it is next needed.
 */
export class BlockBuilder {
  readonly #cache: BlockCache;
  readonly #address: BlockAddress;
  readonly #holding: Holding;
  /** Nothing, once it has given up. */
  #content?: BlockContent;
  #file?: ObjectWriter;
  #bytes = 0;

  constructor(cache: BlockCache, address: BlockAddress, holding: Holding, classes: ClassRegistry) {
    this.#cache = cache;
    this.#address = address;
    this.#holding = holding;
    this.#content =
      holding.memory === "objects" ? { form: "objects", batches: [], classes } : { form: "bytes", blocks: [], classes };
  }

  /** `encoded` is called only if the batch is needed as bytes. */
  async add(batch: Batch, encoded: () => Uint8Array): Promise<void> {
    if (!this.#content || (await this.#addInMemory(this.#content, batch, encoded))) return;
    if (!this.#holding.disk) return this.abandon();
    await this.#unlessDiskFails(async () => {
      if (!this.#file) await this.#moveToDisk();
      await this.#write(encoded());
    });
  }

  /** Says whether the cache now holds the partition. */
  async finish(id: string): Promise<boolean> {
    await this.#unlessDiskFails(async () => this.#file?.finish());
    const content = this.#content;
    if (!content) return false;
    await this.#cache.put({ ...this.#address, id, holding: this.#holding, content, bytes: this.#bytes });
    [this.#content, this.#file, this.#bytes] = [undefined, undefined, 0];
    return true;
  }

  async abandon(): Promise<void> {
    const file = this.#file;
    this.#cache.release(file ? "disk" : "memory", this.#bytes);
    [this.#content, this.#file, this.#bytes] = [undefined, undefined, 0];
    await file?.abort();
  }

  async #addInMemory(content: BlockContent, batch: Batch, encoded: () => Uint8Array): Promise<boolean> {
    if (content.form === "file" || this.#holding.memory === "none") return false;
    const bytes = content.form === "objects" ? estimateBytes(batch) : encoded().length;
    if (!(await this.#cache.reserveMemory(this.#address, this.#holding.priority, bytes))) return false;
    this.#bytes += bytes;
    if (content.form === "objects") content.batches.push(batch.slice());
    else content.blocks.push(encoded());
    return true;
  }

  async #moveToDisk(): Promise<void> {
    const inMemory = this.#content as BlockContent;
    const url = this.#cache.newFileUrl();
    this.#cache.release("memory", this.#bytes);
    this.#bytes = 0;
    this.#content = { form: "file", url, classes: inMemory.classes };
    this.#file = this.#cache.store.openWriter(url);
    for (const block of encodedBlocksOf(inMemory)) await this.#write(block);
  }

  async #write(block: Uint8Array): Promise<void> {
    if (!this.#file) return;
    if (!(await this.#cache.reserveDisk(this.#address.context, block.length))) return this.abandon();
    this.#bytes += block.length;
    await this.#file.write(block);
  }

  /** A full disk costs the cache this partition, not the job its task. */
  async #unlessDiskFails(write: () => Promise<void>): Promise<void> {
    try {
      await write();
    } catch (error) {
      if (!hasCode(error, "STORAGE")) throw error;
      await this.abandon();
    }
  }
}
