import { inspect } from "node:util";
import { cloneValue, encodeValue } from "../codec/value.ts";
import { precisionFor } from "../core/distinct-sketch.ts";
import { HibanaError } from "../core/errors.ts";
import type { Partitioner } from "../core/partitioner.ts";
import { hasFineDates } from "../core/precise-date.ts";
import { isPromiseLike } from "../core/promise-like.ts";
import { DRIVER_ONLY } from "../core/shared-handle.ts";
import { ValueMap } from "../core/value-map.ts";
import * as aggregates from "../driver/actions/aggregates.ts";
import * as records from "../driver/actions/records.ts";
import { save, saveNamedFiles } from "../driver/actions/save.ts";
import type { Driver } from "../driver/driver.ts";
import { preferredLocationsOf } from "../driver/preferred-locations.ts";
import * as keyed from "../operators/keyed.ts";
import * as narrow from "../operators/narrow.ts";
import type { LogicalNode } from "../plan/logical-node.ts";
import type { JoinType } from "../plan/operation.ts";
import { isOpen } from "../plan/partitioning.ts";
import { type CheckpointState, persistenceAt, STORAGE_LEVELS, type StorageLevel } from "../plan/persistence.ts";
import type {
  AnySaveOptions,
  CsvSaveOptions,
  JsonSaveOptions,
  ParquetSaveOptions,
  SaveFormat,
  SaveOptions,
} from "../plan/save.ts";
import type { TaskInfo } from "../plan/task.ts";
import {
  badArgument,
  finiteNumber,
  flag,
  fractionsOf,
  keyFunction,
  numberIn,
  oneOf,
  optionsOf,
  partitionCount,
  seedOf,
  text,
  wholeNumber,
} from "./arguments.ts";
import { callOn, internalsOf, type MethodCall, rddInternals } from "./method-call.ts";
import { recordTable } from "./record-table.ts";
import type {
  Awaitable,
  CallOptions,
  FailedRecord,
  NumericKey,
  Pair,
  PartitionFunctionOptions,
  PartitionInfo,
  Partitions,
  Records,
  Stats,
  Value,
  WithFieldsOf,
} from "./types.ts";

type GroupsOf<Others> = { -readonly [I in keyof Others]: Others[I] extends Rdd<Pair<unknown, infer W>> ? W[] : never };

type Quantiles<Fractions> = { -readonly [I in keyof Fractions]: number };

type Merge<U> = (a: U, b: U) => U;

/**
 * A partitioned collection that is computed on demand and never changes. Defining one is synchronous and runs
 * nothing; an action returns a promise. A context makes the first.
 */
export class Rdd<out T> {
  // These transform one RDD's records and partitions.

  /**
   * One result for each record. An async function is awaited, several calls at a time, and order is kept.
   * @example words.map((word) => [word, 1]);
   */
  map<U extends Value>(f: (record: T) => Awaitable<U>, options?: CallOptions): Rdd<U> {
    const [call, node] = callOn(this, "map");
    return derive(this, call.step("map", node, f, options));
  }

  /**
   * Like `map`, but a record whose call throws goes to `failed`, and the job goes on. The outcomes are stored, so
   * using both RDDs calls `f` once for each record.
   * @example const { ok, failed } = urls.tryMap((url) => download(url), { retries: 2 });
   */
  tryMap<U extends Value>(
    f: (record: T) => Awaitable<U>,
    options?: CallOptions,
  ): { ok: Rdd<U>; failed: Rdd<FailedRecord<T>> } {
    const [call, node] = callOn(this, "tryMap");
    const tried = narrow.kernel(call.inner, [node], { type: "tryMap", ...call.calling(f, options, true) });
    const stored = narrow.readableTwice(call.outer, tried, "sameRecordsAtOnce");
    const pick = (ok: boolean): LogicalNode => narrow.kernel(call.outer, [stored], { type: "pickTried", ok });
    return { ok: derive(this, pick(true)), failed: derive(this, pick(false)) };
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
    return derive(this, narrow.keyKeepingKernel(call.outer, node, sampling));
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
      return derive(this, narrow.kernel(call.outer, [input], slice, call.driver.decisions.declaredPartitioning(node)));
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
    const { fn, limits, retryIf } = call.calling(f, options);
    return derive(this, narrow.kernel(call.outer, [node], { type: "mapBatches", fn, size, limits, retryIf }));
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

  // These combine two or more RDDs.

  /**
   * The records of both, duplicates kept.
   * @example january.union(february);
   */
  union<U extends Value>(other: Rdd<U>): Rdd<T | U> {
    const [call, node] = callOn(this, "union");
    return derive(this, narrow.union(call.outer, [node, call.nodeOf(other)]));
  }

  /**
   * The records that are in both, each once.
   * @example buyers.intersection(subscribers);
   */
  intersection(other: Rdd<T>, partitions?: Partitions<T>): Rdd<T> {
    const [call, node] = callOn(this, "intersection");
    return derive(
      this,
      keyed.intersection(call.outer, node, call.nodeOf(other), call.optionalPartitioning(partitions)),
    );
  }

  /**
   * The records that are not in `other`, duplicates kept.
   * @example words.subtract(stopWords);
   */
  subtract(other: Rdd<T>, partitions?: Partitions<T>): Rdd<T> {
    const [call, node] = callOn(this, "subtract");
    return derive(this, keyed.subtract(call.outer, node, call.nodeOf(other), call.optionalPartitioning(partitions)));
  }

  /**
   * Every record of this RDD paired with every record of `other`.
   * @example sizes.cartesian(colours);
   */
  cartesian<U extends Value>(other: Rdd<U>): Rdd<[T, U]> {
    const [call, node] = callOn(this, "cartesian");
    return derive(this, narrow.kernel(call.outer, [node, call.nodeOf(other)], { type: "cartesian" }));
  }

  /**
   * Pairs records by position. Both RDDs must have the same number of partitions, and of records in each.
   * @example points.zip(points.map(predict));
   */
  zip<U extends Value>(other: Rdd<U>): Rdd<[T, U]> {
    const [call, node] = callOn(this, "zip");
    return derive(this, narrow.kernel(call.outer, [node, call.nodeOf(other)], { type: "zip" }));
  }

  /**
   * Calls `f` with the same partition of both RDDs.
   * @example a.zipPartitions(b, (left, right) => [left.length + right.length]);
   */
  zipPartitions<U, R extends Value>(
    other: Rdd<U>,
    f: (left: T[], right: U[], task: TaskInfo) => Records<R>,
    options: Pick<PartitionFunctionOptions, "maxTasks"> = {},
  ): Rdd<R> {
    const [call, node] = callOn(this, "zipPartitions");
    const inputs = [node, call.nodeOf(other)];
    const maxTasks = call.maxTasks(optionsOf("zipPartitions", options, ["maxTasks"]).maxTasks);
    return derive(
      this,
      narrow.kernel(call.outer, inputs, { type: "mapPartitions", fn: call.shipFunction(f), maxTasks }),
    );
  }

  /**
   * `[key, [value, otherValue]]` for every match. An input that already has the partitioner is not shuffled.
   * @example orders.join(customers).map(([, [order, customer]]) => [customer.region, order.cents]);
   */
  join<K, V, W>(this: Rdd<Pair<K, V>>, other: Rdd<Pair<K, W>>, partitions?: Partitions<K>): Rdd<[K, [V, W]]>;
  join<K extends NumericKey, V, J extends NumericKey, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<J, W>>,
    partitions?: Partitions<K | J>,
  ): Rdd<[K | J, [V, W]]>;
  join(other: unknown, partitions?: unknown): Rdd<unknown> {
    return joined(this, "join", "inner", other, partitions);
  }

