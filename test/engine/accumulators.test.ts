import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

type Pairs = Rdd<[number, number]>;

const failOnce = (pairs: Pairs) =>
  pairs.mapPartitions((xs, { attempt }) => {
    if (attempt === 0) throw new Error("once");
    return xs;
  });

test.each<[string, (pairs: Pairs) => Promise<unknown>]>([
  ["a retry", (pairs) => failOnce(pairs).count()],
  ["a take and two counts", async (pairs) => [await pairs.take(1), await pairs.count(), await pairs.count()]],
  ["actions at the same time", (pairs) => Promise.all([pairs.count(), pairs.first(), pairs.collect()])],
  ["a self-join", (pairs) => pairs.join(pairs).count()],
  ["a union with itself", (pairs) => pairs.union(pairs).coalesce(1).count()],
  ["a cartesian product", (pairs) => pairs.cartesian(pairs.filter(([key]) => key < 0)).count()],
  ["a sort's sample", (pairs) => pairs.sortByKey().count()],
  ["recomputation", async (pairs) => [await pairs.cache().count(), await (await pairs.unpersist()).count()]],
])("a transformation's updates count once under %s", async (_, run) => {
  const seen = sc.accumulator(0);
  await run(
    sc.range(0, 100, 1, 2).map((n) => {
      seen.add(1);
      return [n, n];
    }),
  );
  expect(seen.value).toBe(100);
});

test("a shorter take does not take back what a longer one added", async () => {
  const [seen, debt] = [sc.accumulator(0), sc.accumulator(0)];
  const numbers = sc.range(0, 100_000, 1, 1).map((n) => {
    seen.add(1);
    debt.add(-1);
    return n;
  });
  await numbers.filter((n) => n === 5000).first();
  const furthest = seen.value;
  expect(furthest).toBeGreaterThan(5000);
  await numbers.take(10);
  expect([seen.value, debt.value]).toEqual([furthest, -furthest]);
  await numbers.count();
  expect([seen.value, debt.value]).toEqual([100_000, -100_000]);
});

test("a straggler's copy counts once", async () => {
  const seen = sc.accumulator(0);
  const slow = sc.range(0, 8, 1, 4).mapPartitions(
    async (xs, { partition, attempt, signal }) => {
      seen.add(xs.length);
      if (partition === 3 && attempt === 0) await new Promise((aborted) => signal.addEventListener("abort", aborted));
      return xs;
    },
    { speculate: true },
  );
  expect([await slow.count(), seen.value]).toEqual([8, 8]);
  expect(lastJob(sc).speculativeAttempts).toBeGreaterThan(0);
});

test("each foreach is new work, and two operators count apart", async () => {
  const seen = sc.accumulator(0);
  const note = (n: number) => {
    seen.add(1);
    return n;
  };
  const numbers = sc
    .range(0, 10, 1, 2)
    .map(note)
    .map(async (n) => note(await n));
  await numbers.foreach(note);
  await numbers.foreachPartition((xs) => seen.add(xs.length));
  await numbers.foreach(note);
  expect(seen.value).toBe(50);
});

test("a merge may change its first argument, and leaves the zero alone", async () => {
  const zero = new Set<number>();
  const remainders = sc.accumulator(zero, (a, b) => [...b].reduce((set, each) => set.add(each), a));
  await sc.range(0, 10, 1, 2).foreach((n) => remainders.add(new Set([n % 3])));
  expect([remainders.value, zero]).toEqual([new Set([0, 1, 2]), new Set()]);
});

test("items that are added to a list stay apart", async () => {
  const names = sc.accumulator<unknown>([], (list, more) => (list as unknown[]).concat(more));
  await sc.parallelize(["ab", "cd"], 1).foreach((name) => names.add(name));
  expect(names.value).toEqual(["ab", "cd"]);
});

test("a worker cannot read the value", async () => {
  const total = sc.accumulator(0);
  await expect(
    sc
      .range(0, 1, 1, 1)
      .map(() => total.value)
      .count(),
  ).rejects.toThrow(/only on the driver/);
});
