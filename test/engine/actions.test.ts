import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newContext, shareContext } from "../support/contexts.ts";
import { add, pairsOf, upTo } from "./support/records.ts";

let sc: Context;
let numbers: Rdd<number>;
shareContext(
  (context) => {
    sc = context;
    numbers = sc.parallelize([5, 3, 9, 1, 10, 3, 22, -4, 7, 100, 0, 9], 3);
  },
  { speculation: false },
);

test("ranking actions", async () => {
  const ranked = [numbers.takeOrdered(3), numbers.top(2, (n) => -n), numbers.min(), numbers.max((n) => n % 10)];
  expect(await Promise.all(ranked)).toEqual([[-4, 0, 1], [-4, 0], -4, 9]);
});

test("folds keep the order of the records, and use a zero once for each partition and once more", async () => {
  const letters = sc.parallelize([..."abcdefghijklmnopq"], 17);
  const join = (a: string, b: string) => a + b;
  expect(await letters.treeReduce(join)).toBe("abcdefghijklmnopq");
  expect(await letters.coalesce(2).reduce(join)).toBe("abcdefghijklmnopq");
  expect(await numbers.fold(1000, add)).toBe(4165);
  expect(await numbers.treeAggregate(0, (count) => count + 1, add)).toBe(12);
});

test("a fold after steps sees every record in order, from a cache too, and when a function turns async", async () => {
  const points = sc
    .range(0, 6000, 1, 2)
    .map((n) => ({ n, at: [n / 2, n / 4] }))
    .cache();
  await points.count();
  const hash = (total: number, n: number) => (total * 31 + n) % 1_000_003;
  const expected = (make: (n: number) => number[]) =>
    [0, 3000].map((start) =>
      upTo(3000)
        .flatMap((n) => make(start + n))
        .reduce(hash, 7),
    );
  const hashes = (rdd: Rdd<number>) =>
    rdd.aggregate(
      [7],
      ([total], n) => [hash(total, n)],
      (all, one) => [...all, ...one],
    );

  const spread = points.filter(({ n }) => n % 3 > 0).flatMap(({ n, at }) => [n, at[0] * 2, at[1] * 4]);
  expect(await hashes(spread)).toEqual([7, ...expected((n) => (n % 3 > 0 ? [n, n, n] : []))]);
  const sometimesLate = points.map(({ n }) => (n % 3000 === 2500 ? Promise.resolve(n) : n));
  expect(await hashes(sometimesLate)).toEqual([7, ...expected((n) => [n])]);
  expect(await points.map(({ at }) => at).reduce((a, b) => Object.assign(a, [a[0] + b[0]]))).toEqual([8_998_500, 0]);
  expect(await points.first()).toEqual({ n: 0, at: [0, 0] });
  expect(
    await points
      .filter(({ n }) => n === 5999)
      .map(({ n }) => n)
      .reduce(add),
  ).toBe(5999);
  await expect(points.map(({ n }) => n).reduce((a, b) => Promise.resolve(a + b) as never)).rejects.toThrow(/promise/);
});

test("statistics agree with Spark's", async () => {
  expect(await numbers.stats()).toEqual({
    count: 12,
    sum: 165,
    mean: 13.75,
    min: -4,
    max: 100,
    variance: expect.closeTo(715.5208333),
    stdev: expect.closeTo(26.7492212),
    sampleVariance: expect.closeTo(780.5681818),
    sampleStdev: expect.closeTo(27.9386503),
  });
  expect((await numbers.histogram(2)).map(String)).toEqual(["-4,48,100", "11,1"]);
  expect((await numbers.histogram([0, 3, 9, 22]))[1]).toEqual([2, 4, 4]);
  expect(await sc.parallelize([2n ** 70n, 1n], 2).sum()).toBe(2n ** 70n + 1n);
  expect(
    (await sc
      .range(0, 20_000, 1, 2)
      .map((n) => [n % 5000])
      .countApproxDistinct(0.02)) / 5000,
  ).toBeCloseTo(1, 1);
});

test("takeSample gives exactly as many as it can", async () => {
  const tens = sc.range(0, 10, 1, 2);
  const [some, all, repeats] = await Promise.all([
    tens.takeSample(false, 4, 1),
    tens.takeSample(false, 99),
    tens.takeSample(true, 99),
  ]);
  expect([new Set(some).size, all.sort(), repeats.length]).toEqual([4, upTo(10), 99]);
});

test("take, first, isEmpty and lookup run only the partitions that they need", async () => {
  const wide = sc.range(0, 1000, 1, 100);
  const tasksOf = async (action: Promise<unknown>) => [await action, lastJob(sc).tasksRun];
  expect(await tasksOf(wide.take(0))).toEqual([[], 0]);
  expect(await tasksOf(wide.first())).toEqual([0, 1]);
  expect(await tasksOf(wide.isEmpty())).toEqual([false, 1]);
  expect(await tasksOf(wide.take(25))).toEqual([upTo(25), 3]);
  for (const placed of [pairsOf(sc).partitionBy(5), pairsOf(sc).sortByKey(false, 3)]) {
    await placed.count();
    expect(await tasksOf(placed.lookup(6))).toEqual([[6, 13, 20, 27, 34], 1]);
  }
});

test("toLocalIterator streams, and leaving the loop ends its job", async () => {
  const all: number[] = [];
  for await (const n of sc.range(0, 5000, 1, 4)) all.push(n);
  expect(all).toEqual(upTo(5000));
  for await (const n of sc.range(0, 1000, 1, 100).toLocalIterator()) if (n === 3) break;
  expect(lastJob(sc)).toMatchObject({ action: "toLocalIterator", status: "succeeded", tasksRun: 1 });
});

test("actions that run at the same time share a shuffle and a sort's sample", async () => {
  const sorted = pairsOf(sc).reduceByKey(add, 2).sortByKey(true, 2);
  const [count, keys, first] = await Promise.all([sorted.count(), sorted.keys().collect(), sorted.first()]);
  expect([count, keys, first]).toEqual([7, upTo(7), [0, 105]]);
  expect(sc.jobs.slice(-3).reduce((tasks, job) => tasks + job.tasksRun, 0)).toBe(4 + 2 + 2 + (2 + 2 + 1));
});

test("collect refuses a large result early, and toLocalIterator does not", async () => {
  const small = await newContext({ maxResultMb: 1 });
  const large = small.range(0, 2000, 1, 200).map((n) => String(n).padEnd(50_000));
  await expect(large.collect()).rejects.toMatchObject({ code: "TOO_LARGE", message: /toLocalIterator/ });
  expect(lastJob(small).tasksRun).toBeLessThan(100);
  let seen = 0;
  for await (const _ of large) if (++seen === 50) break;
  expect(seen).toBe(50);
});

test("a histogram spans numbers whose distance overflows", async () => {
  expect(await sc.parallelize([-1e308, 1, 1e308], 1).histogram(2)).toEqual([
    [-1e308, 0, 1e308],
    [1, 2],
  ]);
});

test("a histogram of random values counts each of them", async () => {
  const [, counts] = await sc
    .range(0, 6, 1, 2)
    .map(() => Math.random())
    .histogram(2);
  expect(counts.reduce(add)).toBe(6);
});