  /**
   * Like `join`, and also this RDD's pairs that have no match.
   * @example users.leftOuterJoin(orders).filter(([, [, order]]) => order === undefined);
   */
  leftOuterJoin<K, V, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<K, W>>,
    partitions?: Partitions<K>,
  ): Rdd<[K, [V, W | undefined]]>;
  leftOuterJoin<K extends NumericKey, V, J extends NumericKey, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<J, W>>,
    partitions?: Partitions<K | J>,
  ): Rdd<[K | J, [V, W | undefined]]>;
  leftOuterJoin(other: unknown, partitions?: unknown): Rdd<unknown> {
    return joined(this, "leftOuterJoin", "left", other, partitions);
  }

  /**
   * Like `join`, and also `other`'s pairs that have no match.
   * @example orders.rightOuterJoin(users);
   */
  rightOuterJoin<K, V, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<K, W>>,
    partitions?: Partitions<K>,
  ): Rdd<[K, [V | undefined, W]]>;
  rightOuterJoin<K extends NumericKey, V, J extends NumericKey, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<J, W>>,
    partitions?: Partitions<K | J>,
  ): Rdd<[K | J, [V | undefined, W]]>;
  rightOuterJoin(other: unknown, partitions?: unknown): Rdd<unknown> {
    return joined(this, "rightOuterJoin", "right", other, partitions);
  }

  /**
   * Like `join`, and also both sides' pairs that have no match.
   * @example yesterday.fullOuterJoin(today);
   */
  fullOuterJoin<K, V, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<K, W>>,
    partitions?: Partitions<K>,
  ): Rdd<[K, [V | undefined, W | undefined]]>;
  fullOuterJoin<K extends NumericKey, V, J extends NumericKey, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<J, W>>,
    partitions?: Partitions<K | J>,
  ): Rdd<[K | J, [V | undefined, W | undefined]]>;
  fullOuterJoin(other: unknown, partitions?: unknown): Rdd<unknown> {
    return joined(this, "fullOuterJoin", "full", other, partitions);
  }

  /**
   * The pairs whose key is not in `other`.
   * @example visits.subtractByKey(bots);
   */
  subtractByKey<K, V>(this: Rdd<Pair<K, V>>, other: Rdd<Pair<K, unknown>>, partitions?: Partitions<K>): Rdd<[K, V]>;
  subtractByKey<K extends NumericKey, V, J extends NumericKey>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<J, unknown>>,
    partitions?: Partitions<K | J>,
  ): Rdd<[K, V]>;
  subtractByKey(other: unknown, partitions?: unknown): Rdd<unknown> {
    return joined(this, "subtractByKey", "anti", other, partitions);
  }

  /**
   * For each key of either RDD, both sides' values.
   * @example clicks.cogroup(purchases); // [user, [clicks[], purchases[]]]
   */
  cogroup<K, V, W>(this: Rdd<Pair<K, V>>, other: Rdd<Pair<K, W>>, partitions?: Partitions<K>): Rdd<[K, [V[], W[]]]>;
  cogroup<K extends NumericKey, V, J extends NumericKey, W>(
    this: Rdd<Pair<K, V>>,
    other: Rdd<Pair<J, W>>,
    partitions?: Partitions<K | J>,
  ): Rdd<[K | J, [V[], W[]]]>;
  cogroup(other: unknown, partitions?: unknown): Rdd<unknown> {
    const [call, node] = callOn(this, "cogroup");
    return derive(this, keyed.cogroup(call.outer, [node, call.nodeOf(other)], call.optionalPartitioning(partitions)));
  }

  /**
   * `cogroup` for any number of RDDs.
   * @example clicks.groupWith(carts, purchases); // [user, [clicks[], carts[], purchases[]]]
   */
  groupWith<K, V, Others extends readonly Rdd<Pair<K, unknown>>[]>(
    this: Rdd<Pair<K, V>>,
    ...others: Others
  ): Rdd<[K, [V[], ...GroupsOf<Others>]]> {
    const [call, node] = callOn(this, "groupWith");
    return derive(this, keyed.cogroup(call.outer, [node, ...others.map((other) => call.nodeOf(other))]));
  }

  // These go by key. Keys compare by value.

  /**
   * The first of each pair.
   * @example counts.keys();
   */
  keys<K>(this: Rdd<Pair<K, unknown>>): Rdd<K> {
    const [call, node] = callOn(this, "keys");
    return derive(this, narrow.step(call.outer, node, { type: "keys" }));
  }

  /**
   * The second of each pair.
   * @example counts.values();
   */
  values<V>(this: Rdd<Pair<unknown, V>>): Rdd<V> {
    const [call, node] = callOn(this, "values");
    return derive(this, narrow.step(call.outer, node, { type: "values" }));
  }

  /**
   * Maps each value, keeping its key and the RDD's partitioner.
   * @example groups.mapValues((values) => values.length);
   */
  mapValues<K, V, U extends Value>(
    this: Rdd<Pair<K, V>>,
    f: (value: V) => Awaitable<U>,
    options?: CallOptions,
  ): Rdd<[K, U]> {
    const [call, node] = callOn(this, "mapValues");
    return derive(this, call.step("mapValues", node, f, options));
  }

  /**
   * Any number of values for each, keeping the key and the RDD's partitioner.
   * @example posts.flatMapValues((post) => post.tags);
   */
  flatMapValues<K, V, U extends Value>(
    this: Rdd<Pair<K, V>>,
    f: (value: V) => Records<U>,
    options?: CallOptions,
  ): Rdd<[K, U]> {
    const [call, node] = callOn(this, "flatMapValues");
    return derive(this, call.step("flatMapValues", node, f, options));
  }

  /**
   * Moves each pair to its key's partition, so that later by-key operators need no shuffle.
   * @example const links = edges.partitionBy(64).cache();
   */
  partitionBy<K, V>(this: Rdd<Pair<K, V>>, partitions: Partitions<K>): Rdd<[K, V]> {
    const [call, node] = callOn(this, "partitionBy");
    return derive(this, keyed.partitionBy(call.outer, node, call.partitioning(partitions)));
  }

  /**
   * Merges each key's values, first inside each partition. `f` must be associative, and may change its first argument.
   * @example ones.reduceByKey((a, b) => a + b);
   */
  reduceByKey<K, V>(this: Rdd<Pair<K, V>>, f: (a: V, b: V) => V, partitions?: Partitions<K>): Rdd<[K, V]> {
    return combined(this, "reduceByKey", partitions, (call) => {
      const merge = call.shipSyncFunction(f);
      return { merge, mergeCombiners: merge };
    });
  }

  /**
   * Like `reduceByKey`, starting each key in each partition from a copy of `zero`.
   * @example amounts.foldByKey(0, (a, b) => a + b);
   */
  foldByKey<K, V>(
    this: Rdd<Pair<K, V>>,
    zero: NoInfer<V>,
    f: (a: V, b: V) => V,
    partitions?: Partitions<K>,
  ): Rdd<[K, V]> {
    return combined(this, "foldByKey", partitions, (call) => {
      const merge = call.shipSyncFunction(f);
      return { zero: call.ship(zero), merge, mergeCombiners: merge };
    });
  }

  /**
   * Folds each key's values into a copy of `zero` with `seq`, and merges the partitions' results with `comb`.
   * @example visits.aggregateByKey(new Set<string>(), (pages, page) => pages.add(page), (a, b) => new Set([...a, ...b]));
   */
  aggregateByKey<K, V, U>(
    this: Rdd<Pair<K, V>>,
    zero: U,
    seq: (total: U, value: V) => U,
    comb: (a: U, b: U) => U,
    partitions?: Partitions<K>,
  ): Rdd<[K, U]> {
    return combined(this, "aggregateByKey", partitions, (call) => ({
      zero: call.ship(zero),
      merge: call.shipSyncFunction(seq),
      mergeCombiners: call.shipSyncFunction(comb),
    }));
  }

  /**
   * Like `aggregateByKey`, with `create` making the total from a key's first value.
   * @example scores.combineByKey((n) => [n, 1], ([s, c], n) => [s + n, c + 1], ([s, c], [t, d]) => [s + t, c + d]);
   */
  combineByKey<K, V, C extends Value>(
    this: Rdd<Pair<K, V>>,
    create: (value: V) => C,
    merge: (total: C, value: V) => C,
    comb: (a: C, b: C) => C,
    partitions?: Partitions<K>,
  ): Rdd<[K, C]> {
    return combined(this, "combineByKey", partitions, (call) => ({
      create: call.shipSyncFunction(create),
      merge: call.shipSyncFunction(merge),
      mergeCombiners: call.shipSyncFunction(comb),
    }));
  }

  /**
   * Each key with an array of its values, in the order of the input. One key's values must fit in a worker's memory.
   * @example events.groupByKey();
   */
  groupByKey<K, V>(this: Rdd<Pair<K, V>>, partitions?: Partitions<K>): Rdd<[K, V[]]> {
    const [call, node] = callOn(this, "groupByKey");
    return derive(this, keyed.groupByKey(call.outer, node, call.optionalPartitioning(partitions)));
  }

  /**
   * Each key's `n` largest values, or those with the largest `keyFn`, in descending order. No group is held in memory.
   * @example ordersByCustomer.topByKey(3, (order) => order.cents);
   */
  topByKey<K, V>(
    this: Rdd<Pair<K, V>>,
    n: number,
    keyFn?: (value: V) => unknown,
    partitions?: Partitions<K>,
  ): Rdd<[K, V[]]> {
    const [call, node] = callOn(this, "topByKey");
    const summary = { of: "top", count: wholeNumber("topByKey's count", n, 0) } as const;
    const shipped = keyFn === undefined ? undefined : call.shipSyncFunction(keyFunction("topByKey", keyFn));
    return derive(
      this,
      keyed.summarizeByKey(call.outer, node, { summary, keyFn: shipped }, call.optionalPartitioning(partitions)),
    );
  }

  /**
   * `quantiles` of each key's values. No group is held in memory.
   * @example latencyByPage.quantilesByKey([0.5, 0.99]); // [page, [median, p99]]
   */
  quantilesByKey<K, const Fractions extends readonly number[]>(
    this: Rdd<Pair<K, number>>,
    fractions: Fractions,
    partitions?: Partitions<K>,
  ): Rdd<[K, Quantiles<Fractions>]> {
    const [call, node] = callOn(this, "quantilesByKey");
    const summary = { of: "quantiles", fractions: fractionsOf("quantilesByKey", fractions) } as const;
    return derive(this, keyed.summarizeByKey(call.outer, node, { summary }, call.optionalPartitioning(partitions)));
  }

  /**
   * An estimate of each key's number of distinct values, with about this standard error. No group is held in memory.
   * @example visitorByPage.countApproxDistinctByKey(0.01);
   */
  countApproxDistinctByKey<K>(
    this: Rdd<Pair<K, unknown>>,
    relativeError = 0.05,
    partitions?: Partitions<K>,
  ): Rdd<[K, number]> {
    const [call, node] = callOn(this, "countApproxDistinctByKey");
    numberIn("countApproxDistinctByKey's relative error", relativeError, 0.001, 1);
    const summary = { of: "distinct", precision: precisionFor(relativeError) } as const;
    return derive(this, keyed.summarizeByKey(call.outer, node, { summary }, call.optionalPartitioning(partitions)));
  }

  /**
   * Groups the records by what `f` gives for them.
   * @example words.groupBy((word) => word.length);
   */
  groupBy<K extends Value>(f: (record: T) => Awaitable<K>, partitions?: Partitions<K>): Rdd<[K, T[]]> {
    const [call, node] = callOn(this, "groupBy");
    const pairs = call.step("keyBy", node, f, undefined, true);
    const partitioning = call.optionalPartitioning(partitions) ?? keyed.hashedLike(call.outer, node);
    return derive(this, keyed.groupByKey(call.outer, pairs, partitioning));
  }

  /**
   * Like `sample`, with a fraction for each key. Every key needs one.
   * @example rows.sampleByKey(false, new Map([["ok", 0.01], ["error", 1]]), 42);
   */
  sampleByKey<K, V>(
    this: Rdd<Pair<K, V>>,
    withReplacement: boolean,
    fractions: Iterable<Pair<K, number>> | Readonly<Record<string, number>>,
    seed?: number,
  ): Rdd<[K, V]> {
    const [call, node] = callOn(this, "sampleByKey");
    const repeats = flag("sampleByKey's withReplacement", withReplacement);
    if (typeof fractions !== "object" || fractions === null)
      throw badArgument("sampleByKey's fractions", "a Map", fractions);
    const entries =
      Symbol.iterator in fractions ? [...(fractions as Iterable<Pair<K, number>>)] : Object.entries(fractions);
    if (!entries.every(Array.isArray)) throw badArgument("sampleByKey's fractions", "[key, fraction] pairs", fractions);
    for (const [, fraction] of entries) numberIn("A fraction of sampleByKey", fraction, 0, repeats ? undefined : 1);
    const encoded = encodeValue(entries, call.driver.shipping.classes);
    const sampling = { type: "sampleByKey", fractions: encoded, repeats, seed: seedOf("sampleByKey", seed) } as const;
    return derive(this, narrow.keyKeepingKernel(call.outer, node, sampling));
  }

  /**
   * Sorts the pairs across partitions, stably. The action first runs a stage that samples the keys.
   * @example counts.sortByKey(false);
   */
  sortByKey<K, V>(this: Rdd<Pair<K, V>>, ascending = true, partitions?: number): Rdd<[K, V]> {
    const [call, node] = callOn(this, "sortByKey");
    return derive(this, keyed.sortByKey(call.outer, node, ...sortArguments("sortByKey", ascending, partitions)));
  }

  /**
   * Sorts the records by what `f` gives for them. An array sorts element by element.
   * @example counts.sortBy(([word, count]) => [-count, word]);
   */
  sortBy(f: (record: T) => unknown, ascending = true, partitions?: number): Rdd<T> {
    const [call, node] = callOn(this, "sortBy");
    const pairs = call.step("keyBy", node, keyFunction("sortBy", f), undefined, true);
    const sorted = keyed.sortByKey(call.inner, pairs, ...sortArguments("sortBy", ascending, partitions));
    return derive(this, narrow.step(call.outer, sorted, { type: "values" }));
  }

  /**
   * `partitionBy`, then a sort by key inside each partition.
   * @example visits.repartitionAndSortWithinPartitions({ numPartitions: 8, getPartition: ([user]) => user % 8 });
   */
  repartitionAndSortWithinPartitions<K, V>(this: Rdd<Pair<K, V>>, partitions: Partitions<K>): Rdd<[K, V]> {
    const [call, node] = callOn(this, "repartitionAndSortWithinPartitions");
    return derive(this, keyed.sortWithinPartitions(call.outer, node, call.partitioning(partitions)));
  }

  // These actions bring records to the driver, or hand them to the outside world.

  /**
   * All the records, in order. Past `maxResultMb` it refuses: use `toLocalIterator` or a save.
   * @example await sc.range(0, 3).collect(); // [0, 1, 2]
   */
  async collect(): Promise<T[]> {
    const [call, node] = callOn(this, "collect");
    return call.run((job) => records.collect(job, node));
  }

  /**
   * The first `n` records. It runs only as many partitions as it needs.
   * @example await lines.take(10);
   */
  async take(n: number): Promise<T[]> {
    return take(this, "take", wholeNumber("take's count", n, 0));
  }

  /**
   * Prints the first `n` records as a table.
   * @example await sc.csvFile("bank.csv").show(5);
   */
  async show(n = 20): Promise<void> {
    const found = await take(this, "show", wholeNumber("show's count", n, 1) + 1);
    const table = recordTable(found.slice(0, n));
    console.log(found.length > n ? `${table}\n(only the first ${n === 1 ? "record" : `${n} records`})` : table);
  }

  /**
   * The first record. An empty RDD is an error.
   * @example const header = await lines.first();
   */
  async first(): Promise<T> {
    return theOnly("first", await take<T>(this, "first", 1));
  }

  /**
   * Whether there are no records.
   * @example await errors.isEmpty();
   */
  async isEmpty(): Promise<boolean> {
    return (await take(this, "isEmpty", 1)).length === 0;
  }

  /**
   * The `n` smallest records, or those with the smallest `keyFn`, in ascending order.
   * @example await counts.takeOrdered(10, ([, count]) => -count);
   */
  async takeOrdered(n: number, keyFn?: (record: T) => unknown): Promise<T[]> {
    return takeRanked(this, "takeOrdered", n, false, keyFn);
  }

  /**
   * The `n` largest records, or those with the largest `keyFn`, in descending order.
   * @example await counts.top(10, ([, count]) => count);
   */
  async top(n: number, keyFn?: (record: T) => unknown): Promise<T[]> {
    return takeRanked(this, "top", n, true, keyFn);
  }

  /**
   * The smallest record, or the first with the smallest `keyFn`.
   * @example await visits.min((visit) => visit.time);
   */
  async min(keyFn?: (record: T) => unknown): Promise<T> {
    return theOnly("min", await takeRanked<T>(this, "min", 1, false, keyFn));
  }

  /**
   * The largest record, or the first with the largest `keyFn`.
   * @example await words.max((word) => word.length);
   */
  async max(keyFn?: (record: T) => unknown): Promise<T> {
    return theOnly("max", await takeRanked<T>(this, "max", 1, true, keyFn));
  }

  /**
   * Exactly `n` records at random; without replacement, all of them if there are fewer.
   * @example const centres = await points.takeSample(false, 5, 42);
   */
  async takeSample(withReplacement: boolean, n: number, seed?: number): Promise<T[]> {
    const [call, node] = callOn(this, "takeSample");
    const repeats = flag("takeSample's withReplacement", withReplacement);
    const [size, fixedSeed] = [wholeNumber("takeSample's count", n, 0), seedOf("takeSample", seed)];
    return call.run((job) => records.takeSample(job, node, size, repeats, fixedSeed));
  }

  /**
   * The values of one key. With a partitioner, only the key's partition runs.
   * @example await ordersByCustomer.lookup(42);
   */
  async lookup<K, V>(this: Rdd<Pair<K, V>>, key: NoInfer<K>): Promise<V[]> {
    const [call, node] = callOn(this, "lookup");
    return call.run((job) => records.lookup(job, node, key, call.driver.shipping));
  }

  /**
   * The pairs as a `Map` that looks keys up by value. A key's last value wins.
   * @example (await totals.collectAsMap()).get(["GET", 200]);
   */
  async collectAsMap<K, V>(this: Rdd<Pair<K, V>>): Promise<Map<K, V>> {
    const [call, node] = callOn(this, "collectAsMap");
    const pairs = await call.run((job) => records.collect<[K, V]>(job, node));
    const stray = pairs.findIndex((pair) => !Array.isArray(pair) || pair.length !== 2);
    if (stray >= 0) throw badArgument("Each record of collectAsMap", "a [key, value] pair", pairs[stray]);
    return new ValueMap(pairs);
  }

  /**
   * How many pairs each key has.
   * @example await requests.countByKey(); // Map { "GET" => 120, "PUT" => 3 }
   */
  async countByKey<K>(this: Rdd<Pair<K, unknown>>): Promise<Map<K, number>> {
    const [call, node] = callOn(this, "countByKey");
    const counts = keyed.countEach(call.inner, narrow.step(call.inner, node, { type: "keys" }));
    return new ValueMap(await call.run((job) => records.collect<[K, number]>(job, counts)));
  }

  /**
   * How many times each record occurs.
   * @example await words.countByValue();
   */
  async countByValue(): Promise<Map<T, number>> {
    const [call, node] = callOn(this, "countByValue");
    return new ValueMap(await call.run((job) => records.collect<[T, number]>(job, keyed.countEach(call.inner, node))));
  }

  /**
   * Streams the records in order, holding few of them at a time. Leaving the loop ends the job.
   * @example for await (const row of rows.toLocalIterator()) console.log(row);
   */
  toLocalIterator(): AsyncGenerator<T> {
    const [call, node] = callOn(this, "toLocalIterator");
    return records.stream(call.driver, call.origin, node);
  }

  [Symbol.asyncIterator](): AsyncGenerator<T> {
    return this.toLocalIterator();
  }

  /**
   * Calls `f` on a worker for each record, at least once: a retried task calls it again.
   * @example await rows.foreach((row) => table.value.put(row), { concurrency: 8, maxTasks: 4 });
   */
  async foreach(f: (record: T) => unknown, options?: CallOptions): Promise<void> {
    const [call, node] = callOn(this, "foreach");
    const calling = call.step("foreach", node, f, options, true);
    await call.run((job) => aggregates.count(job, calling));
  }

  /**
   * Calls `f` on a worker for each partition, at least once.
   * @example await rows.foreachPartition((records) => database.value.insertAll(records), { maxTasks: 4 });
   */
  async foreachPartition(
    f: (records: T[], task: TaskInfo) => unknown,
    options?: Pick<CallOptions, "maxTasks" | "speculate">,
  ): Promise<void> {
    const [call, node] = callOn(this, "foreachPartition");
    optionsOf("foreachPartition", options ?? {}, ["maxTasks", "speculate"]);
    const calling = narrow.kernel(call.inner, [node], { type: "foreachPartition", ...call.calling(f, options, true) });
    await call.run((job) => aggregates.count(job, calling));
  }

  // These actions boil an RDD down to a value.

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
   * The values at these fractions of the sorted order, in one pass. Up to 10,000 numbers they are exact, and
   * interpolated. For up to ten billion, each is off by at most 0.6% of the records in rank.
   * @example const [median, p99] = await latencies.quantiles([0.5, 0.99]);
   */
  async quantiles<const Fractions extends readonly number[]>(
    this: Rdd<number>,
    fractions: Fractions,
  ): Promise<Quantiles<Fractions>> {
    const [call, node] = callOn(this, "quantiles");
    const checked = fractionsOf("quantiles", fractions);
    return (await call.run((job) => aggregates.quantiles(job, node, checked))) as Quantiles<Fractions>;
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
        ? aggregates.evenHistogram(job, node, buckets)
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

  // These actions save the records. No file shows before all are written.

  /**
   * One line for each record.
   * @example await lines.saveAsTextFile("s3://out/lines", { compression: "gzip" });
   */
  async saveAsTextFile(dir: string, options?: SaveOptions): Promise<void> {
    await saveAs(this, "saveAsTextFile", "text", dir, options);
  }

  /**
   * One row for each object or array.
   * @example await rows.saveAsCsvFile("out/rows", { forSpreadsheet: true });
   */
  async saveAsCsvFile<Row, Name extends string = never>(
    this: Rdd<Row>,
    dir: string,
    options?: WithFieldsOf<Row, CsvSaveOptions, Name>,
  ): Promise<void> {
    await saveAs(this, "saveAsCsvFile", "csv", dir, options);
  }

  /**
   * JSON Lines.
   * @example await events.saveAsJsonFile("out/events", { overwrite: true });
   */
  async saveAsJsonFile<Row, Name extends string = never>(
    this: Rdd<Row>,
    dir: string,
    options?: WithFieldsOf<Row, JsonSaveOptions, Name>,
  ): Promise<void> {
    await saveAs(this, "saveAsJsonFile", "json", dir, options);
  }

  /**
   * Parquet, with one schema for all the parts.
   * @example await sessions.saveAsParquetFile("s3://lake/sessions", { partitionBy: ["day"], overwrite: true });
   */
  async saveAsParquetFile<Row, Name extends string = never>(
    this: Rdd<Row>,
    dir: string,
    options?: WithFieldsOf<Row, ParquetSaveOptions, Name>,
  ): Promise<void> {
    await saveAs(this, "saveAsParquetFile", "parquet", dir, options);
  }

  /**
   * Hibana's own format, which holds any record exactly. `objectFile` reads it.
   * @example await model.saveAsObjectFile("out/model");
   */
  async saveAsObjectFile<Row, Name extends string = never>(
    this: Rdd<Row>,
    dir: string,
    options?: WithFieldsOf<Row, SaveOptions, Name>,
  ): Promise<void> {
    await saveAs(this, "saveAsObjectFile", "object", dir, options);
  }

  /**
   * One file for each `[name, bytes]` pair. A name is a path inside the folder, and no two may be the same.
   * @example await photos.map(([path, bytes]) => [basename(path), shrink(bytes)]).saveAsBinaryFiles("out/thumbnails");
   */
  async saveAsBinaryFiles(
    this: Rdd<Pair<string, Uint8Array>>,
    dir: string,
    options: { readonly overwrite?: boolean } = {},
  ): Promise<void> {
    const [call, node] = callOn(this, "saveAsBinaryFiles");
    const { overwrite = false } = optionsOf("saveAsBinaryFiles", options, ["overwrite"]);
    text("saveAsBinaryFiles' folder", dir);
    const replaces = oneOf("saveAsBinaryFiles' overwrite", overwrite, [false, true, "all"]) !== false;
    await call.run((job) => job.protect(saveNamedFiles(job, node, dir, replaces, call.driver)));
  }

  // These tell what an RDD is made of, and say where it is kept.

  get [DRIVER_ONLY](): string {
    return "an RDD";
  }

  [inspect.custom](): string {
    const { id, origin } = internalsOf(this).node;
    const call = [origin.operator, origin.site()].filter(Boolean).join(" at ");
    return `Rdd ${this.name ?? id} (${call})`;
  }

  /**
   * Unique in this process.
   * @example words.id; // 3
   */
  get id(): number {
    return internalsOf(this).node.id;
  }

  /**
   * As given to `setName`.
   * @example words.setName("words").name; // "words"
   */
  get name(): string | undefined {
    const { driver, node } = internalsOf(this);
    return driver.decisions.names.get(node);
  }

  /**
   * Names the RDD in reports.
   * @example const rows = sc.textFile("bank.csv").setName("rows");
   */
  setName(name: string): this {
    const { driver, node } = internalsOf(this);
    driver.decisions.names.set(node, text("setName's name", name));
    return this;
  }

  /**
   * The partitions, with the path and byte range of a file's splits.
   * @example await sc.textFile("a.txt").partitions(); // [{ index: 0, path: "/data/a.txt", start: 0, end: 120, ... }]
   */
  async partitions(): Promise<PartitionInfo[]> {
    const [call, node] = callOn(this, "partitions");
    const planned = await call.plan(node);
    return Array.from({ length: planned.size.partitions }, (_, index) => {
      const data = planned.data?.[index];
      if (data?.kind !== "splits") return { index };
      const splits = data.splits.map(({ path, start, end }) => ({ path, start, end }));
      return { index, ...splits[0], splits };
    });
  }

  /**
   * Where the count is sized from the data, this runs the stages that measure it. Actions then reuse their work.
   * @example await sc.range(0, 100, 1, 4).getNumPartitions(); // 4
   */
  async getNumPartitions(): Promise<number> {
    const [call, node] = callOn(this, "getNumPartitions");
    return (await call.plan(node)).size.partitions;
  }

  /**
   * What places this RDD's keys, if anything does.
   * @example (await pairs.reduceByKey(add, 8).partitioner())?.numPartitions; // 8
   */
  async partitioner(): Promise<Partitioner | undefined> {
    const [call, node] = callOn(this, "partitioner");
    const { decisions } = call.driver;
    decisions.keepPartitioning(node);
    const expected = decisions.partitioningOf(node);
    if (node.externalInput || (expected && isOpen(expected))) await call.plan(node);
    const partitioning = decisions.partitioningOf(node);
    return partitioning && records.partitionerOf(partitioning);
  }

  /**
   * The prefixes under which a partition's data lives.
   * @example await sc.textFile("s3://logs/2026/*.gz").preferredLocations(0); // ["s3://logs/2026/"]
   */
  async preferredLocations(index: number): Promise<string[]> {
    const [call, node] = callOn(this, "preferredLocations");
    const planned = await call.plan(node);
    wholeNumber("preferredLocations' index", index, 0, planned.size.partitions - 1);
    return preferredLocationsOf(planned, index, call.driver.backend.keys);
  }

  /**
   * The RDDs that this one is computed from. A source has none, and nor has a checkpointed RDD.
   * @example (await pairs.groupByKey().dependencies())[0].kind; // "shuffle"
   */
  async dependencies(): Promise<{ kind: "narrow" | "shuffle"; rdd: Rdd<unknown> }[]> {
    return internalsOf(this).node.dependencies.map(({ kind, node }) => ({ kind, rdd: derive(this, node) }));
  }

  /**
   * The lineage as text, indented at each shuffle. It runs no task.
   * @example console.log(await counts.toDebugString());
   */
  async toDebugString(): Promise<string> {
    const { driver, node } = internalsOf(this);
    const { debugString } = await import("../report/explain/debug-string.ts");
    return debugString(driver.draftPlanner(), node);
  }

  /**
   * The stages that an action would run and, on Lambda, their expected tasks, requests and cost. It runs no task.
   * @example console.log(await counts.explain());
   */
  async explain(): Promise<string> {
    const { driver, node } = internalsOf(this);
    // Few programs ask, so the code is loaded on demand.
    const { planText } = await import("../report/explain/plan-text.ts");
    return planText(driver.draftPlanner(), node);
  }

  /**
   * The level given to `persist`, if any.
   * @example rows.persist("DISK_ONLY").storageLevel; // "DISK_ONLY"
   */
  get storageLevel(): StorageLevel | undefined {
    const { driver, node } = internalsOf(this);
    return driver.decisions.persistence.get(node)?.level;
  }

  /**
   * `persist` at the default level: serialized in memory, then on disk, and on Lambda with a replica in S3.
   * @example const points = sc.textFile("points.txt").map(parse).cache();
   */
  cache(): this {
    return this.persist();
  }

  /**
   * Keeps each partition once an action has computed it. When memory is short, a lower `priority` is evicted first.
   * @example links.persist("MEMORY_ONLY", { priority: 1 });
   */
  persist(level?: StorageLevel, options: { readonly priority?: number } = {}): this {
    const { driver, node } = internalsOf(this);
    const { priority = driver.decisions.persistence.get(node)?.cachePolicy?.priority ?? 0 } = optionsOf(
      "persist",
      options,
      ["priority"],
    );
    const usual = driver.backend.platform.workersAreAddressable ? "MEMORY_AND_DISK_SER" : "MEMORY_AND_DISK_SER_2";
    const chosen = oneOf("persist's level", level ?? this.storageLevel ?? usual, STORAGE_LEVELS);
    if ((this.storageLevel ?? chosen) !== chosen) {
      const message = `This RDD is persisted at the storage level ${this.storageLevel}. To change that, unpersist it first.`;
      throw new HibanaError("BAD_ARGUMENT", message);
    }
    driver.caches.persist(node, persistenceAt(chosen, finiteNumber("persist's priority", priority)));
    return this;
  }

  /**
   * Frees the kept partitions. A later action computes them again.
   * @example await links.unpersist();
   */
  async unpersist(): Promise<this> {
    const { driver, node } = internalsOf(this);
    await driver.caches.unpersist(node);
    return this;
  }

  /**
   * Has the next action write the RDD to the checkpoint directory, and then forgets its lineage. With a name, a rerun
   * of the unchanged program on unchanged inputs reads it back. If the lineage reads the outside world, that also
   * needs an equal `version`.
   * @example const sessions = events.groupByKey().checkpoint("sessions", { version: "2026-03-01" });
   */
  checkpoint(name?: string, options: { readonly version?: string | number } = {}): this {
    const { driver, node } = internalsOf(this);
    const { dir } = driver.checkpoints;
    const { version } = optionsOf("checkpoint", options, ["version"]);
    if (name !== undefined) text("checkpoint's name", name);
    if (version !== undefined && typeof version !== "number") text("checkpoint's version", version);
    if (!dir)
      throw new HibanaError("BAD_ARGUMENT", "There is no checkpoint directory. Call sc.setCheckpointDir(dir) first.");
    driver.decisions.checkpointRequests.propose(node, { dir, name, version: version?.toString() });
    return this;
  }

  /**
   * `"initialized"`, then `"marked"`, `"in-progress"` and `"checkpointed"`.
   * @example rows.checkpoint().checkpointState; // "marked"
   */
  get checkpointState(): CheckpointState {
    const { driver, node } = internalsOf(this);
    return driver.checkpoints.stateOf(node);
  }

  /**
   * Whether the checkpoint has been committed.
   * @example await rows.checkpoint().count(); rows.isCheckpointed; // true
   */
  get isCheckpointed(): boolean {
    return this.checkpointState === "checkpointed";
  }

  /**
   * The committed checkpoint's folder, which `checkpointFile` opens.
   * @example sc.checkpointFile(rows.checkpointPath!);
   */
  get checkpointPath(): string | undefined {
    const { driver, node } = internalsOf(this);
    return driver.checkpoints.committedPathOf(node);
  }
}

