import { expect, test } from "vitest";
import { newContext } from "../support/contexts.ts";

test("a sort samples keys that would not all fit in a worker's memory", async () => {
  const sc = await newContext({ workerMemoryMb: 128 });
  const count = 2000;
  const keys = sc.range(0, count, 1, 2).map((n) => Buffer.alloc(100_000, `${n}-`).toString("latin1"));
  const sorted = keys.sortBy((key) => key).map((key) => Number.parseInt(key, 10));
  expect(await sorted.collect()).toEqual([...Array(count).keys()].sort());
});
