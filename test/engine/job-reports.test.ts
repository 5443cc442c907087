import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newContext, onLambda } from "../support/contexts.ts";

const add = (a: number, b: number) => a + b;

/** Each round changes the keys, so each takes a shuffle. */
function shuffled(sc: Context, rounds: number, partitions = 2) {
  let pairs: Rdd<[number, number]> = sc.range(0, 20, 1, partitions).map((n) => [n, 1]);
  for (let round = 0; round < rounds; round++) {
    pairs = pairs.map(([key, n]): [number, number] => [key + 1, n]).reduceByKey(add, partitions);
  }
  return pairs;
}

const reasons = (sc: Context) => lastJob(sc).skippedStages.map(({ reason }) => reason);

test("a job lists every stage that it skipped, and why", async () => {
  const sc = await newContext();
  const pairs = shuffled(sc, 6);
  await pairs.count();
  const mapStages = lastJob(sc).stages.slice(0, 6);
  expect(reasons(sc)).toEqual([]);

  await pairs.cache().count();
  expect(lastJob(sc).skippedStages.map(({ id }) => id)).toEqual(mapStages.map(({ id }) => id).reverse());
  expect(reasons(sc)).toEqual(["alreadyComputed", ...Array(5).fill("readersSkipped")]);

  await pairs.count();
  expect(reasons(sc)).toEqual(["cached", ...Array(5).fill("readersSkipped")]);
});

test("a stage that a running stage reads too is listed once, with that reader's reason", async () => {
  const sc = await newContext();
  const first = shuffled(sc, 1);
  const second = first.map(([key, n]): [number, number] => [key % 3, n]).reduceByKey(add, 2);
  await second.count();
  await second.repartition(2).union(first).count();
  expect(reasons(sc)).toEqual(["alreadyComputed", "alreadyComputed"]);
});

test("a shuffle that none of the asked partitions reads is not needed", async () => {
  const sc = await newContext();
  const early = sc.parallelize<[number, number]>([[0, 0]], 1);
  await early.union(shuffled(sc, 2)).first();
  expect(reasons(sc)).toEqual(["notNeeded", "readersSkipped"]);
});

test("past 200 stages behind the skipped ones, the rest are counted", async () => {
  const sc = await newContext({ autoCheckpoint: false });
  const pairs = shuffled(sc, 210, 1);
  await pairs.count();
  await pairs.count();
  expect([lastJob(sc).skippedStages.length, lastJob(sc).skippedStagesOmitted]).toEqual([201, 9]);
});

test("tasks that share an invocation each have their own time", async () => {
  const sc = await newContext({ parallelism: 2, speculation: false });
  // Lambda shares invocations among small reducers, and local workers among tasks that have proved quick.
  const partitions = onLambda ? 40 : 2000;
  await sc
    .range(0, partitions, 1, 1)
    .keyBy((n) => n)
    .partitionBy(partitions)
    .mapPartitionsWithIndex((index, pairs) => {
      if (index === partitions / 2) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 301);
      return pairs;
    })
    .count();

  const { attempts } = lastJob(sc).stages[1];
  const withStart = (ms: number) => attempts.filter(({ startMs }) => startMs === ms);
  expect(attempts.some(({ startMs }) => withStart(startMs).length > 1)).toBe(true);
  const slow = attempts.find(({ partition }) => partition === partitions / 2);
  expect(slow.durationMs).toBeGreaterThanOrEqual(300);
  const together = withStart(slow.startMs).reduce((sum, { durationMs }) => sum + durationMs, 0);
  expect(together).toBeLessThanOrEqual(slow.endMs - slow.startMs);
});
