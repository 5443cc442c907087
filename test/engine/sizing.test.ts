import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, shareContext } from "../support/contexts.ts";
import { add, kindsOf, upTo } from "./support/records.ts";

let sc: Context;
shareContext((context) => (sc = context));

/** Pairs with the keys 0 to 9. */
const large = (count = 100_000) => sc.range(0, count, 1, 3).map((n) => [n % 10, n]);
/** 100,000 pairs, 4 MB, from ten numbers in one partition. */
const grown = () =>
  sc.range(0, 10, 1, 1).flatMap((key) => upTo(10_000).map((n): [number, string] => [key, `${key}:${n}`.padEnd(40)]));
/** The keys 5 to 14. */
const small = () => sc.range(5, 15, 1, 1).map((key) => [key, -key]);

async function expectNoLargeShuffle(rdd: Rdd<unknown>, count: number) {
  expect(await rdd.count()).toBe(count);
  expect(lastJob(sc).shuffleBytesWritten).toBeLessThan(10_000);
}

test("a count left to the engine follows the data that reaches the shuffle", async () => {
  const shrunk = grown().filter(([, text]) => text.startsWith("0:1 "));
  const shuffled = [grown().groupByKey(), grown().sortByKey(), shrunk.groupByKey(), shrunk.sortByKey()];
  const counts = await Promise.all(shuffled.map((rdd) => rdd.getNumPartitions()));
  expect(counts.map((count) => count > 1)).toEqual([true, true, false, false]);
});

test.each([
  ["join", () => large().join(small()), 50_000],
  ["join from the small side", () => small().join(large()), 50_000],
  ["leftOuterJoin", () => large().leftOuterJoin(small()), 100_000],
  ["rightOuterJoin", () => small().rightOuterJoin(large()), 100_000],
  ["subtractByKey", () => large().subtractByKey(small()), 50_000],
  ["a side that is large only after a flatMap", () => grown().join(small()), 50_000],
  [
    "a small side that came from a flatMap",
    () => large(300_000).join(small().flatMap((pair) => [pair, pair])),
    300_000,
  ],
  ["a small side that came from reduceByKey", () => large().join(small().reduceByKey(add)), 50_000],
  ["a small side that came from sortByKey", () => large().join(small().sortByKey()), 50_000],
  ["a small side that a filter left of a large one", () => large().join(large().filter(([, n]) => n < 5)), 50_000],
  ["a small side in many partitions", () => large().join(sc.range(5, 15, 1, 70).map((key) => [key, key])), 50_000],
  ["a chain of joins", () => large().join(small()).leftOuterJoin(small()).join(small().reduceByKey(add)), 50_000],
  [
    "a join and then a reduce",
    () =>
      large()
        .join(small())
        .mapValues(() => 1)
        .reduceByKey(add),
    5,
  ],
])("a small side is broadcast: %s", async (_, join: () => Rdd<unknown>, count) => {
  const joined = join();
  const kinds = await kindsOf(joined);
  await expectNoLargeShuffle(joined, count);
  expect(await kindsOf(joined)).toEqual(kinds);
});

test("the side whose unmatched records are kept is never broadcast", async () => {
  const joins = [small().leftOuterJoin(large()), large().fullOuterJoin(small()), small().subtractByKey(large())];
  expect(await Promise.all(joins.map((joined) => joined.count()))).toEqual([50_005, 100_005, 5]);
});

test("a partitioner that was asked for, or asked about, holds", async () => {
  const [asked, askedAbout] = [large().join(small(), 5), large().join(small()).join(small())];
  for (const joined of [asked, askedAbout]) {
    const partitioner = await joined.partitioner();
    const places = joined.mapPartitionsWithIndex((index, xs) => xs.map(([key]) => [key, index])).distinct();
    const expected = [5, 6, 7, 8, 9].map((key) => [key, partitioner?.getPartition(key)]);
    expect((await places.collect()).sort()).toEqual(expected);
    expect(await joined.partitioner()).toEqual(partitioner);
  }
});

test("a large RDD is not squeezed into the count that the engine chose for a small one", async () => {
  const sums = small().reduceByKey(add);
  expect(await sums.getNumPartitions()).toBe(1);
  for (const joined of [grown().fullOuterJoin(sums), sums.cogroup(grown())] as Rdd<[number, unknown]>[]) {
    expect(await joined.getNumPartitions()).toBeGreaterThan(1);
    expect(await joined.keys().distinct().count()).toBe(15);
    expect(await joined.lookup(14)).toHaveLength(1);
  }
});

test("growth before a repartition, and an aggregation into a given count, do not hide a small side", async () => {
  const sums = () =>
    large()
      .reduceByKey(add, 2)
      .map((pair) => pair);
  for (const [joined, count] of [
    [grown().repartition(2).join(small()), 50_000],
    [large().join(sums()), 100_000],
  ] as [Rdd<unknown>, number][]) {
    expect(await joined.count()).toBe(count);
    expect(await joined.partitioner()).toBeUndefined();
  }
});

test.each([true, false])("a large RDD is not squeezed into a small one's ranges (ascending: %s)", async (ascending) => {
  const sorted = sc
    .range(0, 15, 1, 1)
    .map((key) => [key, key])
    .sortByKey(ascending);
  const joins = [sorted.fullOuterJoin(grown()), grown().cogroup(sorted), sorted.leftOuterJoin(grown())];
  expect(await Promise.all(joins.map((joined) => joined.count()))).toEqual([100_005, 15, 100_005]);
  for (const joined of joins as Rdd<[number, unknown]>[]) {
    const keys = await joined.mapPartitions((pairs) => [[...new Set(pairs.map(([key]) => key))]]).collect();
    expect(keys.filter((some) => some.length > 0).length).toBeGreaterThan(1);
    const partitioner = await joined.partitioner();
    expect(partitioner).toMatchObject({ ascending });
    expect(keys.map((some) => some.map((key) => partitioner?.getPartition(key)))).toEqual(
      keys.map((some, index) => some.map(() => index)),
    );
  }
  expect(await sorted.getNumPartitions()).toBe(1);
  expect(await joins[0].cogroup(joins[1]).count()).toBe(15);
});

test("a sorted RDD that has room for the other side keeps its ranges and is not shuffled again", async () => {
  const sorted = grown().sortByKey();
  await sorted.count();
  const joined = sorted.fullOuterJoin(small());
  await expectNoLargeShuffle(joined, 100_005);
  await expectNoLargeShuffle(joined.cogroup(sorted.cogroup(small())), 15);
  expect(await joined.partitioner()).toEqual(await sorted.partitioner());
  expect(await kindsOf(joined)).toEqual(["narrow", "shuffle"]);
});

test("sampling the side that meets a sorted RDD repeats none of its calls", async () => {
  const called = small().mapValues(async (value) => value);
  expect(await small().sortByKey().cogroup(called).count()).toBe(10);
  const operators = lastJob(sc).stages.flatMap((stage) => stage.operators);
  expect(operators.filter(({ operator, skipped }) => operator === "mapValues" && !skipped)).toHaveLength(1);
});

test("a range with a fractional step stops before its end", async () => {
  expect(await sc.range(1, 1.3, 0.1).collect()).toEqual([1, 1.1, 1.2]);
  expect(await sc.range(-1, -1.3, -0.1).collect()).toEqual([-1, -1.1, -1.2]);
});
