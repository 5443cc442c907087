import * as keyed from "../operators/keyed.ts";
import * as narrow from "../operators/narrow.ts";
import type { TaskInfo } from "../plan/task.ts";
import { badArgument, flag, numberIn, optionsOf, partitionCount, seedOf, text, wholeNumber } from "./arguments.ts";
import { callOn, derive } from "./call.ts";
import type { Rdd } from "./rdd.ts";
import { RddLineage } from "./rdd-lineage.ts";
import type { Awaitable, CallOptions, PartitionFunctionOptions, Partitions, Records, Value } from "./types.ts";

/** The transformations of one RDD's elements and partitions. */
export class RddElements<out T> extends RddLineage {
  /**
   * One result for each record. An async function is awaited, several calls at a time, and order is kept.
   * @example words.map((word) => [word, 1]);
   */
  map<U extends Value>(f: (record: T) => Awaitable<U>, options?: CallOptions): Rdd<U> {
    const [call, node] = callOn(this, "map");
    return derive(this, call.step("map", node, f, options));
  }

  /**
   * The records for which `f` gives, or resolves to, a truthy value.
   * @example words.filter((word) => word.length > 3);
   */
  filter<U extends T>(f: (record: T) => record is U, options?: CallOptions): Rdd<U>;
  filter(f: (record: T) => unknown, options?: CallOptions): Rdd<T>;
  filter(f: (record: T) => unknown, options?: CallOptions): Rdd<T> {
    const [call, node] = callOn(this, "filter");
    return derive(this, call.step("filter", node, f, options));
  }

  /**
   * Any number of results for each record.
   * @example lines.flatMap((line) => line.split(" "));
   */
  flatMap<U extends Value>(f: (record: T) => Records<U>, options?: CallOptions): Rdd<U> {
    const [call, node] = callOn(this, "flatMap");
    return derive(this, call.step("flatMap", node, f, options));
  }

  /**
   * `[f(record), record]` for each record.
   * @example users.keyBy((user) => user.id);
   */
  keyBy<K extends Value>(f: (record: T) => Awaitable<K>, options?: CallOptions): Rdd<[K, T]> {
    const [call, node] = callOn(this, "keyBy");
    return derive(this, call.step("keyBy", node, f, options));
  }

  /**
   * Each record once, comparing by value.
   * @example sc.parallelize([[1, 2], [1, 2]]).distinct(); // [1, 2]
   */
  distinct(partitions?: Partitions<T>): Rdd<T> {
    const [call, node] = callOn(this, "distinct");
    return derive(this, keyed.distinct(call.outer, node, call.optionalPartitioning(partitions)));
  }

  /**
   * Keeps each record with the chance `fraction`; with replacement, that many times on average.
   * @example events.sample(false, 0.01, 42);
   */
  sample(withReplacement: boolean, fraction: number, seed?: number): Rdd<T> {
    const [call, node] = callOn(this, "sample");
    const repeats = flag("sample's withReplacement", withReplacement);
    numberIn("sample's fraction", fraction, 0, repeats ? undefined : 1);
    const sampling = repeats
      ? ({ type: "sampleRepeats", fraction, seed: seedOf("sample", seed) } as const)
      : ({ type: "sampleSlice", from: 0, to: fraction, seed: seedOf("sample", seed) } as const);
    return derive(this, narrow.kernel(call.outer, [node], sampling, node.partitioning));
  }

  /**
   * Deals each record to exactly one of the results, in proportion to the weights.
   * @example const [train, test] = rows.randomSplit([0.8, 0.2], 42);
   */
  randomSplit(weights: readonly number[], seed?: number): Rdd<T>[] {
    const [call, node] = callOn(this, "randomSplit");
    if (!Array.isArray(weights)) throw badArgument("randomSplit's weights", "an array of numbers", weights);
    const edges = [0];
    for (const weight of weights) edges.push(edges[edges.length - 1] + numberIn("A weight", weight, 0));
    const total = edges[weights.length];
    if (total === 0) throw badArgument("randomSplit's weights", "more than 0 in sum", weights);
    const input = narrow.readableTwice(call.outer, node, "sameRecordsAtOnce");
    const fixedSeed = seedOf("randomSplit", seed);
    return weights.map((_, index) => {
      const slice = {
        type: "sampleSlice",
        from: edges[index] / total,
        to: edges[index + 1] / total,
        seed: fixedSeed,
      } as const;
      return derive(this, narrow.kernel(call.outer, [input], slice, node.partitioning));
    });
  }

  /**
   * `[record, position]`, counting from 0 across the partitions. The action first runs a stage that counts them.
   * @example sc.parallelize(["a", "b"]).zipWithIndex(); // ["a", 0], ["b", 1]
   */
  zipWithIndex(): Rdd<[T, number]> {
    const [call, node] = callOn(this, "zipWithIndex");
    return derive(this, narrow.zipWithIndex(call.outer, node));
  }

