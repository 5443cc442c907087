import { blockRawBytes, blockRecordCount, decodeBlock } from "../codec/block.ts";
import { BATCH_BYTES, BATCH_RECORDS, type Batch, type Pair } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { HibanaError, messageOf } from "../core/errors.ts";
import { bucketOfHash, hashKey } from "../core/key-hash.ts";
import { keyOfPair } from "../kernels/pair-check.ts";
import { markSelfContained } from "../kernels/pinned-strings.ts";
import type { ShuffleBlock } from "../plan/shuffle-output.ts";
import { BlockFetcher, meansLost, type ShuffleStore } from "./block-fetcher.ts";

export interface ShuffleReadOptions {
  readonly partition: number;
  readonly numPartitions: number;
}

export interface ShuffleReadContext {
  readonly store: ShuffleStore;
  readonly classes: ClassRegistry;
  readonly signal: AbortSignal;
}

/** The records of the blocks, in the order given. Throws `ShuffleBlockLost` if any cannot be read whole. */
export async function* readShuffle(
  blocks: readonly ShuffleBlock[],
  { partition, numPartitions }: ShuffleReadOptions,
  { store, classes, signal }: ShuffleReadContext,
): AsyncGenerator<Batch> {
  const belongsHere = (record: unknown): boolean =>
    bucketOfHash(hashKey(keyOfPair(record as Pair)), numPartitions) === partition;
  const fetcher = new BlockFetcher(blocks, store, signal);
  const merger = new BatchMerger();
  try {
    for (const block of blocks) {
      try {
        for await (const encoded of fetcher.next()) {
          signal.throwIfAborted();
          const rawBytes = blockRawBytes(encoded);
          if (!merger.hasRoomFor(blockRecordCount(encoded), rawBytes)) yield merger.take();
          const records = decodeBlock(encoded, classes);
          merger.add(block.needsFilter ? records.filter(belongsHere) : records, rawBytes, block.needsFilter);
          if (!merger.hasRoomFor(1, 1)) yield merger.take();
        }
      } catch (error) {
        signal.throwIfAborted();
        if (!meansLost(error)) throw error;
        throw new ShuffleBlockLost([block.map, ...(await fetcher.findOtherLosses())], error);
      }
    }
    if (!merger.isEmpty) yield merger.take();
  } finally {
    await fetcher.close();
  }
}

/** Gathers the records of small blocks into full batches. */
class BatchMerger {
  #records: Batch = [];
  #rawBytes = 0;
  /** The strings of a block pin each other, and so those that a filter dropped. */
  #hasFiltered = false;

  get isEmpty(): boolean {
    return this.#records.length === 0;
  }

  hasRoomFor(records: number, rawBytes: number): boolean {
    return (
      this.isEmpty || (this.#records.length + records <= BATCH_RECORDS && this.#rawBytes + rawBytes <= BATCH_BYTES)
    );
  }

  add(records: Batch, rawBytes: number, isFiltered: boolean): void {
    if (records.length === 0) return;
    if (this.isEmpty) this.#records = records;
    else this.#records.push(...records);
    this.#rawBytes += rawBytes;
    this.#hasFiltered ||= isFiltered;
  }

  take(): Batch {
    const batch = this.#hasFiltered ? this.#records : markSelfContained(this.#records);
    this.#records = [];
    this.#rawBytes = 0;
    this.#hasFiltered = false;
    return batch;
  }
}

/** Map outputs that a reduce task needs are missing, short or damaged. Running those map tasks again cures it. */
export class ShuffleBlockLost extends HibanaError {
  override readonly name: string = "ShuffleBlockLost";
  /** These are all the map outputs known to be lost, in ascending order. */
  readonly maps: number[];

  constructor(maps: Iterable<number>, cause?: unknown) {
    const sorted = [...new Set(maps)].sort((a, b) => a - b);
    const others = sorted.length > 1 ? ` and of ${sorted.length - 1} more` : "";
    const reason = cause === undefined ? "" : ` ${messageOf(cause)}`;
    super("NOT_FOUND", `The shuffle output of map task ${sorted[0]}${others} must be computed again.${reason}`, {
      cause,
    });
    this.maps = sorted;
  }
}
