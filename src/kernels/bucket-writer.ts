import { blockRawBytes, encodeBlock } from "../codec/block.ts";
import { BATCH_RECORDS, type Batch, type Batches } from "../core/batches.ts";
import { PairColumns } from "../core/pair-columns.ts";
import { MB } from "../core/units.ts";
import { BlockBuckets } from "./block-buckets.ts";
import type { KernelContext } from "./kernel-context.ts";
import type { MemoryLease } from "./memory-budget.ts";
import { asPair, keyOfPair } from "./pair-check.ts";
import { isSelfContained } from "./pinned-strings.ts";
import { isPlainArray } from "./record-copy.ts";
import { ValueSizer } from "./value-sizer.ts";
import { WaitingRecords } from "./waiting-records.ts";

/** A block is cut once its records take this much of the heap. */
const BLOCK_BYTES = 256 * 1024;
const PAIR_BYTES = 72;
const MOST_WAITING_BYTES = 64 * MB;
/** Blocks that are bound for the disk wait only to fill a file: this share of the budget, or this size if larger. */
const SPILL_FILE = { budgetShare: 1 / 8, leastBytes: 16 * MB };
const BATCHES_BETWEEN_UNPINNINGS = 64;

/** It is given a key only where the records are dealt by key. */
export type BucketOf = (key: unknown) => number;

export interface BucketWriterOptions {
  readonly buckets: number;
  readonly compress?: boolean;
  /** The records must be pairs, and their keys choose their buckets. */
  readonly isByKey?: boolean;
  /** `write` stops early once `rawBytes` has passed this. */
  readonly pauseAtRawBytes?: number;
  /** The records are being spilled. The heap that they took is still resident, so few blocks may be held on top. */
  readonly isSpill?: boolean;
}

/**
 * Deals records into buckets and encodes each bucket's as soon as they fill a block, so that they die young. Where the
 * blocks are cut depends on the records and the task's limit alone: not on batches, other kernels or spills.
 */
export class BucketWriter {
  readonly blocks: BlockBuckets;
  readonly buckets: number;
  /** These two count the records encoded so far. */
  records = 0;
  rawBytes = 0;
  readonly #context: KernelContext;
  readonly #lease: MemoryLease;
  readonly #encoding: BucketWriterOptions;
  readonly #pauseAtRawBytes: number;
  readonly #mostWaitingBytes: number;
  readonly #mostHeldBytes: number;
  readonly #keySizer = new ValueSizer();
  readonly #valueSizer = new ValueSizer();
  readonly #waiting: WaitingRecords[];
  #waitingBytes = 0;
  #pinningBatches = 0;

  constructor(options: BucketWriterOptions, context: KernelContext) {
    this.buckets = options.buckets;
    this.blocks = new BlockBuckets(this.buckets, context);
    this.#context = context;
    this.#lease = context.memory.lease();
    this.#encoding = options;
    this.#pauseAtRawBytes = options.pauseAtRawBytes ?? Number.POSITIVE_INFINITY;
    this.#mostWaitingBytes = Math.min(context.memory.limitBytes / 4, MOST_WAITING_BYTES);
    const fileBytes = Math.max(context.memory.limitBytes * SPILL_FILE.budgetShare, SPILL_FILE.leastBytes);
    this.#mostHeldBytes = options.isSpill ? fileBytes : Number.POSITIVE_INFINITY;
    this.#waiting = Array.from({ length: this.buckets }, () => new WaitingRecords());
  }

  get isPaused(): boolean {
    return this.rawBytes > this.#pauseAtRawBytes;
  }