export function rddOf<T>(driver: Driver, node: LogicalNode): Rdd<T> {
  const rdd = new Rdd<T>();
  rddInternals.set(rdd, { driver, node });
  return rdd;
}

/** Another RDD of the same context. */
function derive<T>(rdd: object, node: LogicalNode): Rdd<T> {
  return rddOf(internalsOf(rdd).driver, node);
}

function partitionFunction<U>(
  rdd: object,
  type: "mapPartitions" | "mapPartitionsWithIndex" | "streamPartitions",
  f: unknown,
  options: PartitionFunctionOptions = {},
): Rdd<U> {
  const [call, node] = callOn(rdd, type);
  const known = optionsOf(type, options, ["preservesPartitioning", "speculate", "maxTasks"]);
  const { preservesPartitioning = false, speculate } = known;
  const maxTasks = call.maxTasks(known.maxTasks);
  if (speculate !== undefined) flag(`${type}'s speculate`, speculate);
  const partitioning = flag("preservesPartitioning", preservesPartitioning)
    ? call.driver.decisions.declaredPartitioning(node)
    : undefined;
  return derive(
    rdd,
    narrow.kernel(call.outer, [node], { type, fn: call.shipFunction(f), speculate, maxTasks }, partitioning),
  );
}

function joined<U>(rdd: object, operator: string, type: JoinType, other: unknown, partitions: unknown): Rdd<U> {
  const [call, node] = callOn(rdd, operator);
  return derive(rdd, keyed.join(call.outer, node, call.nodeOf(other), type, call.optionalPartitioning(partitions)));
}

