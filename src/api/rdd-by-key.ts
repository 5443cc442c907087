import { encodeValue } from "../codec/value.ts";
import * as keyed from "../operators/keyed.ts";
import * as narrow from "../operators/narrow.ts";
import { badArgument, flag, keyFunction, numberIn, partitionCount, seedOf } from "./arguments.ts";
import { type Call, callOn, derive } from "./call.ts";
import type { Rdd } from "./rdd.ts";
import { RddCombinations } from "./rdd-combinations.ts";
import type { Awaitable, CallOptions, Pair, Partitions, Records, Value } from "./types.ts";

/** The transformations that go by key. Keys compare by value. */
export class RddByKey<out T> extends RddCombinations<T> {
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
   * Groups the records by what `f` gives for them.
   * @example words.groupBy((word) => word.length);
   */
  groupBy<K extends Value>(f: (record: T) => Awaitable<K>, partitions?: Partitions<K>): Rdd<[K, T[]]> {
    const [call, node] = callOn(this, "groupBy");
    const pairs = call.step("keyBy", node, f, undefined, true);
    const partitioning = call.optionalPartitioning(partitions) ?? keyed.hashedLike(node);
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
    const encoded = encodeValue(entries, call.engine.shipping.classes);
    const sampling = { type: "sampleByKey", fractions: encoded, repeats, seed: seedOf("sampleByKey", seed) } as const;
    return derive(this, narrow.kernel(call.outer, [node], sampling, node.partitioning));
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
}

function combined<R>(
  rdd: object,
  operator: string,
  partitions: unknown,
  describe: (call: Call) => keyed.Aggregation,
): R {
  const [call, node] = callOn(rdd, operator);
  return derive(rdd, keyed.combineByKey(call.outer, node, describe(call), call.optionalPartitioning(partitions)));
}

function sortArguments(operator: string, ascending: unknown, partitions: unknown): [boolean, number | undefined] {
  return [
    flag(`${operator}'s ascending`, ascending),
    partitions === undefined ? undefined : partitionCount(operator, partitions),
  ];
}