  /** Takes the records from `start` on, and gives the index of the first that it did not take. */
  async write(batch: Batch | PairColumns, bucketOf: BucketOf, start: number = 0): Promise<number> {
    this.#context.signal.throwIfAborted();
    let next = start;
    while (next < batch.length && !this.isPaused) {
      next = batch instanceof PairColumns ? this.#dealPairs(batch, bucketOf, next) : this.#deal(batch, bucketOf, next);
      if (this.#account()) await this.#spill();
    }
    if (!isSelfContained(batch) && ++this.#pinningBatches % BATCHES_BETWEEN_UNPINNINGS === 0) this.#unpinWaiting();
    return next;
  }

  /** Encodes the records that still wait. */
  async flush(): Promise<void> {
    this.#encodeAll();
    if (this.#account()) await this.#spill();
  }

  /** Ends the writing, and gives all the memory back. */
  async moveToDisk(): Promise<void> {
    this.#encodeAll();
    await this.#spill();
    this.#lease.release();
  }

  dispose(): Promise<void> {
    this.#lease.release();
    return this.blocks.dispose();
  }

  /** Stops after the first record that causes any encoding. */
  #deal(batch: Batch, bucketOf: BucketOf, start: number): number {
    const { isByKey } = this.#encoding;
    for (let index = start; index < batch.length; index++) {
      const record = batch[index];
      const bucket = bucketOf(isByKey ? keyOfPair(asPair(record)) : undefined);
      this.#waiting[bucket].add(record);
      if (this.#encodesAfter(bucket, this.#bytesOf(record))) return index + 1;
    }
    return batch.length;
  }

  #dealPairs({ keys, values }: PairColumns, bucketOf: BucketOf, start: number): number {
    for (let index = start; index < keys.length; index++) {
      const key = keys[index];
      const value = values[index];
      const bucket = bucketOf(key);
      this.#waiting[bucket].addPair(key, value);
      if (this.#encodesAfter(bucket, this.#bytesOfPair(key, value))) return index + 1;
    }
    return keys.length;
  }

  /** Counts a record that has been dealt, and says whether it has caused any encoding. */
  #encodesAfter(bucket: number, bytes: number): boolean {
    const waiting = this.#waiting[bucket];
    waiting.bytes += bytes;
    this.#waitingBytes += bytes;
    if (waiting.length >= BATCH_RECORDS || waiting.bytes >= BLOCK_BYTES) this.#encode(bucket);
    else if (this.#waitingBytes > this.#mostWaitingBytes) this.#encodeAll();
    else return false;
    return true;
  }

  #bytesOf(record: unknown): number {
    if (!Array.isArray(record) || record.length !== 2) return this.#valueSizer.bytesOf(record);
    return this.#bytesOfPair(record.at(0), record.at(1));
  }

  #bytesOfPair(key: unknown, value: unknown): number {
    return PAIR_BYTES + this.#keySizer.bytesOf(key) + this.#valueSizer.bytesOf(value);
  }

  #encodeAll(): void {
    for (let bucket = 0; bucket < this.buckets; bucket++) {
      if (this.#waiting[bucket].length > 0) this.#encode(bucket);
    }
  }

  #encode(bucket: number): void {
    const waiting = this.#waiting[bucket];
    const records = waiting.all();
    const { compress, isByKey } = this.#encoding;
    // A pair's named properties are kept, though few pairs have any.
    const barePairs = isByKey && Array.isArray(records) && (records as unknown[][]).every(isPlainArray);
    const block = encodeBlock(records, this.#context.classes, { compress, barePairs });
    this.blocks.append(bucket, block);
    this.records += records.length;
    this.rawBytes += blockRawBytes(block);
    this.#waitingBytes -= waiting.bytes;
    this.#waiting[bucket] = new WaitingRecords();
  }

  /** Says whether it is time to spill. Waiting records cannot be spilled, so they never cause a run of tiny files. */
  #account(): boolean {
    const allowanceBytes = this.#lease.allowanceBytes();
    this.#lease.usedBytes = this.#waitingBytes + this.blocks.heldBytes;
    if (this.blocks.heldBytes > this.#mostHeldBytes) return true;
    return this.#lease.usedBytes > allowanceBytes && this.blocks.heldBytes > allowanceBytes / 2;
  }

  async #spill(): Promise<void> {
    await this.blocks.spill();
    this.#lease.usedBytes = this.#waitingBytes;
  }

  /** Behind a selective filter, each waiting record may be all that keeps a whole chunk of input alive. */
  #unpinWaiting(): void {
    for (const waiting of this.#waiting) waiting.unpin();
  }
}

export interface RecordBuffer {
  /** Fresh copies of the records, in order, as often as needed. */
  replay(): Batches;
  dispose(): Promise<void>;
}

/** Keeps a whole stream encoded: in memory while it fits, and in spill files beyond that. */
export async function bufferRecords(input: Batches, context: KernelContext): Promise<RecordBuffer> {
  const writer = new BucketWriter({ buckets: 1 }, context);
  try {
    for await (const batch of input) await writer.write(batch, () => 0);
    await writer.flush();
  } catch (error) {
    await writer.dispose();
    throw error;
  }
  return { replay: () => writer.blocks.records(0), dispose: () => writer.dispose() };
}