function combined<U>(
  rdd: object,
  operator: string,
  partitions: unknown,
  describe: (call: MethodCall) => keyed.Aggregation,
): Rdd<U> {
  const [call, node] = callOn(rdd, operator);
  return derive(rdd, keyed.combineByKey(call.outer, node, describe(call), call.optionalPartitioning(partitions)));
}

function sortArguments(operator: string, ascending: unknown, partitions: unknown): [boolean, number | undefined] {
  return [
    flag(`${operator}'s ascending`, ascending),
    partitions === undefined ? undefined : partitionCount(operator, partitions),
  ];
}

function take<T>(rdd: object, action: string, n: number): Promise<T[]> {
  const [call, node] = callOn(rdd, action);
  return call.run((job) => records.take(job, node, n));
}

function takeRanked<T>(rdd: object, action: string, n: number, reversed: boolean, keyFn: unknown): Promise<T[]> {
  const [call, node] = callOn(rdd, action);
  wholeNumber(`${action}'s count`, n, 0);
  if (keyFn !== undefined) keyFunction(action, keyFn);
  const shipped = keyFn === undefined ? undefined : call.shipSyncFunction(keyFn);
  return call.run((job) => records.takeRanked(job, node, n, reversed, shipped));
}

function theOnly<T>(action: string, found: readonly T[]): T {
  if (found.length > 0) return found[0];
  throw new HibanaError("BAD_VALUE", `${action} needs a record, but the RDD is empty. Check with isEmpty() first.`);
}

