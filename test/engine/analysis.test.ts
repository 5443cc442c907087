import type { Context } from "hibana";
import { expect, onTestFinished, test, vi } from "vitest";
import { shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

test("quantiles of up to 10,000 numbers are exact and interpolated", async () => {
  expect(await sc.parallelize([40, 10, 30, 20, 50], 7).quantiles([0.9, 0, 0.5, 1])).toEqual([46, 10, 30, 50]);
  expect(await sc.range(0, 10_000, 1, 2).quantiles([0.25, 0.5])).toEqual([2499.75, 4999.5]);
  expect(await sc.parallelize([1, Infinity, Infinity]).quantiles([0, 0.25, 0.75])).toEqual([1, Infinity, Infinity]);
});

test("quantiles of many numbers keep the stated error in rank, and the extremes", async () => {
  const count = 200_003;
  const numbers = sc.range(0, count, 1, 3).map((n) => (n * 7919) % count);
  const fractions = [0, 0.001, 0.5, 0.99, 1];
  const [[, byKey]] = await numbers
    .keyBy(() => "all")
    .quantilesByKey(fractions)
    .collect();
  for (const found of [await numbers.quantiles(fractions), byKey]) {
    expect([found[0], found[4]]).toEqual([0, count - 1]);
    for (const [at, fraction] of fractions.entries())
      expect(Math.abs(found[at] / count - fraction)).toBeLessThan(0.002);
  }
});

test("quantiles refuse what has no answer", async () => {
  await expect(sc.range(0, 3).quantiles([50])).rejects.toThrow("from 0 to 1, not 50");
  await expect(sc.range(0, 0).quantiles([0.5])).rejects.toThrow("the RDD is empty");
  await expect(sc.parallelize([1, NaN]).quantiles([0.5])).rejects.toThrow("one is NaN");
});

test("the sum of a missing value does not advise Number", async () => {
  for (const missing of [undefined, null]) {
    const error = await sc
      .parallelize([missing as unknown as number])
      .sum()
      .catch((thrown) => thrown);
    expect(error.message).toContain(`a record is ${missing}`);
    expect(error.message).not.toContain("Number");
  }
});

test("topByKey prefers the earlier of equals, with or without a shuffle", async () => {
  const pairs = sc.range(0, 100, 1, 3).map((n) => [n % 2, { n, score: n % 10 }]);
  for (const input of [pairs, pairs.partitionBy(2)]) {
    const top = await input
      .topByKey(3, ({ score }) => score)
      .mapValues((all) => all.map(({ n }) => n))
      .collect();
    expect(top.sort()).toEqual([
      [0, [8, 18, 28]],
      [1, [9, 19, 29]],
    ]);
  }
  const plain = sc.parallelize(
    [
      ["a", 1],
      ["a", 3],
      ["a", 2],
    ],
    2,
  );
  expect(await plain.topByKey(5).collect()).toEqual([["a", [3, 2, 1]]]);
  expect(await plain.topByKey(0).collect()).toEqual([["a", []]]);
});

test("countApproxDistinctByKey counts few values exactly, and estimates many", async () => {
  const pairs = sc.range(0, 20_010, 1, 3).flatMap((n) => [
    ["few", [n % 70]],
    ["many", [n]],
    ["early", [n < 5000 ? n : -1]],
  ]);
  const counts = await pairs.countApproxDistinctByKey(0.02).collectAsMap();
  expect(counts.get("few")).toBe(70);
  expect(Math.abs(Number(counts.get("many")) / 20_010 - 1)).toBeLessThan(0.06);
  expect(Math.abs(Number(counts.get("early")) / 5001 - 1)).toBeLessThan(0.06);
});

test("show prints a table in which control characters stay text", async () => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  await sc.parallelize([{ name: "東京", n: 5 }, { name: "\x1b[2J\n", n: 120, "\r": null }, { name: "more" }]).show(2);
  await sc.emptyRdd().show();
  expect(log.mock.calls.join("\n").split("\n")).toEqual([
    "name           n    \\r",
    "-----------  ---  ----",
    "東京           5",
    "\\u001b[2J\\n  120  null",
    "(only the first 2 records)",
    "(no records)",
  ]);
});
