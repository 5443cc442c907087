import {
  BATCH_BYTES,
  BATCH_RECORDS,
  type Batch,
  type Batches,
  type LazyBatches,
  type Pair,
  recordsOf,
} from "../core/batches.ts";
import { PairColumns } from "../core/pair-columns.ts";
import { MB } from "../core/units.ts";
import { BucketWriter } from "./bucket-writer.ts";
import type { KernelContext } from "./kernel-context.ts";
import { mergeSorted } from "./merge-sorted.ts";
import { outputBatches } from "./output-batches.ts";
import { columnsOf } from "./pair-check.ts";
import { isSelfContained, unpinned } from "./pinned-strings.ts";
import { isPlainArray } from "./record-copy.ts";
import { sortedOrder } from "./sorted-order.ts";
import { pairSizer, ValueSizer } from "./value-sizer.ts";

/** Two slots with their spare capacity, and the radix sort's four words. */
const SLOT_BYTES = 40;
/** A chunk of its file and a decoded block. */
const OPEN_RUN_BYTES = 2 * MB;
const LEAST_FAN_IN = 4;
/** Each open run may hold one of the S3 client's sockets. */
const MOST_FAN_IN = 32;

/** Stable. What does not fit in memory is sorted in runs on disk, which are then merged. */
export async function* sortByKey(
  input: LazyBatches,
  ascending: boolean,
  context: KernelContext,
): AsyncGenerator<Batch<Pair>> {
  const lease = context.memory.lease();
  const buffer = new SortBuffer();
  const runs: BucketWriter[] = [];
  try {
    for await (const batch of input) {
      context.signal.throwIfAborted();
      const records = batch instanceof PairColumns ? undefined : recordsOf(batch);
      const pairs = columnsOf(records ?? batch);
      for (let next = 0; next < pairs.length; ) {
        const limitBytes = lease.allowanceBytes();
        next = buffer.add(pairs, records, next, limitBytes);
        lease.usedBytes = buffer.bytes;
        if (buffer.bytes > limitBytes) runs.push(await writeRun(buffer.drain(ascending), context));
      }
    }
    if (runs.length === 0) return yield* buffer.drain(ascending);
    runs.push(await writeRun(buffer.drain(ascending), context));

    const fanIn = Math.min(Math.max(Math.floor(lease.allowanceBytes() / OPEN_RUN_BYTES), LEAST_FAN_IN), MOST_FAN_IN);
    lease.usedBytes = Math.min(runs.length, fanIn) * OPEN_RUN_BYTES;
    await mergeDownTo(fanIn, runs, ascending, context);
    yield* mergeRuns(runs, ascending);
  } finally {
    lease.release();
    for (const run of runs) await run.dispose();
  }
}

/** Merges only neighbours, which keeps the sort stable, and no more of them than it must. */
async function mergeDownTo(
  fanIn: number,
  runs: BucketWriter[],
  ascending: boolean,
  context: KernelContext,
): Promise<void> {
  for (let first = 0; runs.length > fanIn; first++) {
    const count = Math.min(fanIn, runs.length - fanIn + 1);
    if (first + count > runs.length) first = 0;
    const merged = await writeRun(mergeRuns(runs.slice(first, first + count), ascending), context);
    for (const run of runs.splice(first, count, merged)) await run.dispose();
  }
}

function mergeRuns(runs: readonly BucketWriter[], ascending: boolean): Batches<Pair> {
  const inputs = runs.map((run) => run.blocks.records(0));
  return mergeSorted(inputs, ascending);
}

async function writeRun(sorted: Iterable<Batch> | Batches, context: KernelContext): Promise<BucketWriter> {
  const run = new BucketWriter({ buckets: 1, isByKey: true, isSpill: true }, context);
  try {
    for await (const batch of sorted) await run.write(batch, () => 0);
    await run.moveToDisk();
    return run;
  } catch (error) {
    await run.dispose();
    throw error;
  }
}

/** Keeps keys and values apart, so that the pairs around them die young. */
class SortBuffer {
  bytes = 0;
  readonly #keySizer = new ValueSizer();
  readonly #valueSizer = new ValueSizer();
  #keys: unknown[] = [];
  #values: unknown[] = [];
  /** The rare pairs that have more properties, such as a pattern's match, by position. */
  #wholePairs = new Map<number, Pair>();

  /**
   * Takes pairs from `start` on, at least one, until `bytes` passes the limit. Gives the index of the next. `records`
   * are the same pairs, if they came whole.
   */
  add(pairs: PairColumns, records: Batch | undefined, start: number, limitBytes: number): number {
    const mayPin = !isSelfContained(pairs);
    for (let index = start; index < pairs.length; index++) {
      const [key, value] = [pairs.keys[index], pairs.values[index]];
      const whole = records?.[index] as Pair | undefined;
      if (whole && !isPlainArray(whole)) this.#wholePairs.set(this.#keys.length, whole);
      this.#keys.push(mayPin ? unpinned(key) : key);
      this.#values.push(mayPin ? unpinned(value) : value);
      this.bytes += SLOT_BYTES + this.#keySizer.bytesOf(key) + this.#valueSizer.bytesOf(value);
      if (this.bytes > limitBytes) return index + 1;
    }
    return pairs.length;
  }

  /** Gives the pairs in order, and is empty afterwards. */
  *drain(ascending: boolean): Generator<Batch<Pair>> {
    const keys = this.#keys;
    const values = this.#values;
    const wholePairs = this.#wholePairs;
    this.#wholePairs = new Map();
    this.#keys = [];
    this.#values = [];
    this.bytes = 0;
    const order = sortedOrder(keys, ascending);
    const bytesOf = pairSizer();
    for (let start = 0; start < order.length; start += BATCH_RECORDS) {
      const pairs = gatherPairs(keys, values, order.subarray(start, start + BATCH_RECORDS));
      if (wholePairs.size > 0) {
        for (const [rank, pair] of pairs.entries()) pairs[rank] = wholePairs.get(order[start + rank]) ?? pair;
      }
      if (pairs.reduce((bytes, pair) => bytes + bytesOf(pair), 0) <= BATCH_BYTES) yield pairs;
      else yield* outputBatches(pairs.length, (index) => pairs[index], bytesOf);
    }
    // A finished generator that is still referred to would keep them alive.
    keys.length = 0;
    values.length = 0;
    wholePairs.clear();
  }
}

/** A loop this short lets the processor wait for many cache misses at once. */
function gatherPairs(keys: readonly unknown[], values: readonly unknown[], indexes: Uint32Array): Pair[] {
  const pairs: Pair[] = [];
  for (let rank = 0; rank < indexes.length; rank++) pairs.push([keys[indexes[rank]], values[indexes[rank]]]);
  return pairs;
}
