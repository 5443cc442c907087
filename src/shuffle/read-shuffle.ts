import { blockRawBytes, blockRecordCount, decodeBlock, decodePairs } from "../codec/block.ts";
import { packedArray } from "../codec/packed-array.ts";
import { BATCH_BYTES, BATCH_RECORDS, type Batch, type Pair, recordsOf } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { HibanaError, messageOf } from "../core/errors.ts";
import { bucketOfHash, hashKey } from "../core/key-hash.ts";
import { PairColumns } from "../core/pair-columns.ts";
import { keyOfPair } from "../kernels/pair-check.ts";
import { markSelfContained } from "../kernels/pinned-strings.ts";
import type { ShuffleBlock } from "../plan/shuffle-output.ts";
import { BlockFetcher, meansLost, type ShuffleStore } from "./block-fetcher.ts";

export interface ShuffleReadOptions {
  readonly partition: number;
  readonly numPartitions: number;
  /** Plain pairs are left in columns. */
  readonly inColumns?: boolean;
}

export interface ShuffleReadContext {
  readonly store: ShuffleStore;
  readonly classes: ClassRegistry;
  readonly signal: AbortSignal;
}

/** The records of the blocks, in the order given. Throws `ShuffleBlockLost` if any cannot be read whole. */
export async function* readShuffle(
  blocks: readonly ShuffleBlock[],
  { partition, numPartitions, inColumns }: ShuffleReadOptions,
  { store, classes, signal }: ShuffleReadContext,
): AsyncGenerator<Batch | PairColumns> {
  const belongsHere = (key: unknown): boolean => bucketOfHash(hashKey(key), numPartitions) === partition;
  const fetcher = new BlockFetcher(blocks, store, signal);
  const merger = new BatchMerger();
  try {
    for (const block of blocks) {
      try {
        for await (const encoded of fetcher.next()) {
          signal.throwIfAborted();
          const rawBytes = blockRawBytes(encoded);
          if (!merger.hasRoomFor(blockRecordCount(encoded), rawBytes)) yield merger.take();
          const records = inColumns ? decodePairs(encoded, classes) : decodeBlock(encoded, classes);
          merger.add(block.needsFilter ? filterByKey(records, belongsHere) : records, rawBytes, block.needsFilter);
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

function filterByKey(records: Batch | PairColumns, keeps: (key: unknown) => boolean): Batch | PairColumns {
  if (Array.isArray(records)) return records.filter((record) => keeps(keyOfPair(record as Pair)));
  const [keys, values] = [packedArray(0), packedArray(0)];
  for (let index = 0; index < records.length; index++) {
    if (!keeps(records.keys[index])) continue;
    keys.push(records.keys[index]);
    values.push(records.values[index]);
  }
  return new PairColumns(keys, values);
}

/** Gathers the records of small blocks into full batches. */
class BatchMerger {
  #parts: (Batch | PairColumns)[] = [];
  #records = 0;
  #rawBytes = 0;
  /** The strings of a block pin each other, and so those that a filter dropped. */
  #hasFiltered = false;

  get isEmpty(): boolean {
    return this.#records === 0;
  }

  hasRoomFor(records: number, rawBytes: number): boolean {
    return this.isEmpty || (this.#records + records <= BATCH_RECORDS && this.#rawBytes + rawBytes <= BATCH_BYTES);
  }

  add(records: Batch | PairColumns, rawBytes: number, isFiltered: boolean): void {
    if (records.length === 0) return;
    this.#parts.push(records);
    this.#records += records.length;
    this.#rawBytes += rawBytes;
    this.#hasFiltered ||= isFiltered;
  }

  take(): Batch | PairColumns {
    const batch = concatenate(this.#parts);
    if (!this.#hasFiltered) markSelfContained(batch);
    this.#parts = [];
    this.#records = 0;
    this.#rawBytes = 0;
    this.#hasFiltered = false;
    return batch;
  }
}

function concatenate(parts: readonly (Batch | PairColumns)[]): Batch | PairColumns {
  if (parts.length === 1) return parts[0];
  const joined = (lists: readonly (readonly unknown[])[]): unknown[] => packedArray(0).concat(...lists);
  if (!parts.every((part) => part instanceof PairColumns)) return joined(parts.map(recordsOf));
  return new PairColumns(joined(parts.map(({ keys }) => keys)), joined(parts.map(({ values }) => values)));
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
