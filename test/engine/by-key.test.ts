import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { shareContext } from "../support/contexts.ts";
import { add, collectInOrder } from "./support/records.ts";

let sc: Context;
let pairs: Rdd<[string, number]>;
let others: Rdd<[string, string]>;
shareContext((context) => {
  sc = context;
  pairs = sc.parallelize([..."abacba"], 2).zipWithIndex();
  others = sc.parallelize([..."ad"], 1).map((key) => [key, key.toUpperCase()]);
});

const asText = async (rdd: Rdd<unknown>) => JSON.stringify(await collectInOrder(rdd));
const asObject = async <V>(rdd: Rdd<[string, V]>) => Object.fromEntries(await rdd.collect());

test("combining operators merge in the order of the input", async () => {
  const [reduced, folded, combined, grouped] = await Promise.all([
    asObject(pairs.mapValues(String).reduceByKey((a, b) => a + b)),
    asObject(pairs.foldByKey(100, add, 2)),
    asObject(
      pairs.combineByKey(
        String,
        (text, n) => `${text}+${n}`,
        (a, b) => `${a}|${b}`,
      ),
    ),
    asObject(pairs.flatMapValues((n) => (n === 2 ? [] : [n])).groupByKey()),
  ]);
  expect(reduced).toEqual({ a: "025", b: "14", c: "3" });
  expect(folded).toEqual({ a: 207, b: 205, c: 103 });
  expect(combined).toEqual({ a: "0+2|5", b: "1|4", c: "3" });
  expect(grouped).toEqual({ a: [0, 5], b: [1, 4], c: [3] });
});

test("each key and partition gets its own zero, on every run", async () => {
  const zero: number[] = [];
  const push = (list: number[], n: number) => (list.push(n) ? list : list);
  const pushAll = (a: number[], b: number[]) => (a.push(...b) ? a : a);
  const lists = pairs.aggregateByKey(zero, push, pushAll);
  for (let run = 0; run < 2; run++) {
    expect(await asObject(lists)).toEqual({ a: [0, 2, 5], b: [1, 4], c: [3] });
    expect(await pairs.values().aggregate(zero, push, pushAll)).toEqual([0, 1, 2, 3, 4, 5]);
  }
  expect(zero).toEqual([]);
});

test("joins give undefined for a missing side", async () => {
  const sums = pairs.reduceByKey(add);
  const [inner, left, right, anti, grouped] = await Promise.all(
    [
      sums.join(others),
      sums.leftOuterJoin(others),
      sums.rightOuterJoin(others),
      sums.subtractByKey(others),
      sums.groupWith(others, sums),
    ].map(asText),
  );
  expect(inner).toBe('[["a",[7,"A"]]]');
  expect(left).toBe('[["a",[7,"A"]],["b",[5,null]],["c",[3,null]]]');
  expect(right).toBe('[["a",[7,"A"]],["d",[null,"D"]]]');
  expect(anti).toBe('[["b",5],["c",3]]');
  expect(grouped).toBe('[["a",[[7],["A"],[7]]],["b",[[5],[],[5]]],["c",[[3],[],[3]]],["d",[[],["D"],[]]]]');
  const full = { a: [7, "A"], b: [5, undefined], c: [3, undefined], d: [undefined, "D"] };
  expect(await asObject(sums.fullOuterJoin(others))).toStrictEqual(full);
});

test("sorts are stable in both directions", async () => {
  expect(await pairs.sortByKey(true, 2).values().collect()).toEqual([0, 2, 5, 1, 4, 3]);
  expect(
    await pairs
      .sortBy(([key]) => key, false)
      .values()
      .collect(),
  ).toEqual([3, 1, 4, 0, 2, 5]);
  const vowelsFirst = { numPartitions: 2, getPartition: (key: string) => Number(key !== "a") };
  const sorted = pairs.repartitionAndSortWithinPartitions(vowelsFirst);
  expect((await sorted.values().glom().collect()).map(String)).toEqual(["0,2,5", "1,4,3"]);
});

test("sampleByKey needs a fraction for every key", async () => {
  expect(await pairs.sampleByKey(false, { a: 0, b: 1, c: 0 }).values().collect()).toEqual([1, 4]);
  await expect(pairs.sampleByKey(true, new Map([["a", 1]])).count()).rejects.toThrow(/no fraction for the key '[bc]'/);
});

test("a record that is handed out twice can be changed once for each", async () => {
  const bump = (counter: { n: number }) => ++counter.n;
  const counter = sc.parallelize([{ n: 0 }], 1);
  const [one, many] = [counter.keyBy(() => 0), sc.range(0, 3000, 1, 1).map(() => [0, { n: 0 }])];
  const bumped = sc.union([
    counter.sample(true, 3000, 1).map(bump),
    counter.cartesian(many).map(([left]) => bump(left)),
    many.cartesian(counter).map(([, right]) => bump(right)),
    one.join(many, 1).flatMap(([, both]) => both.map(bump)),
    many.join(one, 1).flatMap(([, both]) => both.map(bump)),
  ]);
  expect(await bumped.max()).toBe(1);
  expect((await counter.takeSample(true, 3)).map(bump)).toEqual([1, 1, 1]);
});
