import { encodeBlocks } from "../../codec/block-stream.ts";
import type { Pair } from "../../core/batches.ts";
import { watchingTies } from "../../core/date-order.ts";
import { estimateDistinct, precisionFor } from "../../core/distinct-sketch.ts";
import { HibanaError } from "../../core/errors.ts";
import { type Moments, mergeMoments, noMoments } from "../../core/moments.ts";
import { mergeQuantiles, noQuantiles, type QuantileSketch, quantilesOf } from "../../core/quantile-sketch.ts";
import { type Sum, totalOf } from "../../core/sum.ts";
import { combineByKey } from "../../operators/keyed.ts";
import { kernel } from "../../operators/narrow.ts";
import { items } from "../../operators/sources.ts";
import type { LogicalNode } from "../../plan/logical-node.ts";
import { partitionCount } from "../../plan/physical-node.ts";
import type { ShippedValue } from "../../plan/shipped-value.ts";
import type { Job } from "../job.ts";
import { collect } from "./records.ts";

// These are the actions that boil an RDD down to a few values.

/** With fewer partitions, the driver merges their results sooner than a level of tasks could. */
const MIN_PARTITIONS_FOR_TREE = 16;

export interface Fold {
  readonly zero?: ShippedValue;
  readonly merge: ShippedValue;
}

export async function count(job: Job, node: LogicalNode): Promise<number> {
  return (await job.run<number>(node, { type: "count" })).reduce((sum, each) => sum + each, 0);
}

export async function sum(job: Job, node: LogicalNode): Promise<number | bigint> {
  return totalOf(await job.run<Sum>(node, { type: "sum" }));
}

export async function moments(job: Job, node: LogicalNode): Promise<Moments> {
  return (await job.run<Moments>(node, { type: "stats" })).reduce(mergeMoments, noMoments());
}

export async function quantiles(job: Job, node: LogicalNode, fractions: readonly number[]): Promise<number[]> {
  const sketch = (await job.run<QuantileSketch>(node, { type: "quantiles" })).reduce(mergeQuantiles, noQuantiles());
  if (sketch.min <= sketch.max) return quantilesOf(sketch, fractions);
  throw new HibanaError("BAD_VALUE", "quantiles needs a record, but the RDD is empty. Check with isEmpty() first.");
}

export async function histogram(job: Job, node: LogicalNode, edges: readonly number[]): Promise<[number[], number[]]> {
  const counts = await job.run<number[]>(node, { type: "histogram", edges });
  return [[...edges], edges.slice(1).map((_, bucket) => counts.reduce((total, each) => total + each[bucket], 0))];
}

/** One pass finds the extremes, and a second must see the same records, or some would fall outside them. */
export async function evenHistogram(job: Job, node: LogicalNode, buckets: number): Promise<[number[], number[]]> {
  return job.withSameRecords(node, async (records) =>
    histogram(job, records, evenEdges(await moments(job, records), buckets)),
  );
}

export async function countDistinct(job: Job, node: LogicalNode, relativeError: number): Promise<number> {
  return estimateDistinct(
    await job.run<Uint8Array>(node, { type: "countDistinct", precision: precisionFor(relativeError) }),
  );
}

/** Each partition's total, in order. With no zero, an empty partition has none. */
export function foldPartitions<U>(job: Job, node: LogicalNode, fold: Fold): Promise<U[]> {
  return job.run<U>(node, { type: "fold", ...fold });
}

/** Like `foldPartitions`, but tasks merge the totals of neighbouring partitions, leaving about √n for the driver. */
export async function foldAsTree<U>(job: Job, node: LogicalNode, fold: Fold, combine: ShippedValue): Promise<U[]> {
  job.willRun({ ...fold, combine });
  const partitions = partitionCount(await job.plan(node));
  if (partitions < MIN_PARTITIONS_FOR_TREE) return foldPartitions(job, node, fold);
  const partitionsPerKey = Math.ceil(Math.sqrt(partitions));
  const totals = kernel(job.builder, [node], { type: "foldPartition", partitionsPerKey, ...fold });
  const partitioning = {
    kind: "hash",
    numPartitions: Math.ceil(partitions / partitionsPerKey),
    automatic: false,
  } as const;
  const merged = combineByKey(job.builder, totals, { merge: combine, mergeCombiners: combine }, partitioning);
  const pairs = await collect<Pair>(job, merged);
  return pairs.sort(([a], [b]) => (a as number) - (b as number)).map(([, total]) => total as U);
}

/** Only a worker's copy of the function tells nanoseconds apart, so it takes over if the driver's could not. */
export async function mergeExactly<U>(job: Job, totals: U[], merge: ShippedValue, mergeOnDriver: () => U): Promise<U> {
  // The merge may change them.
  const untouched = encodeBlocks(totals, job.classes);
  const { value, hasFalseTie } = watchingTies(mergeOnDriver);
  if (!hasFalseTie) return value;
  const [total] = await foldPartitions<U>(job, items(job.builder, [untouched]), { merge });
  return total;
}

function evenEdges({ min, max }: Moments, buckets: number): number[] {
  if (!Number.isFinite(min) || !Number.isFinite(max)) {
    throw new HibanaError(
      "BAD_VALUE",
      "histogram cannot space its buckets over an empty RDD, NaN or infinity. Give it edges.",
    );
  }
  if (min === max) return [min, max];
  const overflows = !Number.isFinite(buckets * (max - min));
  const edgeAt = (index: number): number =>
    overflows ? min * (1 - index / buckets) + max * (index / buckets) : min + (index * (max - min)) / buckets;
  return [...Array.from({ length: buckets }, (_, index) => edgeAt(index)), max];
}
