import type { Context } from "hibana";
import { expect, test } from "vitest";
import { shareContext } from "../support/contexts.ts";
import { collectInOrder, upTo } from "./support/records.ts";

let sc: Context;
shareContext((context) => (sc = context));

test("a function gets the record alone, and flatMap takes any iterable", async () => {
  const rdd = sc
    .parallelize(["10", "10", "3"], 1)
    .map(parseInt)
    .filter((...args) => args.length === 1)
    .flatMap((n) => new Set([n, 10]))
    .flatMap(function* (n) {
      yield n + 1;
    })
    .keyBy((n) => n % 2);
  expect(await rdd.keys().zip(rdd.values()).map(String).collect()).toEqual(["1,11", "1,11", "0,4", "1,11"]);
});

test("sample is repeatable by its seed, and near its fraction", async () => {
  const numbers = sc.range(0, 4000, 1, 2);
  const [first, again, repeated, none, all] = await Promise.all([
    numbers.sample(false, 0.25, 1).collect(),
    numbers.sample(false, 0.25, 1).collect(),
    numbers.sample(true, 2, 1).count(),
    numbers.sample(false, 0).count(),
    numbers.sample(false, 1).count(),
  ]);
  expect(again).toEqual(first);
  expect(first.length / 1000).toBeCloseTo(1, 0.5);
  expect(repeated / 8000).toBeCloseTo(1, 1);
  expect([none, all]).toEqual([0, 4000]);
});

test("randomSplit is disjoint and complete, even over a random order read by two actions at once", async () => {
  const shuffled = sc.range(0, 200, 1, 2).mapPartitions((xs) => xs.sort(() => Math.random() - 0.5));
  const [train, held] = await Promise.all(shuffled.randomSplit([3, 1], 1).map((split) => split.collect()));
  expect([...train, ...held].sort((a, b) => a - b)).toEqual(upTo(200));
  expect(train.length).toBeGreaterThan(held.length);
});

test("zipWithIndex and zipWithUniqueId number records past empty partitions", async () => {
  const letters = sc.parallelize([..."abcdef"], 3).filter((letter) => !"cd".includes(letter));
  expect(await letters.zipWithIndex().values().collect()).toEqual([0, 1, 2, 3]);
  expect(await letters.zipWithUniqueId().values().collect()).toEqual([0, 3, 2, 5]);
});

test("partition functions see every partition, empty ones too", async () => {
  const numbers = sc.range(0, 2, 1, 3);
  const all = sc.union<unknown>([
    numbers.mapPartitions((xs, { partition, attempt }) => [`${partition}.${attempt}:${xs}`]),
    numbers.mapPartitionsWithIndex((index, xs) => [index * 10 + xs.length]),
    numbers.streamPartitions(async function* (xs) {
      let count = 0;
      for await (const _ of xs) count++;
      yield count;
    }),
  ]);
  expect(await all.collect()).toEqual(["0.0:", "1.0:0", "2.0:1", 0, 11, 21, 0, 1, 1]);
});

test("coalesce merges neighbours, and repartition deals evenly", async () => {
  expect(await sc.range(0, 6, 1, 6).coalesce(2).glom().collect()).toEqual([upTo(3), [3, 4, 5]]);
  const dealt = await sc.range(0, 9, 1, 1).coalesce(3, true).glom().collect();
  expect(dealt.map(({ length }) => length)).toEqual([3, 3, 3]);
});

test("set operations go by value", async () => {
  const [left, right] = [sc.parallelize([[1], [1], [2], [2], [3]], 2), sc.parallelize([[2], [2], [4]], 1)];
  const results = [left.distinct(), left.intersection(right), left.subtract(right)].map(collectInOrder);
  expect((await Promise.all(results)).map(String)).toEqual(["1,2,3", "2", "1,1,3"]);
});

test("zips need equal shapes", async () => {
  const numbers = sc.range(0, 4, 1, 2);
  expect(await numbers.zipPartitions(sc.range(0, 2, 1, 2), (a, b) => [`${a}|${b}`]).collect()).toEqual([
    "0,1|0",
    "2,3|1",
  ]);
  await expect(numbers.zip(sc.range(0, 4, 1, 1)).count()).rejects.toThrow(/same number of partitions/);
  await expect(numbers.zip(sc.range(0, 6, 1, 2)).count()).rejects.toThrow(/same number of elements/);
});

test("pipe uses no shell, and a failing command shows its stderr", async () => {
  const words = sc.parallelize(["é", "b", "a"], 1);
  expect(await words.pipe("head", ["-n", "2"]).collect()).toEqual(["é", "b"]);
  expect(await words.pipe("echo", ["$HOME; ls"]).collect()).toEqual(["$HOME; ls"]);
  await expect(words.pipe("sh", ["-c", "echo no luck >&2; exit 3"]).count()).rejects.toThrow(/status 3: no luck/);
  await expect(words.pipe("tr a b").count()).rejects.toThrow(/arguments in an array/);
});