/** `zero` is a list of one value, or of none for the actions that have no zero. */
async function aggregate<U>(rdd: object, action: string, zero: [U] | [], seq: unknown, comb: Merge<U>): Promise<U> {
  const [call, node] = callOn(rdd, action);
  const fold = { zero: zero.length > 0 ? call.ship(zero[0]) : undefined, merge: call.shipSyncFunction(seq) };
  const combine = comb === seq ? fold.merge : call.shipSyncFunction(comb);
  const start = cloneValue<U[]>(zero, call.driver.shipping.classes);
  return call.run(async (job) => {
    const totals = action.startsWith("tree")
      ? await aggregates.foldAsTree<U>(job, node, fold, combine)
      : await aggregates.foldPartitions<U>(job, node, fold);
    const all = [...start, ...totals];
    const merge = (): U => all.slice(1).reduce((a, b) => settled(action, comb(a, b)), theOnly(action, all));
    return hasFineDates() ? aggregates.mergeExactly(job, all, combine, merge) : merge();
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

function saveAs(rdd: object, action: string, format: SaveFormat, dir: string, options: object = {}): Promise<void> {
  const [call, node] = callOn(rdd, action);
  const request = { format, dir: text(`${action}'s folder`, dir), options: options as AnySaveOptions };
  return call.run((job) => job.protect(save(job, node, request, call.driver)));
}
