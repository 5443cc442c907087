import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newContext, newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

const add = (a: number, b: number) => a + b;
const pairs = (count: number, partitions: number) => sc.range(0, count, 1, partitions).map((n) => [n % 10, n]);
const plain = (text: string) => text.replace(/\[\d+\] at| +(?=explain.test)|explain.test.ts:\d+/g, "").split("\n");

test("explain lists stages with their lines, runs nothing, and later shows what is skipped", async () => {
  const kept = pairs(100, 4).setName("pairs").cache();
  const sums = kept.reduceByKey(add, 3);
  const jobsBefore = sc.jobs.length;
  expect(await sums.explain()).toMatch(/ {2}reduceByKey {2}explain.test.ts:\d+/);
  expect(plain(await sums.explain())).toEqual([
    "An action runs 2 stages and 7 tasks on local.",
    "",
    "Stage 1: shuffle for reduceByKey, 4 partitions",
    "  range",
    '  map  "pairs"; will be cached (MEMORY_AND_DISK_SER)',
    "  reduceByKey",
    "",
    "Stage 2: result, 3 partitions",
    "  reduceByKey  reads stage 1",
  ]);
  expect(sc.jobs).toHaveLength(jobsBefore);

  await sums.count();
  expect(await sums.explain()).toMatch(/1 stage \(1 skipped\) and 3 tasks[\s\S]*skipped: already computed/);
  expect(await kept.keys().explain()).toMatch(/range .* skipped\n.*read from the cache/);
  await kept.keys().count();
  const [range, map] = lastJob(sc).stages[0].operators;
  expect([range.skipped, map.skipped, map.fromCache]).toEqual([true, false, true]);
});

test.each<[string, () => Rdd<unknown>]>([
  ["a sort", () => pairs(100, 4).sortByKey(true, 2)],
  ["zipWithIndex", () => pairs(100, 3).groupByKey(2).zipWithIndex()],
  ["a shuffle read twice", () => ((grouped) => grouped.union(grouped))(pairs(100, 3).groupByKey(2))],
  ["a join", () => pairs(100, 3).join(pairs(10, 2), 5)],
  ["a broadcast join", () => pairs(1e5, 3).join(pairs(10, 2))],
  ["a chain of broadcast joins", () => pairs(10, 70).rightOuterJoin(pairs(1e5, 3)).join(pairs(5, 1))],
  ["a cogroup with a sorted RDD", () => pairs(10, 1).sortByKey().cogroup(pairs(10, 1))],
  ["nothing", () => sc.parallelize([]).repartition(2)],
])("the tasks that explain expects for %s are those that run", async (_, make) => {
  const rdd = make();
  const [, tasks] = /(\d+) tasks/.exec(await rdd.explain()) ?? [];
  await rdd.collect();
  expect(Number(tasks)).toBe(lastJob(sc).tasksRun);
});

test("a join whose sizes are known is shown as the broadcast that it will be, and is left free to shuffle", async () => {
  const joined = pairs(1e5, 3).join(pairs(10, 2));
  expect(plain(await joined.explain())).toEqual([
    "An action runs 2 stages and 5 tasks on local.",
    "",
    "Stage 1: shuffle for join, 2 partitions",
    "  range",
    "  map",
    "",
    "Stage 2: result, 3 partitions",
    "  range",
    "  map",
    "  join  reads stage 1; broadcasts its right side",
  ]);
  expect(await joined.groupByKey().explain()).toContain("Stage 2: shuffle for groupByKey, 3 partitions");
  expect(await joined.partitioner()).toBeDefined();
  expect(await joined.explain()).not.toContain("broadcast");
});

test("a side whose size only running can tell is shown as a shuffle that may be spared", async () => {
  const file = join(newFolder(), "keys.gz");
  writeFileSync(file, gzipSync("1\n2\n"));
  const sides = [pairs(10, 1).flatMap((pair) => [pair]), sc.textFile(file).map((line) => [Number(line), 0])];
  for (const side of sides) {
    const joined = pairs(1e5, 3).leftOuterJoin(side);
    expect(await joined.explain()).toMatch(/3 stages[\s\S]*may broadcast/);
    expect(await joined.getNumPartitions()).toBe(3);
  }
});

test("guessed counts may meet in a zip or a join", async () => {
  const shrunk = () => pairs(10, 1).union(pairs(0, 1).filter(() => false));
  const few = sc.range(0, 1e6, 1, 1).mapPartitions(() => [[1, 1] as [number, number]]);
  const zipped = few.sortByKey().zip(sc.parallelize(["a"], 1));
  expect(await zipped.explain()).toMatch(/sample sort keys[\s\S]*sized from the data/);
  expect(await zipped.toDebugString()).toMatch(/^\(\?\) zip/);
  expect(await zipped.collect()).toEqual([[[1, 1], "a"]]);

  const joined = few.reduceByKey(add).join(shrunk().reduceByKey(add)).cogroup(shrunk());
  expect(await joined.explain()).toMatch(/result, about/);
  expect(await joined.count()).toBe(10);
});

test("counts that are known to differ are refused, as the action would refuse them", async () => {
  await expect(pairs(9, 2).zip(pairs(9, 3)).explain()).rejects.toThrow(/same number of partitions/);
});

test("explain shows inputs and checkpoints", async () => {
  const [own, folder] = [await newContext(), newFolder()];
  writeFileSync(join(folder, "a.txt"), "a\nb\n");
  own.setCheckpointDir(join(folder, "checkpoints"));
  const lines = own.textFile(join(folder, "a.txt")).setName("two\u009b\nlines").checkpoint();
  expect(await lines.explain()).toMatch(/"two\\u009b\\nlines"; .*a\.txt \(4 B\); will be checkpointed/);
  await lines.count();
  expect(await lines.explain()).toMatch(/read from its checkpoint/);
});

test("toDebugString is laid out as Spark's is", async () => {
  const left = pairs(100, 12).cache();
  await left.count();
  expect(plain(await left.join(pairs(9, 2), 3).values().toDebugString())).toEqual([
    "(3) values",
    " |  join [shuffle]",
    " +-(12) map [MEMORY_AND_DISK_SER]",
    " |  |       CachedPartitions: 12",
    " |  |   range",
    " +-(2) map",
    "    |  range",
  ]);
});

test("a long lineage gives text that grows in step with it", async () => {
  let [chain, shuffled] = [sc.range(0, 9, 1, 1), sc.range(0, 9, 1, 1)];
  for (let round = 0; round < 3000; round++) [chain, shuffled] = [chain.glom().glom(), shuffled.repartition(1)];
  expect(await chain.explain()).toContain("... 5,801 more");
  expect(await shuffled.explain()).toMatch(/^An action runs 3,001 stages/);
  expect((await shuffled.toDebugString()).length).toBeLessThan(3000 * 200);
});
