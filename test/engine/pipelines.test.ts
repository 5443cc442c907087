import fc from "fast-check";
import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { onLambda, shareContext } from "../support/contexts.ts";
import { add, inOrder } from "./support/records.ts";

let sc: Context;
shareContext((context) => (sc = context));

type Pair = [number, number];
type Pairs = Rdd<Pair>;

/** An operator twice: on an RDD and on a plain array. `other` is an earlier result of the same pipeline. */
interface Operator {
  onRdd(rdd: Pairs, other: Pairs, partitions: number | undefined): Pairs;
  onArray(pairs: Pair[], other: Pair[]): Pair[];
}

const valuesOf = (pairs: Pair[], key: number) => pairs.filter(([own]) => own === key).map(([, value]) => value);
const keysOf = (pairs: Pair[]) => [...new Set(pairs.map(([key]) => key))];
const has = (pairs: Pair[], pair: Pair) => valuesOf(pairs, pair[0]).includes(pair[1]);
const once = (pairs: Pair[]) => [...new Map(pairs.map((pair) => [String(pair), pair])).values()];
const sums = (pairs: Pair[]) => keysOf(pairs).map((key): Pair => [key, valuesOf(pairs, key).reduce(add)]);
const mix = ([a = 11, b = 13]: (number | undefined)[]) => (a * 3 + b) % 17;
const rekey = ([key, value]: Pair): Pair => [(key + value) % 6, key];
const same = (pairs: Pair[]) => pairs;

/** Against the other side's sums, so that a chain of joins stays small. */
function joining(method: "join" | "leftOuterJoin" | "rightOuterJoin" | "fullOuterJoin"): Operator {
  const orMissing = (values: number[], kept: boolean) => (values.length === 0 && kept ? [undefined] : values);
  return {
    onRdd: (rdd, other, p) => (rdd[method] as Pairs["fullOuterJoin"])(other.reduceByKey(add), p).mapValues(mix),
    onArray: (pairs, other) =>
      keysOf([...pairs, ...other]).flatMap((key) =>
        orMissing(valuesOf(pairs, key), /right|full/.test(method)).flatMap((left) =>
          orMissing(valuesOf(sums(other), key), /left|full/.test(method)).map(
            (right): Pair => [key, mix([left, right])],
          ),
        ),
      ),
  };
}

const OPERATORS: Record<string, Operator> = {
  map: { onRdd: (rdd) => rdd.map(rekey), onArray: (pairs) => pairs.map(rekey) },
  asyncMap: { onRdd: (rdd) => rdd.map(async (pair) => rekey(pair)), onArray: (pairs) => pairs.map(rekey) },
  mapPartitions: { onRdd: (rdd) => rdd.mapPartitions((xs) => xs.map(rekey)), onArray: (pairs) => pairs.map(rekey) },
  filter: { onRdd: (rdd) => rdd.filter(([, n]) => n % 3), onArray: (pairs) => pairs.filter(([, n]) => n % 3) },
  flatMap: { onRdd: (rdd) => rdd.flatMap((p) => [p, rekey(p)]), onArray: (pairs) => [...pairs, ...pairs.map(rekey)] },
  union: { onRdd: (rdd, other) => rdd.union(other), onArray: (pairs, other) => [...pairs, ...other] },
  distinct: { onRdd: (rdd, _, p) => rdd.distinct(p), onArray: once },
  intersection: {
    onRdd: (rdd, other, p) => rdd.intersection(other, p),
    onArray: (pairs, other) => once(pairs.filter((pair) => has(other, pair))),
  },
  subtract: {
    onRdd: (rdd, other, p) => rdd.subtract(other, p),
    onArray: (pairs, other) => pairs.filter((pair) => !has(other, pair)),
  },
  subtractByKey: {
    onRdd: (rdd, other, p) => rdd.subtractByKey(other, p),
    onArray: (pairs, other) => pairs.filter(([key]) => !keysOf(other).includes(key)),
  },
  reduceByKey: { onRdd: (rdd, _, p) => rdd.reduceByKey(add, p), onArray: sums },
  groupByKey: { onRdd: (rdd, _, p) => rdd.groupByKey(p).flatMapValues((values) => values), onArray: same },
  cogroup: {
    onRdd: (rdd, other, p) => rdd.cogroup(other, p).mapValues((both) => both.flat().reduce(add)),
    onArray: (pairs, other) => sums([...pairs, ...other]),
  },
  join: joining("join"),
  leftOuterJoin: joining("leftOuterJoin"),
  rightOuterJoin: joining("rightOuterJoin"),
  fullOuterJoin: joining("fullOuterJoin"),
  partitionBy: { onRdd: (rdd, _, p = 2) => rdd.partitionBy(p), onArray: same },
  custom: {
    onRdd: (rdd, _, p = 2) => rdd.partitionBy({ numPartitions: p, getPartition: (key) => key % p }),
    onArray: same,
  },
  sortByKey: { onRdd: (rdd, _, p) => rdd.sortByKey(p !== 2, p), onArray: same },
  coalesce: { onRdd: (rdd, _, p = 1) => rdd.coalesce(p, p === 3), onArray: same },
  randomSplit: { onRdd: (rdd) => sc.union(rdd.randomSplit([1, 2], 1)), onArray: same },
  rank: {
    onRdd: (rdd, _, p) =>
      rdd
        .sortBy((pair) => pair, true, p)
        .zipWithIndex()
        .map(([[key], index]) => [key, index]),
    onArray: (pairs) => pairs.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]).map(([key], index) => [key, index]),
  },
  cache: { onRdd: (rdd) => rdd.cache(), onArray: same },
};

const steps = fc.record({
  name: fc.constantFrom(...Object.keys(OPERATORS)),
  other: fc.nat(),
  partitions: fc.constantFrom(undefined, undefined, undefined, 1, 2, 3),
  /** An action in between fixes some choices before later operators are defined. */
  runs: fc.constantFrom(false, false, false, true),
});
const inputs = fc.record({
  pairs: fc.array(fc.tuple(fc.nat(5), fc.nat(9)), { maxLength: 20, size: "max" }),
  slices: fc.integer({ min: 1, max: 3 }),
});

test("random pipelines agree with plain arrays", async () => {
  const pipelines = fc.array(steps, { minLength: 2, maxLength: 7 });
  const property = fc.asyncProperty(fc.tuple(inputs, inputs), pipelines, async (sources, pipeline) => {
    const results = sources.map(({ pairs, slices }) => ({ rdd: sc.parallelize(pairs, slices), model: pairs }));
    let last = results[1];
    for (const { name, other, partitions, runs } of pipeline) {
      const [{ onRdd, onArray }, { rdd, model }] = [OPERATORS[name], results[other % results.length]];
      last = { rdd: onRdd(last.rdd, rdd, partitions), model: onArray(last.model, model) };
      results.push(last);
      if (runs) expect(await last.rdd.count()).toBe(last.model.length);
    }
    expect(inOrder(await last.rdd.collect())).toEqual(inOrder(last.model));
    expect(inOrder(await last.rdd.lookup(1))).toEqual(inOrder(valuesOf(last.model, 1)));
  });
  await fc.assert(property, { seed: 20_260_101, numRuns: onLambda ? 5 : 60 });
});
