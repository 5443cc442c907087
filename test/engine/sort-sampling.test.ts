import { expect, test } from "vitest";
import { lastJob, newContext } from "../support/contexts.ts";

const [PARTITIONS, RECORDS] = [128, 25_600];

async function sortedSizes(keyOf) {
  const sc = await newContext({ speculation: false });
  const sorted = sc.range(0, RECORDS, 1, PARTITIONS).sortBy(keyOf, true, 4);
  const sizes = await sorted.mapPartitions((records) => [records.length]).collect();
  const samplings = lastJob(sc).stages.filter(({ kind }) => kind === "preparation");
  return { sizes, sampled: samplings.reduce((sum, { tasksRun }) => sum + tasksRun, 0) };
}

function expectEven(sizes) {
  expect(sizes.reduce((a, b) => a + b)).toBe(RECORDS);
  for (const size of sizes) expect(Math.abs(size / (RECORDS / 4) - 1)).toBeLessThan(0.15);
}

test("a sort of many partitions with mixed keys samples only some of them", async () => {
  const { sizes, sampled } = await sortedSizes((n) => Math.imul(n, 0x9e3779b1));
  expect(sampled).toBe(PARTITIONS / 4);
  expectEven(sizes);
});

test("input that is clustered by its key is sampled in full", async () => {
  const { sizes, sampled } = await sortedSizes((n) => -n);
  expect(sampled).toBe(PARTITIONS);
  expectEven(sizes);
});

test("repartition spreads one-record partitions evenly", async () => {
  const sc = await newContext();
  const sizes = await sc
    .range(0, 16, 1, 16)
    .repartition(4)
    .mapPartitions((records) => [records.length])
    .collect();
  expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(2);
});
