import { cloneValue } from "../codec/value.ts";
import { isPromiseLike } from "../core/promise-like.ts";
import * as aggregates from "../driver/actions/aggregates.ts";
import { badArgument, numberIn, wholeNumber } from "./arguments.ts";
import { callOn } from "./call.ts";
import type { Rdd } from "./rdd.ts";
import { RddRecords, theOnly } from "./rdd-records.ts";
import type { Stats } from "./types.ts";

type Merge<U> = (a: U, b: U) => U;

/** The actions that boil an RDD down to a value. */
export class RddAggregates<out T> extends RddRecords<T> {
  /**
   * The number of records.
   * @example await lines.count();
   */
  async count(): Promise<number> {
    const [call, node] = callOn(this, "count");
    return call.run((job) => aggregates.count(job, node));
  }

  /**
   * Merges all the records, in order. `f` must be associative. An empty RDD is an error.
   * @example await numbers.reduce((a, b) => a + b);
   */
  async reduce(f: (a: T, b: T) => T): Promise<T> {
    return aggregate(this, "reduce", [], f, f);
  }

  /**
   * Like `reduce`, from a copy of `zero` in each partition and once more on the driver.
   * @example await numbers.fold(0, (a, b) => a + b);
   */
  async fold(zero: T, f: (a: T, b: T) => T): Promise<T> {
    return aggregate(this, "fold", [zero], f, f);
  }

  /**
   * Folds each partition into a copy of `zero` with `seq`, and merges the results with `comb`.
   * @example await words.aggregate(0, (letters, word) => letters + word.length, (a, b) => a + b);
   */
  async aggregate<U>(zero: U, seq: (total: U, record: T) => U, comb: Merge<U>): Promise<U> {
    return aggregate(this, "aggregate", [zero], seq, comb);
  }

  /**
   * `reduce`, with a level of tasks that merge first, for large results from many partitions.
   * @example await gradients.treeReduce(addVectors);
   */
  async treeReduce(f: (a: T, b: T) => T): Promise<T> {
    return aggregate(this, "treeReduce", [], f, f);
  }

  /**
   * `aggregate`, with a level of tasks that merge first.
   * @example await points.treeAggregate(zeroVector, addGradient, addVectors);
   */
  async treeAggregate<U>(zero: U, seq: (total: U, record: T) => U, comb: Merge<U>): Promise<U> {
    return aggregate(this, "treeAggregate", [zero], seq, comb);
  }

  /**
   * The sum: exact for bigints, and 0 for an empty RDD.
   * @example await amounts.sum();
   */
  sum(this: Rdd<number>): Promise<number>;
  sum(this: Rdd<number | bigint>): Promise<number | bigint>;
  async sum(): Promise<number | bigint> {
    const [call, node] = callOn(this, "sum");
    return call.run((job) => aggregates.sum(job, node));
  }

  /**
   * Count, sum, mean, extremes and spread, in one pass.
   * @example const { mean, stdev } = await latencies.stats();
   */
  async stats(this: Rdd<number>): Promise<Stats> {
    return stats(this, "stats");
  }

  /**
   * The arithmetic mean; as in Spark, 0 for an empty RDD.
   * @example await latencies.mean();
   */
  async mean(this: Rdd<number>): Promise<number> {
    return (await stats(this, "mean")).mean;
  }

  /**
   * The population variance.
   * @example await latencies.variance();
   */
  async variance(this: Rdd<number>): Promise<number> {
    return (await stats(this, "variance")).variance;
  }

  /**
   * The population standard deviation.
   * @example await latencies.stdev();
   */
  async stdev(this: Rdd<number>): Promise<number> {
    return (await stats(this, "stdev")).stdev;
  }

  /**
   * The variance with `n - 1` as its divisor.
   * @example await latencies.sampleVariance();
   */
  async sampleVariance(this: Rdd<number>): Promise<number> {
    return (await stats(this, "sampleVariance")).sampleVariance;
  }

  /**
   * The square root of `sampleVariance`.
   * @example await latencies.sampleStdev();
   */
  async sampleStdev(this: Rdd<number>): Promise<number> {
    return (await stats(this, "sampleStdev")).sampleStdev;
  }

  /**
   * Counts in so many even buckets, or between the edges given. Only the last bucket includes its upper edge.
   * @example await sc.range(0, 10).histogram([0, 5, 9]); // [[0, 5, 9], [5, 5]]
   */
  async histogram(
    this: Rdd<number>,
    buckets: number | readonly number[],
  ): Promise<[edges: number[], counts: number[]]> {
    const [call, node] = callOn(this, "histogram");
    const ascends = (edge: number, index: number, edges: number[]): boolean =>
      typeof edge === "number" && (index === 0 ? !Number.isNaN(edge) : edge > edges[index - 1]);
    if (!Array.isArray(buckets)) wholeNumber("histogram's number of buckets", buckets, 1, 1_000_000);
    else if (buckets.length < 2 || !buckets.every(ascends))
      throw badArgument("histogram's edges", "two or more ascending numbers", buckets);
    return call.run((job) =>
      typeof buckets === "number"
        ? aggregates.evenHistogram(job, call.origin, node, buckets)
        : aggregates.histogram(job, node, buckets),
    );
  }

  /**
   * An estimate of the number of distinct records, with about this standard error, and no shuffle.
   * @example await visitors.countApproxDistinct(0.01);
   */
  async countApproxDistinct(relativeError = 0.05): Promise<number> {
    const [call, node] = callOn(this, "countApproxDistinct");
    numberIn("countApproxDistinct's relative error", relativeError, 0.001, 1);
    return call.run((job) => aggregates.countDistinct(job, node, relativeError));
  }
}

/** `zero` is a list of one value, or of none for the actions that have no zero. */
async function aggregate<U>(rdd: object, action: string, zero: [U] | [], seq: unknown, comb: Merge<U>): Promise<U> {
  const [call, node] = callOn(rdd, action);
  const fold = { zero: zero.length > 0 ? call.ship(zero[0]) : undefined, merge: call.shipSyncFunction(seq) };
  const combine = comb === seq ? fold.merge : call.shipSyncFunction(comb);
  const start = cloneValue<U[]>(zero, call.engine.shipping.classes);
  return call.run(async (job) => {
    const totals = action.startsWith("tree")
      ? await aggregates.foldAsTree<U>(job, call.origin, node, fold, combine)
      : await aggregates.foldPartitions<U>(job, node, fold);
    const all = [...start, ...totals];
    return all.slice(1).reduce((a, b) => settled(action, comb(a, b)), theOnly(action, all));
  });
}

function settled<U>(action: string, total: U): U {
  if (isPromiseLike(total)) throw badArgument(`What ${action}'s function returns`, "a value", total);
  return total;
}

async function stats(rdd: object, action: string): Promise<Stats> {
  const [call, node] = callOn(rdd, action);
  const { count, sum, squares, min, max } = await call.run((job) => aggregates.moments(job, node));
  const [variance, sampleVariance] = [squares / count, count > 1 ? squares / (count - 1) : Number.NaN];
  const spread = { variance, stdev: Math.sqrt(variance), sampleVariance, sampleStdev: Math.sqrt(sampleVariance) };
  return { count, sum, mean: count > 0 ? sum / count : 0, min, max, ...spread };
}
