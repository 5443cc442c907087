// Persistence as seen in local workers' processes and files.
import dayjs from "dayjs";
import type { Context, StorageLevel } from "hibana";
import _ from "lodash";
import { describe, expect, test } from "vitest";
import { lastJob, newContext, newFolder } from "../support/contexts.ts";
import { eventually, filesIn, newCounter, newGate } from "./observe.ts";

const MB = 1024 * 1024;
const STORED = /^(block|rdd)-/;

async function killWorkers(pids: number[]) {
  for (const pid of new Set(pids)) process.kill(pid, "SIGKILL");
  for (const pid of pids) await eventually(() => expect(() => process.kill(pid, 0)).toThrow());
}

describe("a worker's death", () => {
  test.each([
    ["MEMORY_ONLY_2", false],
    ["DISK_ONLY_2", false],
    ["EXTERNAL", false],
    ["MEMORY_AND_DISK", true],
  ] as const)("%s: its partitions are computed again: %s; no other's are", async (level, recomputed) => {
    const sc = await newContext({ speculation: false });
    const { numbers, computations } = newCounter();
    const rdd = numbers(sc).persist(level);
    const holders = await rdd.mapPartitions(() => [process.pid]).collect();
    const lost = holders.filter((pid) => pid === holders[0]);
    await killWorkers(lost);
    expect([await rdd.sum(), await rdd.sum()]).toEqual([780, 780]);
    expect(computations()).toBe(4 + (recomputed ? lost.length : 0));
    expect(lastJob(sc).cacheHits).toBe(level === "EXTERNAL" ? 0 : 4);
  });

  test.each(["MEMORY_ONLY", "MEMORY_AND_DISK_SER"] as const)("%s: random records stay the same", async (level) => {
    const sc = await newContext({ speculation: false });
    for (const draw of [() => Math.random(), () => _.invoke(Math, "random")]) {
      const drawn = sc.range(0, 4, 1, 2).map(draw).persist(level);
      const before = await drawn.map((x) => [process.pid, x]).collect();
      await killWorkers(before.map(([pid]) => pid));
      expect(await drawn.collect()).toEqual(before.map(([, x]) => x));
    }
  });

  test("records that cannot be stored are computed again, and refused if they differ", async () => {
    const sc = await newContext({ speculation: false });
    const cached = (make) => sc.range(0, 4, 1, 2).map(make).persist("MEMORY_ONLY");
    const [fixed, drawn] = [cached((x) => dayjs(x)), cached(() => dayjs(_.invoke(Math, "random") * 1e12))];
    for (const dates of [fixed, drawn]) await killWorkers(await dates.map(() => process.pid).collect());
    expect(await fixed.map((date) => +date).collect()).toEqual([0, 1, 2, 3]);
    await expect(drawn.count()).rejects.toThrow(/differed the second time.*plain data/);
  });
});

test("live levels give copies, and take values that cannot be serialized", async () => {
  const sc = await newContext({ speculation: false });
  const rows = sc
    .range(0, 1, 1, 1)
    .map(() => ({ n: 0, tag: Symbol(), drawn: Math.random() }))
    .persist("MEMORY_ONLY");
  const bumped = rows.map((row) => ++row.n);
  expect([await bumped.first(), await bumped.first()]).toEqual([1, 1]);
});

