import { HibanaError } from "../core/errors.ts";
import { bucketOfHash, hashKey } from "../core/key-hash.ts";
import type { Partitioner } from "../core/partitioner.ts";
import type { BucketOf } from "../kernels/bucket-writer.ts";
import { preview } from "../kernels/pair-check.ts";

/** How a map task deals its records into buckets. */
export type Bucketing =
  | { readonly kind: "hash"; readonly buckets: number }
  | { readonly kind: "partitioner"; readonly partitioner: Partitioner }
  /** Takes any records, not only pairs. */
  | { readonly kind: "roundRobin"; readonly buckets: number; readonly seed: number }
  /**
   * For a shuffle whose partitions are counted after its map tasks have run. Starts with `minBuckets`, a power of two,
   * and takes eight times as many whenever the raw bytes pass `bucketBytes` for each.
   */
  | {
      readonly kind: "growingHash";
      readonly minBuckets: number;
      readonly bucketBytes: number;
      readonly maxBuckets: number;
    };

export interface BucketLayout {
  readonly buckets: number;
  readonly bucketOf: BucketOf;
  /** The layout to change to once the raw bytes pass a size. */
  readonly growth?: { readonly atRawBytes: number; readonly layout: BucketLayout };
}

const GROWTH_FACTOR = 8;
const GOLDEN_FRACTION = (Math.sqrt(5) - 1) / 2;

export function layoutOf(bucketing: Bucketing): BucketLayout {
  switch (bucketing.kind) {
    case "hash":
      return hashLayout(bucketing.buckets);
    case "partitioner":
      return partitionerLayout(bucketing.partitioner);
    case "roundRobin":
      return roundRobinLayout(bucketing.buckets, bucketing.seed);
    case "growingHash": {
      const { minBuckets, maxBuckets, bucketBytes } = bucketing;
      if (minBuckets >= maxBuckets) return hashLayout(minBuckets);
      const layout = layoutOf({ ...bucketing, minBuckets: Math.min(minBuckets * GROWTH_FACTOR, maxBuckets) });
      return { ...hashLayout(minBuckets), growth: { atRawBytes: minBuckets * bucketBytes, layout } };
    }
  }
}

function hashLayout(buckets: number): BucketLayout {
  return { buckets, bucketOf: (key) => bucketOfHash(hashKey(key), buckets) };
}

function partitionerLayout(partitioner: Partitioner): BucketLayout {
  const buckets = partitioner.numPartitions;
  const bucketOf = (key: unknown): number => {
    const bucket = partitioner.getPartition(key);
    if (Number.isInteger(bucket) && bucket >= 0 && bucket < buckets) return bucket;
    throw new HibanaError(
      "BAD_ARGUMENT",
      `The partitioner's getPartition gave ${preview(bucket)} for the key ${preview(key)}. ` +
        `It must return an integer from 0 to ${buckets - 1}.`,
    );
  };
  return { buckets, bucketOf };
}

function roundRobinLayout(buckets: number, seed: number): BucketLayout {
  // Multiples of the golden ratio lie far apart, so map tasks with few records each still fill the buckets evenly.
  let bucket = Math.floor(((seed * GOLDEN_FRACTION) % 1) * buckets);
  const bucketOf = (): number => {
    bucket = (bucket + 1) % buckets;
    return bucket;
  };
  return { buckets, bucketOf };
}
