import { readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Rdd } from "hibana";
import { describe, expect, test } from "vitest";
import { lastJob, newContext, newFolder } from "../support/contexts.ts";

const add = (a: number, b: number) => a + b;
const ascending = (a: number, b: number) => a - b;
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

/** By shuffle, oldest first, and then by map task. */
function shuffleFiles(workDir: string): string[][] {
  const found = readdirSync(workDir, { recursive: true, encoding: "utf8" }).flatMap((path) => {
    const [, map, shuffle] = /p(\d+)\/shuffle-(\d+)-\d+$/.exec(path) ?? [];
    return shuffle ? [{ path: join(workDir, path), map: Number(map), shuffle: Number(shuffle) }] : [];
  });
  found.sort((a, b) => a.map - b.map);
  const shuffles = [...new Set(found.map(({ shuffle }) => shuffle))].sort(ascending);
  return shuffles.map((id) => found.filter(({ shuffle }) => shuffle === id).map(({ path }) => path));
}

async function setUp() {
  const workDir = newFolder();
  return { workDir, sc: await newContext({ workDir, speculation: false }) };
}

const DAMAGE = {
  deleted: (path: string) => rmSync(path),
  "cut short": (path: string) => truncateSync(path, 100),
  "changed by one bit": (path: string) => {
    const bytes = readFileSync(path);
    bytes[bytes.length >> 1] ^= 1;
    writeFileSync(path, bytes);
  },
  zeroed: (path: string) => writeFileSync(path, Buffer.alloc(readFileSync(path).length)),
};

describe.each(Object.entries(DAMAGE))("a map output that is %s", (_, damage) => {
  test("reruns one map task of 16", async () => {
    const { sc, workDir } = await setUp();
    const sums = sc
      .range(0, 160_000, 1, 16)
      .map((x) => [x, x])
      .reduceByKey(add, 4);
    await sums.count();
    const [outputs] = shuffleFiles(workDir);
    expect(outputs).toHaveLength(16);
    damage(outputs[5]);

    expect(await sums.values().sum()).toBe((159_999 * 160_000) / 2);
    const mapStages = lastJob(sc).stages.filter(({ kind }) => kind === "map");
    expect(mapStages.flatMap(({ attempts }) => attempts.map(({ partition }) => partition))).toEqual([5]);
    expect(lastJob(sc).tasksRun).toBe(1 + 4);
  });

  test("in each of three stages reruns one task in each", async () => {
    const { sc, workDir } = await setUp();
    const seen = sc.accumulator(0);
    let pairs: Rdd<[number, number]> = sc.range(0, 40_000, 1, 4).map((x) => [x, x]);
    for (let round = 0; round < 3; round++) {
      pairs = pairs
        .map(([key, value]): [number, number] => {
          seen.add(1);
          return [key + 1, value];
        })
        .reduceByKey(add, 4);
    }
    await pairs.count();
    for (const outputs of shuffleFiles(workDir)) damage(outputs[2]);

    expect(await pairs.values().sum()).toBe((39_999 * 40_000) / 2);
    expect(lastJob(sc).stages.map(({ tasksRun }) => tasksRun)).toEqual([4, 1, 1, 1]);
    expect(seen.value).toBe(3 * 40_000);
  });
});

describe("when outputs are lost after some of their readers have finished", () => {
  const ROWS = 40_000;

  /** Deletes the second output of every shuffle, once, as the last stage is half way. */
  async function collectWithLoss(build: (rows: Rdd<number>) => Rdd<number>) {
    const workDir = newFolder();
    const sc = await newContext({ workDir, parallelism: 1 });
    const rdd = build(sc.range(0, ROWS, 1, 4));
    const stopListening = sc.on("taskEnd", (_, stage) => {
      if (stage.kind !== "result" || stage.tasksRun < 2) return;
      stopListening();
      for (const outputs of shuffleFiles(workDir)) rmSync(outputs[1]);
    });
    const rows = await rdd.collect();
    expect(lastJob(sc).attemptsFailed).toBeGreaterThan(0);
    return { rows, again: await rdd.collect() };
  }

  const shuffledAtRandom = (rows: Rdd<number>) =>
    rows
      .map((x) => [Math.floor(Math.random() * 1000), x])
      .partitionBy(6)
      .values();

  test.each<[string, (rows: Rdd<number>) => Rdd<number>]>([
    ["repartition, twice", (rows) => rows.repartition(5).repartition(6)],
    ["zipWithIndex", (rows) => rows.repartition(5).zipWithIndex().values().repartition(6)],
    ["a random key", shuffledAtRandom],
    ["a random key, then repartition", (rows) => shuffledAtRandom(rows).repartition(6)],
    ["a random order", (rows) => rows.sortBy(() => Math.random(), true, 6)],
    ["a random key, cached", (rows) => shuffledAtRandom(rows).cache()],
  ])("%s gives each row once", async (_, build) => {
    const { rows, again } = await collectWithLoss(build);
    expect(rows.sort(ascending)).toEqual(upTo(ROWS));
    expect(again.sort(ascending)).toEqual(upTo(ROWS));
  });

  test("a sample with no seed stays the same sample", async () => {
    const { rows, again } = await collectWithLoss((all) => all.repartition(4).sample(false, 0.8).repartition(6));
    expect(new Set(rows).size).toBe(rows.length);
    expect(again).toEqual(rows);
  });
});

test("both sides of a self-join still agree after one side and the stored random records are lost", async () => {
  const { workDir, sc } = await setUp();
  const rows = sc.range(0, 80_000, 1, 40).map((x) => [Math.random(), x]);
  const joined = rows.join(
    rows.mapValues((x) => -x),
    2,
  );
  expect(await joined.count()).toBe(80_000);
  const copies = readdirSync(workDir, { recursive: true, encoding: "utf8" }).filter((path) => /rdd-/.test(path));
  expect(copies).toHaveLength(40);
  for (const path of [...copies.map((copy) => join(workDir, copy)), ...shuffleFiles(workDir)[0]]) rmSync(path);
  expect(await joined.count()).toBe(80_000);
});
