import { join } from "node:path";
import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newFolder, shareContext } from "../support/contexts.ts";
import { call, callServer } from "./support/call-server.ts";
import { upTo } from "./support/records.ts";

let sc: Context;
shareContext((context) => (sc = context));

test("every operator that takes an async function awaits it, in order", async () => {
  const later = <T>(value: T, ms: number) => new Promise<T>((done) => setTimeout(done, ms, value));
  const rdd = sc
    .range(0, 8, 1, 1)
    .filter((n) => later(n % 2 === 0, 8 - n))
    .flatMap(async (n) => [n, later(n + 1, 1)])
    .map(async (n) => [n, await later(n, 8 - n)])
    .mapValues((n) => later(n * 2, 1))
    .mapBatches(3, async (batch) => [batch.map(([, n]) => n).join()]);
  expect(await rdd.collect()).toEqual(["0,2,4", "6,8,10", "12,14"]);
});

test.each<[string, number, (ids: Rdd<number>, url: string) => Promise<unknown>]>([
  ["an async map", 16, (ids, url) => ids.map(async (id) => call(url, id)).count()],
  ["foreach", 3, (ids, url) => ids.foreach(async (id) => call(url, id), { concurrency: 3 })],
  ["mapBatches", 2, (ids, url) => ids.mapBatches(1, async (id) => [await call(url, id)], { concurrency: 2 }).count()],
])("%s keeps %i calls open and no more", async (_, concurrency, run) => {
  const { url, seen } = await callServer({ waitForOpen: concurrency, delayMs: () => 5 });
  await run(sc.range(0, 40, 1, 1), url);
  expect([seen.mostOpen, seen.paths.length]).toEqual([concurrency, 40]);
});

test("a plain function that returns promises is called several at a time too", async () => {
  const { url, seen } = await callServer({ delayMs: () => 100 });
  await sc
    .range(0, 13, 1, 1)
    .map((id) => call(url, id), { concurrency: 4 })
    .count();
  expect(seen.mostOpen).toBeGreaterThan(1);
  expect(seen.mostOpen).toBeLessThanOrEqual(4);
});

test("maxTasks caps the stage", async () => {
  const { url, seen } = await callServer({ delayMs: () => 30 });
  await sc.range(0, 8, 1, 4).foreach((id) => call(url, id), { concurrency: 1, maxTasks: 1 });
  expect([seen.mostOpen, seen.paths.length]).toEqual([1, 8]);
});

test("retries repeat the failed call, not its task", async () => {
  const { url, seen } = await callServer({ failures: 2 });
  expect(
    await sc
      .range(0, 5, 1, 1)
      .map((id) => call(url, id), { retries: 2 })
      .count(),
  ).toBe(5);
  expect([seen.paths.length, lastJob(sc).attemptsFailed]).toEqual([15, 0]);
});

test.each<[string, (answers: Rdd<number>) => Promise<unknown>]>([
  ["a sort", (answers) => answers.sortBy((n) => n).collect()],
  ["zipWithIndex", (answers) => answers.zipWithIndex().collect()],
  ["inferring a schema", (answers) => answers.map((n) => ({ n })).saveAsCsvFile(join(newFolder(), "out"))],
  ["randomSplit", (answers) => Promise.all(answers.randomSplit([1, 1]).map((split) => split.count()))],
  ["a zip with itself", (answers) => answers.zip(answers.map(String)).collect()],
])("%s does not repeat calls", async (_, run) => {
  const { url, seen } = await callServer();
  await run(sc.range(0, 10, 1, 2).map((id) => call(url, id)));
  expect(seen.paths.map(Number).sort()).toEqual(upTo(10));
});

test("a sort does not repeat the calls of a plain partition function, nor store a cached parent again", async () => {
  const { url, seen } = await callServer();
  const answers = sc.range(0, 10, 1, 2).mapPartitions((ids) => Promise.all(ids.map((id) => call(url, id))));
  await answers.sortBy((n) => n).count();
  expect(seen.paths).toHaveLength(10);

  const sorted = answers.sortBy((n) => n);
  answers.cache();
  await sorted.count();
  expect([seen.paths.length, lastJob(sc).cacheHits + lastJob(sc).cacheMisses]).toEqual([20, 4]);
});

test("a stage that makes calls gets no copy of a straggler, unless it asks", async () => {
  const { url, seen } = await callServer({ delayMs: (path) => (path === "3" ? 3500 : 0) });
  await sc
    .range(0, 4, 1, 4)
    .map(async (id) => call(url, id))
    .count();
  expect(seen.paths).toHaveLength(4);

  const stuck = await callServer({ waitForOpen: 2 });
  const stuckUrl = stuck.url;
  await sc
    .range(0, 4, 1, 4)
    .map(async (id) => id === 3 && call(stuckUrl, id), { speculate: true })
    .count();
  expect(stuck.seen.paths).toEqual(["3", "3"]);
});

test("a function that combines records cannot be async", async () => {
  const pairs = sc.range(0, 4, 1, 1).keyBy(() => 0);
  expect(() => pairs.reduceByKey((async (a: number) => a) as never)).toThrow(/cannot take an async function/);
  await expect(pairs.reduceByKey(((a: number) => Promise.resolve(a)) as never).count()).rejects.toThrow(/promise/);
});