  /**
   * `[record, id]`, with no extra stage: partition `k` of `n` gives the ids `k`, `n + k`, `2n + k` and so on.
   * @example rows.zipWithUniqueId();
   */
  zipWithUniqueId(): Rdd<[T, number]> {
    const [call, node] = callOn(this, "zipWithUniqueId");
    return derive(this, narrow.kernel(call.outer, [node], { type: "zipWithUniqueId" }));
  }

  /**
   * Calls `f` once for each partition, with all its records in an array.
   * @example numbers.mapPartitions((records, task) => [[task.partition, records.length]]);
   */
  mapPartitions<U extends Value>(
    f: (records: T[], task: TaskInfo) => Records<U>,
    options?: PartitionFunctionOptions,
  ): Rdd<U> {
    return partitionFunction(this, "mapPartitions", f, options);
  }

  /**
   * Like `mapPartitions`, with the partition's index first.
   * @example lines.mapPartitionsWithIndex((index, records) => (index === 0 ? records.slice(1) : records));
   */
  mapPartitionsWithIndex<U extends Value>(
    f: (index: number, records: T[]) => Records<U>,
    options?: PartitionFunctionOptions,
  ): Rdd<U> {
    return partitionFunction(this, "mapPartitionsWithIndex", f, options);
  }

  /**
   * Like `mapPartitions`, but the records arrive as a stream, so a partition need not fit in memory.
   * @example
   * numbers.streamPartitions(async function* (records) {
   *   let total = 0;
   *   for await (const n of records) yield (total += n);
   * });
   */
  streamPartitions<U extends Value>(
    f: (records: AsyncIterable<T>, task: TaskInfo) => Records<U>,
    options?: PartitionFunctionOptions,
  ): Rdd<U> {
    return partitionFunction(this, "streamPartitions", f, options);
  }

  /**
   * Calls `f` with up to `size` records at a time, for services that take batches.
   * @example ids.mapBatches(100, (batch) => fetchUsers(batch), { concurrency: 4 });
   */
  mapBatches<U extends Value>(size: number, f: (records: T[]) => Records<U>, options?: CallOptions): Rdd<U> {
    const [call, node] = callOn(this, "mapBatches");
    wholeNumber("mapBatches' size", size, 1);
    const fn = call.shipFunction(f);
    return derive(
      this,
      narrow.kernel(call.outer, [node], { type: "mapBatches", fn, size, limits: call.limits(fn, options) }),
    );
  }

  /**
   * Each partition as one array.
   * @example sc.range(0, 4, 1, 2).glom(); // [0, 1], [2, 3]
   */
  glom(): Rdd<T[]> {
    const [call, node] = callOn(this, "glom");
    return derive(this, narrow.kernel(call.outer, [node], { type: "glom" }));
  }

  /**
   * Merges neighbouring partitions into at most `partitions`. With `shuffle` it is `repartition`.
   * @example rows.filter(isRare).coalesce(4);
   */
  coalesce(partitions: number, shuffle = false): Rdd<T> {
    const [call, node] = callOn(this, "coalesce");
    const build = flag("coalesce's shuffle", shuffle) ? keyed.repartition : narrow.coalesce;
    return derive(this, build(call.outer, node, partitionCount("coalesce", partitions)));
  }

  /**
   * Shuffles the records evenly into exactly this many partitions.
   * @example sc.textFile("one-big.gz").repartition(64);
   */
  repartition(partitions: number): Rdd<T> {
    const [call, node] = callOn(this, "repartition");
    return derive(this, keyed.repartition(call.outer, node, partitionCount("repartition", partitions)));
  }

  /**
   * Writes each partition's records as lines to a program, and gives the lines that it prints. There is no shell.
   * @example words.pipe("tr", ["a-z", "A-Z"]);
   */
  pipe(command: string, args: readonly string[] = []): Rdd<string> {
    const [call, node] = callOn(this, "pipe");
    if (!Array.isArray(args) || args.some((each) => typeof each !== "string")) {
      throw badArgument("pipe's arguments", "an array of strings", args);
    }
    return derive(
      this,
      narrow.kernel(call.outer, [node], { type: "pipe", command: text("pipe's command", command), args: [...args] }),
    );
  }
}

function partitionFunction<R>(
  rdd: object,
  type: "mapPartitions" | "mapPartitionsWithIndex" | "streamPartitions",
  f: unknown,
  options: PartitionFunctionOptions = {},
): R {
  const [call, node] = callOn(rdd, type);
  const { preservesPartitioning = false, speculate } = optionsOf(type, options, ["preservesPartitioning", "speculate"]);
  if (speculate !== undefined) flag(`${type}'s speculate`, speculate);
  const partitioning = flag("preservesPartitioning", preservesPartitioning) ? node.partitioning : undefined;
  return derive(rdd, narrow.kernel(call.outer, [node], { type, fn: call.shipFunction(f), speculate }, partitioning));
}
