import { decodeBlock } from "../codec/block.ts";
import { readBlocks } from "../codec/block-stream.ts";
import { BATCH_BYTES, type Batch } from "../core/batches.ts";
import type { KernelContext } from "./kernel-context.ts";
import { markSelfContained } from "./pinned-strings.ts";
import type { SpillFile } from "./spill-space.ts";

/** What a `Buffer` costs besides its bytes. */
const BLOCK_OVERHEAD_BYTES = 200;

interface Run {
  readonly file: SpillFile;
  /** Bucket `b` spans `offsets[b]` to `offsets[b + 1]`. */
  readonly offsets: Float64Array;
}

/** Lists of encoded blocks, one for each bucket. The newest are in memory; each spill moves those to one file. */
export class BlockBuckets {
  /** The sizes count blocks in memory and on disk. */
  readonly bytesByBucket: Float64Array;
  readonly #context: KernelContext;
  readonly #runs: Run[] = [];
  #held: (Uint8Array[] | undefined)[];
  #heldBytes = 0;

  constructor(buckets: number, context: KernelContext) {
    this.bytesByBucket = new Float64Array(buckets);
    this.#context = context;
    this.#held = new Array(buckets);
  }

  get heldBytes(): number {
    return this.#heldBytes;
  }

  /** Every bucket's blocks, end to end, if none has been spilled. */
  allInMemory(): Uint8Array[] | undefined {
    return this.#runs.length === 0 ? this.#held.flatMap((blocks) => blocks ?? []) : undefined;
  }

  append(bucket: number, block: Uint8Array): void {
    this.#held[bucket] ??= [];
    this.#held[bucket].push(block);
    this.#heldBytes += block.length + BLOCK_OVERHEAD_BYTES;
    this.bytesByBucket[bucket] += block.length;
  }

  async spill(): Promise<void> {
    if (this.#heldBytes === 0) return;
    this.#context.signal.throwIfAborted();
    const offsets = new Float64Array(this.#held.length + 1);
    const blocks: Uint8Array[] = [];
    for (let bucket = 0; bucket < this.#held.length; bucket++) {
      offsets[bucket + 1] = offsets[bucket];
      for (const block of this.#held[bucket] ?? []) {
        blocks.push(block);
        offsets[bucket + 1] += block.length;
      }
    }
    this.#forgetHeld();
    this.#runs.push({ file: await this.#context.spill.write(blocks), offsets });
  }

  /** Fresh copies of one bucket's records, in the order in which they came. */
  async *records(bucket: number): AsyncGenerator<Batch> {
    for await (const block of readBlocks(this.#bytesOf(bucket))) {
      this.#context.signal.throwIfAborted();
      yield markSelfContained(decodeBlock(block, this.#context.classes));
    }
  }

  /** Every bucket, end to end. Small neighbours are fetched from each file together, `windowBytes` at a time. */
  async *allBytes(windowBytes: number): AsyncGenerator<Uint8Array> {
    const sizes = this.bytesByBucket;
    const mostBytes = this.#runs.length === 0 ? Number.POSITIVE_INFINITY : Math.max(windowBytes, BATCH_BYTES);
    for (let first = 0; first < sizes.length; ) {
      let end = first + 1;
      let bytes = sizes[first];
      while (end < sizes.length && bytes + sizes[end] <= mostBytes) bytes += sizes[end++];
      yield* end === first + 1 ? this.#bytesOf(first) : this.#bytesOfNeighbours(first, end);
      first = end;
    }
  }

  async dispose(): Promise<void> {
    this.#forgetHeld();
    await this.#context.spill.delete(this.#runs.splice(0).map((run) => run.file));
  }

  async *#bytesOf(bucket: number): AsyncGenerator<Uint8Array> {
    for (const run of this.#runs) yield* this.#read(run, bucket, bucket + 1);
    yield* this.#held[bucket] ?? [];
  }

  async *#bytesOfNeighbours(first: number, end: number): AsyncGenerator<Uint8Array> {
    const windows: Buffer[] = [];
    for (const run of this.#runs) {
      const chunks: Buffer[] = [];
      for await (const chunk of this.#read(run, first, end)) chunks.push(chunk);
      windows.push(Buffer.concat(chunks));
    }
    for (let bucket = first; bucket < end; bucket++) {
      if (this.bytesByBucket[bucket] === 0) continue;
      for (const [index, { offsets }] of this.#runs.entries()) {
        const piece = windows[index].subarray(offsets[bucket] - offsets[first], offsets[bucket + 1] - offsets[first]);
        if (piece.length > 0) yield piece;
      }
      yield* this.#held[bucket] ?? [];
    }
  }

  #read({ file, offsets }: Run, first: number, end: number): AsyncGenerator<Buffer> {
    return this.#context.spill.read(file, offsets[first], offsets[end], this.#context.signal);
  }

  #forgetHeld(): void {
    this.#held = new Array(this.#held.length);
    this.#heldBytes = 0;
  }
}
