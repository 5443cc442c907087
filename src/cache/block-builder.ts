import type { Batch } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { hasCode } from "../core/errors.ts";
import { estimateBytes } from "../core/size-estimate.ts";
import { isSelfContained, unpinned } from "../kernels/pinned-strings.ts";
import { type Copy, copierFor } from "../kernels/record-copy.ts";
import type { ObjectWriter } from "../storage/object-store.ts";
import type { BlockCache, BlockSpec } from "./block-cache.ts";
import { type BlockContent, encodedBlocksOf, type Place } from "./block-content.ts";

/** What V8 and the allocator spend on a buffer or an array, however little it holds. */
const BATCH_OVERHEAD_BYTES = 256;
const BYTES_PER_NUMBER = 8;

/**
 * Gathers a partition for the cache as its batches go by. When memory runs out it moves to disk, if its level
 * allows; when that runs out too it gives up, and the partition is computed again when it is next needed.
 */
export class BlockBuilder {
  readonly #cache: BlockCache;
  readonly #spec: BlockSpec;
  /** There is no content once the builder has given up. */
  #content?: BlockContent;
  #file?: ObjectWriter;
  #bytes = 0;

  constructor(cache: BlockCache, spec: BlockSpec, classes: ClassRegistry) {
    this.#cache = cache;
    this.#spec = spec;
    const isLive = spec.cachePolicy.memory === "objects";
    this.#content = isLive ? { form: "objects", batches: [], classes } : { form: "bytes", blocks: [], classes };
  }

  /** `encoded` is called only if the batch is needed as bytes. */
  async add(batch: Batch, encoded: () => Uint8Array): Promise<void> {
    if (!this.#content || (await this.#addInMemory(this.#content, batch, encoded))) return;
    if (!this.#spec.cachePolicy.disk) return this.abandon();
    await this.#unlessDiskFails(async () => {
      if (!this.#file) await this.#moveToDisk();
      await this.#write(encoded());
    });
  }

  /** Hands the partition to the cache, unless it has given up. */
  async finish(id: string): Promise<void> {
    await this.#unlessDiskFails(async () => this.#file?.finish());
    const content = this.#content;
    if (!content) return;
    await this.#cache.put({ ...this.#spec, id, content, bytes: this.#bytes, readers: 0 });
    [this.#content, this.#file, this.#bytes] = [undefined, undefined, 0];
  }

  async abandon(): Promise<void> {
    const file = this.#file;
    this.#cache.release(file ? "disk" : "memory", this.#bytes);
    [this.#content, this.#file, this.#bytes] = [undefined, undefined, 0];
    await file?.abort();
  }

  async #addInMemory(content: BlockContent, batch: Batch, encoded: () => Uint8Array): Promise<boolean> {
    if (content.form === "file" || this.#spec.cachePolicy.memory === "none") return false;
    if (content.form === "objects") {
      const { records, bytes } = liveCopyOf(batch, copierFor(content.classes));
      if (!(await this.#reserve("memory", bytes + BATCH_OVERHEAD_BYTES))) return false;
      content.batches.push(records);
    } else {
      const block = encoded();
      if (!(await this.#reserve("memory", block.buffer.byteLength + BATCH_OVERHEAD_BYTES))) return false;
      content.blocks.push(block);
    }
    return true;
  }

  async #reserve(place: Place, bytes: number): Promise<boolean> {
    const fits = await this.#cache.reserve(place, this.#spec, bytes);
    if (fits) this.#bytes += bytes;
    return fits;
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
    if (!(await this.#reserve("disk", block.length))) return this.abandon();
    await this.#file.write(block);
  }

  /** If the disk is full, the partition is not cached, but the task goes on. */
  async #unlessDiskFails(write: () => Promise<void>): Promise<void> {
    try {
      await write();
    } catch (error) {
      if (!hasCode(error, "STORAGE")) throw error;
      await this.abandon();
    }
  }
}

/** Copies a batch for the cache, with no string that keeps a longer one alive, and tells what holding it costs. */
export function liveCopyOf(batch: Batch, copy: Copy): { records: Batch; bytes: number } {
  const records = batch.map(isSelfContained(batch) ? copy : (record) => unpinned(copy(record)));
  // Each record is measured, because a sample would miss the one large record among many small ones.
  let bytes = 0;
  for (const record of records) bytes += typeof record === "number" ? BYTES_PER_NUMBER : estimateBytes(record);
  return { records, bytes };
}
