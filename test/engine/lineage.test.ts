import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, shareContext } from "../support/contexts.ts";
import { add, pairsOf } from "./support/records.ts";

let sc: Context;
shareContext((context) => (sc = context), { autoCheckpoint: false });

function repeat<T>(times: number, start: Rdd<T>, step: (rdd: Rdd<T>) => Rdd<T>) {
  let rdd = start;
  for (let done = 0; done < times; done++) rdd = step(rdd);
  return rdd;
}

test("defining and describing an RDD runs nothing", async () => {
  const jobsBefore = sc.jobs.length;
  const sums = pairsOf(sc).reduceByKey(add, 3).setName("sums");
  const last = sums.sortByKey().zipWithIndex().cache();
  expect(await last.toDebugString()).toMatch(/zipWithIndex.*sortByKey.*sums.*range/s);
  expect(await last.explain()).toContain("sortByKey");
  expect(await sums.partitions()).toEqual([{ index: 0 }, { index: 1 }, { index: 2 }]);
  expect([sums.name, sc.jobs.length]).toEqual(["sums", jobsBefore]);
});

test("dependencies are the RDDs that the program made, whatever an operator does inside", async () => {
  const [a, b] = [pairsOf(sc), pairsOf(sc)];
  const parentsOf = async (rdd: Rdd<unknown>) =>
    (await rdd.dependencies()).map(({ kind, rdd: { id } }) => `${kind} ${{ [a.id]: "a", [b.id]: "b" }[id]}`).join();
  for (const rdd of [a.distinct(), a.sortBy(String), a.groupBy(String), a.reduceByKey(add), a.repartition(2)]) {
    expect(await parentsOf(rdd)).toBe("shuffle a");
  }
  for (const rdd of [a.zipWithIndex(), a.coalesce(1), a.randomSplit([1])[0]])
    expect(await parentsOf(rdd)).toBe("narrow a");
  for (const rdd of [a.join(b), a.intersection(b), a.subtract(b)])
    expect(await parentsOf(rdd)).toBe("shuffle a,shuffle b");
  for (const rdd of [a.union(b), a.zip(b), a.cartesian(b)]) expect(await parentsOf(rdd)).toBe("narrow a,narrow b");
});

test("a second action reuses a shuffle", async () => {
  const sums = pairsOf(sc).reduceByKey(add);
  expect([await sums.count(), lastJob(sc).shufflesRun]).toEqual([7, 1]);
  expect([await sums.count(), lastJob(sc).shufflesRun]).toEqual([7, 0]);
});

test.each<[string, number, (rdd: Rdd<number>) => Rdd<number>]>([
  ["flatMaps", 3000, (rdd) => rdd.flatMap((n) => [n + 1])],
  ["async maps", 3000, (rdd) => rdd.map(async (n) => n + 1)],
  ["mapPartitions", 2000, (rdd) => rdd.mapPartitions((xs) => xs.map((n) => n + 1))],
  [
    "diamonds",
    1000,
    (rdd) =>
      rdd.zipPartitions(
        rdd.map((n) => -n),
        ([n]) => [n + 1],
      ),
  ],
])("a lineage of %s may be thousands of steps long", async (_, times, step) => {
  const rdd = repeat(times, sc.range(0, 1, 1, 1), step);
  expect(await rdd.collect()).toEqual([times]);
  expect(await rdd.toDebugString()).not.toBe("");
});

test("thousands of unions and partitions may meet in one task", async () => {
  const one = () => sc.range(1, 2, 1, 1);
  expect(
    await repeat(1000, one(), (rdd) => rdd.union(one()))
      .coalesce(2)
      .sum(),
  ).toBe(1001);
  expect(
    await sc
      .union(Array.from({ length: 5000 }, one))
      .coalesce(2)
      .sum(),
  ).toBe(5000);
  expect(await sc.range(0, 10_000, 1, 10_000).coalesce(1).count()).toBe(10_000);
});

test("one key may gather a huge partition", async () => {
  const push = (list: number[], n: number) => (list.push(n) ? list : list);
  const lists = sc
    .range(0, 500_000, 1, 1)
    .keyBy(() => 0)
    .aggregateByKey([] as number[], push, (a, b) => a.concat(b));
  expect(await lists.mapValues(({ length }) => length).collect()).toEqual([[0, 500_000]]);
});
