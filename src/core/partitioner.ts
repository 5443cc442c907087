import { HibanaError } from "./errors.ts";
import { bucketOfHash, hashKey } from "./key-hash.ts";
import { compareKeys } from "./key-order.ts";
import { describeType } from "./value-kind.ts";

/**
 * Decides which partition holds each key. Equal keys must always get the same answer.
 *
 * @example
 * pairs.partitionBy({ numPartitions: 12, getPartition: (day: Date) => day.getUTCMonth() });
 */
export interface Partitioner<K = unknown> {
  readonly numPartitions: number;
  /** An integer from 0 to `numPartitions - 1`. */
  getPartition(key: K): number;
}

/**
 * Spreads keys evenly by a hash of their value, which is the same on every machine.
 *
 * @example
 * const byUser = visits.partitionBy(new HashPartitioner(64));
 */
export class HashPartitioner implements Partitioner {
  readonly numPartitions: number;

  constructor(numPartitions: number) {
    if (!Number.isSafeInteger(numPartitions) || numPartitions < 1) {
      const given = typeof numPartitions === "number" ? numPartitions : describeType(numPartitions);
      throw new HibanaError("BAD_ARGUMENT", `The number of partitions must be a positive integer, not ${given}.`);
    }
    this.numPartitions = numPartitions;
  }

  getPartition(key: unknown): number {
    return bucketOfHash(hashKey(key), this.numPartitions);
  }
}

/**
 * Gives each partition a range of keys. Partition `i` holds the keys up to and including `bounds[i]`, and the last one
 * holds the rest. `bounds` always ascend; `ascending: false` numbers the same partitions from the other end.
 *
 * @example
 * const byAge = new RangePartitioner([17, 64]); // up to 17, 18 to 64, over 64
 * byAge.getPartition(30); // 1
 */
export class RangePartitioner<K = unknown> implements Partitioner<K> {
  readonly numPartitions: number;
  readonly bounds: readonly K[];
  readonly ascending: boolean;

  constructor(bounds: readonly K[], ascending: boolean = true) {
    checkBounds(bounds);
    if (typeof ascending !== "boolean") {
      throw new HibanaError("BAD_ARGUMENT", `ascending must be true or false, not ${describeType(ascending)}.`);
    }
    this.numPartitions = bounds.length + 1;
    this.bounds = [...bounds];
    this.ascending = ascending;
  }

  getPartition(key: K): number {
    const bounds = this.bounds;
    let low = 0;
    let high = bounds.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (isAtMost(key, bounds[middle])) high = middle;
      else low = middle + 1;
    }
    return this.ascending ? low : bounds.length - low;
  }
}

function isAtMost(key: unknown, bound: unknown): boolean {
  if (typeof key === "string" && typeof bound === "string") return key <= bound;
  if (typeof key === "number" && typeof bound === "number") return key <= bound || Number.isNaN(bound);
  return compareKeys(key, bound) <= 0;
}

function checkBounds(bounds: readonly unknown[]): void {
  if (!Array.isArray(bounds)) {
    throw new HibanaError(
      "BAD_ARGUMENT",
      `A RangePartitioner takes an array of bounds, not ${describeType(bounds)}. To sample them, use await rdd.sortByKey(true, n).partitioner().`,
    );
  }
  for (let index = 0; index < bounds.length; index++) {
    // The first bound is compared with itself, which refuses one that has no order.
    if (compareKeys(bounds[Math.max(index - 1, 0)], bounds[index]) > 0) {
      throw new HibanaError(
        "BAD_ARGUMENT",
        `A RangePartitioner's bounds must ascend, but bounds[${index}] is less than the one before it. Sort them.`,
      );
    }
  }
}
