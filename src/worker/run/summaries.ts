import type { Batches } from "../../core/batches.ts";
import { addToSketch } from "../../core/distinct-sketch.ts";
import { HibanaError } from "../../core/errors.ts";
import { addToMoments, type Moments, noMoments } from "../../core/moments.ts";
import { isPromiseLike } from "../../core/promise-like.ts";
import { addToQuantiles, noQuantiles, type QuantileSketch } from "../../core/quantile-sketch.ts";
import { seededRandom } from "../../core/random.ts";
import { type Ranked, Ranking } from "../../core/ranking.ts";
import { estimateBytes } from "../../core/size-estimate.ts";
import { addBigint, addNumber, noSum, type Sum } from "../../core/sum.ts";
import { MB } from "../../core/units.ts";
import { asPair, preview } from "../../kernels/pair-check.ts";
import type { DrawnSample } from "../../plan/sink.ts";
import type { Task } from "../../plan/task.ts";
import type { UserFunction } from "../loaded-stage.ts";
import { returnedPromise } from "./combining.ts";
import type { Blame } from "./open-call.ts";

// Each function here reduces a partition to what the driver needs for an action.

const SAMPLED_KEY_BYTES = 2 * MB;
const FEWEST_SAMPLED_KEYS = 8;

export async function countRecords(records: Batches): Promise<number> {
  let count = 0;
  for await (const batch of records) count += batch.length;
  return count;
}

export async function sumOf(records: Batches): Promise<Sum[]> {
  const sum = noSum();
  for await (const batch of records) {
    for (const record of batch) {
      if (typeof record === "bigint") addBigint(sum, record);
      else addNumber(sum, asNumber(record));
    }
  }
  return [sum];
}

export async function momentsOf(records: Batches): Promise<Moments> {
  const moments = noMoments();
  for await (const batch of records) {
    for (const record of batch) addToMoments(moments, asNumber(record));
  }
  return moments;
}

/** Buckets include their lower edge, and the last its upper one too. */
export async function countInBuckets(records: Batches, edges: readonly number[]): Promise<number[]> {
  const counts = edges.slice(1).map(() => 0);
  for await (const batch of records) {
    for (const record of batch) {
      const value = asNumber(record);
      if (!(value >= edges[0] && value <= edges[counts.length])) continue;
      let [low, high] = [0, counts.length - 1];
      while (low < high) {
        const middle = (low + high + 1) >> 1;
        if (edges[middle] <= value) low = middle;
        else high = middle - 1;
      }
      counts[low]++;
    }
  }
  return counts;
}

export async function sketchDistinct(records: Batches, precision: number): Promise<Uint8Array> {
  const registers = new Uint8Array(2 ** precision);
  for await (const batch of records) {
    for (const record of batch) addToSketch(registers, precision, record);
  }
  return registers;
}

export async function sketchQuantiles(records: Batches): Promise<QuantileSketch> {
  const sketch = noQuantiles();
  for await (const batch of records) {
    for (const record of batch) addToQuantiles(sketch, asOrderedNumber(record));
  }
  return sketch;
}

export async function smallest(
  records: Batches,
  { count, reversed }: { count: number; reversed: boolean },
  keyFn: UserFunction | undefined,
  blame: Blame,
): Promise<Ranked[]> {
  const ranking = new Ranking(count, reversed);
  for await (const batch of records) {
    for (const record of batch) {
      try {
        const rank = keyFn ? keyFn(record) : record;
        if (isPromiseLike(rank)) throw returnedPromise();
        ranking.add(rank, record);
      } catch (error) {
        throw blame(error, record);
      }
    }
  }
  return ranking.best();
}

export async function drawSample(
  records: Batches,
  { count, seed, keysOnly }: { count: number; seed: number; keysOnly: boolean },
  { partition, continuation }: Task,
): Promise<DrawnSample> {
  const random = seededRandom(seed, partition, continuation?.piece ?? 0);
  let ranking = new Ranking(count, false);
  let [total, bytes, keyBytes, kept] = [0, 0, 0, count];
  for await (const batch of records) {
    total += batch.length;
    bytes += estimateBytes(batch);
    const candidates = keysOnly ? batch.map((record) => asPair(record)[0]) : batch;
    for (const candidate of candidates) ranking.add(random(), candidate);
    if (keysOnly) keyBytes += estimateBytes(candidates);
    if (keyBytes <= SAMPLED_KEY_BYTES) continue;
    // Bounds from fewer keys are less even, which is better than a sample that no memory holds.
    const affordable = Math.max(FEWEST_SAMPLED_KEYS, Math.ceil((SAMPLED_KEY_BYTES * total) / keyBytes));
    if (affordable > kept / 2) continue;
    const drawn = ranking.best();
    kept = affordable;
    ranking = new Ranking(kept, false);
    for (const [draw, key] of drawn) ranking.add(draw, key);
  }
  return { drawn: ranking.best(), records: total, bytes };
}

export function asOrderedNumber(record: unknown): number {
  if (!Number.isNaN(record)) return asNumber(record);
  throw new HibanaError(
    "BAD_VALUE",
    "Quantiles need numbers that can be sorted, but one is NaN. Filter those out first.",
  );
}

function asNumber(record: unknown): number {
  if (typeof record === "number") return record;
  throw new HibanaError(
    "BAD_VALUE",
    `This action needs numbers, but a record is ${preview(record)}. ${remedyFor(record)}`,
  );
}

/** `Number` would turn a missing value into NaN or 0, and so hide the fault. */
function remedyFor(record: unknown): string {
  if (record === undefined)
    return "Check the field's name and that the function returns a value, or filter such records out.";
  if (record === null) return "Filter out the missing values, or give them a default with ??.";
  if (typeof record === "object") return "Map each record to the number that you want.";
  return "Map it with Number.";
}