describe("a small worker", () => {
  const small = () => newContext({ parallelism: 1, workerMemoryMb: 128, speculation: false });
  /** One partition of this many megabytes. */
  const bulky = (sc: Context, megabytes: number) =>
    sc.range(0, megabytes * 8, 1, 1).map((x) => new Array<number>(MB / 64).fill(x + 0.5));

  test.each([
    ["MEMORY_ONLY", 0],
    ["MEMORY_ONLY_SER", 0],
    ["MEMORY_AND_DISK", 1],
    ["MEMORY_AND_DISK_SER", 1],
  ] as [StorageLevel, number][])("%s survives a partition larger than itself, with %i hits", async (level, hits) => {
    const sc = await small();
    const rdd = bulky(sc, 140).persist(level);
    expect([await rdd.count(), await rdd.count()]).toEqual([1120, 1120]);
    expect(sc.jobs).toMatchObject([{ attemptsFailed: 0 }, { attemptsFailed: 0, cacheHits: hits }]);
  });

  test("cached pieces of long strings do not keep the rest alive", async () => {
    const sc = await small();
    const heads = sc
      .range(0, 3000, 1, 30)
      .map((x) => ({
        head: Buffer.alloc(MB / 8, String(x))
          .toString()
          .slice(0, 20),
      }))
      .persist("MEMORY_ONLY");
    expect([await heads.count(), await heads.count()]).toEqual([3000, 3000]);
    expect(sc.jobs).toMatchObject([{ attemptsFailed: 0 }, { cacheHits: 30 }]);
  });

  test("evicts the lower priority, though it was used last", async () => {
    const sc = await small();
    const [high, low, newer] = [1, 0, 1].map((priority) => bulky(sc, 15).persist("MEMORY_ONLY_SER", { priority }));
    for (const rdd of [high, low, newer, high, newer, low]) await rdd.count();
    expect(sc.jobs.slice(3).map(({ cacheHits }) => cacheHits)).toEqual([1, 1, 0]);
  });
});

describe("freeing", () => {
  test("unpersist and stop remove files and replicas", async () => {
    const workDir = newFolder();
    const sc = await newContext({ workDir, speculation: false });
    const [first, second] = [0, 1].map(() => sc.range(0, 40, 1, 4).persist("DISK_ONLY_2"));
    await first.union(second).count();
    expect(filesIn(workDir, STORED)).toHaveLength(16);
    await first.unpersist();
    expect(filesIn(workDir, STORED)).toHaveLength(8);
    await sc.stop();
    expect(filesIn(workDir)).toEqual([]);
  });

  test("unpersist in the middle of a job leaves its answer right, and nothing stored", async () => {
    const workDir = newFolder();
    const sc = await newContext({ workDir, speculation: false });
    const { pass, reached, open } = newGate();
    const rdd = sc.range(0, 40, 1, 8).persist("DISK_ONLY_2");
    await rdd.take(15);
    const sum = rdd.map((x) => pass().then(() => x)).sum();
    await reached();
    await rdd.unpersist();
    open();
    expect(await sum).toBe(780);
    await eventually(() => expect(filesIn(workDir, STORED)).toEqual([]));
  });
});

describe("a checkpoint beside a running job", () => {
  test("one that is marked meanwhile is written by the next action", async () => {
    const sc = await newContext({ speculation: false });
    sc.setCheckpointDir(newFolder());
    const { pass, reached, open } = newGate();
    const rdd = sc.range(0, 40, 1, 4).map((x) => pass().then(() => x));
    const running = rdd.sum();
    await reached();
    const next = rdd.checkpoint().sum();
    open();
    expect([await running, await next]).toEqual([780, 780]);
    expect(await sc.checkpointFile<number>(rdd.checkpointPath as string).sum()).toBe(780);
  });

  test("one is committed as soon as its stage ends", async () => {
    const sc = await newContext({ speculation: false });
    sc.setCheckpointDir(newFolder());
    const { pass, open } = newGate();
    const early = sc.range(0, 40, 1, 4).checkpoint();
    const running = early
      .repartition(2)
      .map((x) => pass().then(() => x))
      .sum();
    await eventually(() => expect(early.isCheckpointed).toBe(true));
    open();
    expect(await running).toBe(780);
  });

  test("a worker that dies while writing leaves no stray file", async () => {
    const sc = await newContext({ speculation: false });
    const dir = newFolder();
    sc.setCheckpointDir(dir);
    const rdd = sc.range(0, 2, 1, 2).mapPartitions(function* (_, task) {
      for (let index = 0; index < 100; index++) yield new Uint8Array(MB / 8);
      if (task.attempt === 0) process.kill(process.pid, "SIGKILL");
    });
    expect(await rdd.checkpoint().count()).toBe(200);
    await sc.stop();
    expect(filesIn(dir)).toHaveLength(3);
  });
});
