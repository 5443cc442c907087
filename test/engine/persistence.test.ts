import type { Context, StorageLevel } from "hibana";
import { describe, expect, test } from "vitest";
import { add, stamps } from "../persistence/observe.ts";
import { lastJob, onLambda, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context), { speculation: false });

const ON_WORKERS = ["MEMORY_ONLY", "MEMORY_ONLY_SER", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER", "DISK_ONLY"] as const;
const REPLICATED = ON_WORKERS.map((level) => `${level}_2` as const);
/** Lambda picks among a function's warm environments, so only a replica is sure to be found there. */
const SURE_LEVELS: StorageLevel[] = [...(onLambda ? [] : ON_WORKERS), ...REPLICATED, "EXTERNAL"];

describe("storage levels", () => {
  test.each(SURE_LEVELS)("%s keeps each partition until unpersist, and again after it", async (level) => {
    const jobs = sc.jobs.length;
    const rdd = stamps(sc, 2).persist(level);
    expect([rdd.storageLevel, sc.jobs.length]).toEqual([level, jobs]);
    const first = await rdd.collect();
    expect(await rdd.collect()).toEqual(first);

    await rdd.unpersist();
    expect(rdd.storageLevel).toBeUndefined();
    const second = await rdd.persist(level).collect();
    expect(second.filter((stamp) => first.includes(stamp))).toEqual([]);
    expect(await rdd.collect()).toEqual(second);
  });

  test.each(ON_WORKERS)("%s gives the right records, hit or miss", async (level) => {
    const rdd = sc.range(0, 5000, 1, 2).persist(level);
    expect([await rdd.sum(), await rdd.sum()]).toEqual([12_497_500, 12_497_500]);
  });

  test("cache() is serialized, and replicated on Lambda", async () => {
    const rows = sc.parallelize([{ n: 1 }, { n: 2 }], 2).cache();
    expect(rows.storageLevel).toBe(onLambda ? "MEMORY_AND_DISK_SER_2" : "MEMORY_AND_DISK_SER");
    const bumped = rows.map((row) => ++row.n);
    expect([await bumped.sum(), await bumped.sum()]).toEqual([5, 5]);
  });

  test("EXTERNAL is never a hit", async () => {
    const rdd = stamps(sc).persist("EXTERNAL");
    await rdd.count();
    await rdd.count();
    expect(lastJob(sc)).toMatchObject({ cacheHits: 0, cacheMisses: 4, recordsRead: 0 });
  });

  test("empty partitions and class instances are kept", async () => {
    class Box {
      size = 2;
      doubled() {
        return this.size * 2;
      }
    }
    const boxes = sc.parallelize([new Box()], 3).persist("DISK_ONLY_2");
    await boxes.count();
    expect(await boxes.map((box) => box.doubled()).collect()).toEqual([4]);
    expect(lastJob(sc).recordsRead).toBe(0);
  });
});

describe("what a cached partition saves", () => {
  test("the stages behind it", async () => {
    const sums = sc
      .range(0, 100, 1, 2)
      .map((x) => [x % 5, x])
      .reduceByKey(add, 3)
      .cache();
    await sums.count();
    expect(lastJob(sc)).toMatchObject({ tasksRun: 5, cacheHits: 0, cacheMisses: 3 });
    expect(await sums.values().sum()).toBe(4950);
    const { tasksRun, shuffleBytesRead, cacheHits, cacheMisses } = lastJob(sc);
    expect([tasksRun, shuffleBytesRead, cacheHits + cacheMisses]).toEqual([3, 0, 3]);
  });

  test("take(1) stores the whole of its one partition", async () => {
    const rdd = sc.range(0, 30_000, 1, 3).cache();
    expect(await rdd.take(1)).toEqual([0]);
    expect(await rdd.count()).toBe(30_000);
    expect(lastJob(sc).recordsRead).toBe(20_000);
  });

  test("a task that reaches one partition twice computes it once", async () => {
    const rdd = stamps(sc).cache();
    const pairs = await rdd.zip(rdd.map((stamp) => stamp)).collect();
    expect(pairs).toEqual((await rdd.collect()).map((stamp) => [stamp, stamp]));
  });

  test("coalesce, cartesian, zip and join gather blocks from several workers", async () => {
    const [left, right] = [stamps(sc, 2).cache(), stamps(sc, 3).cache()];
    const [lefts, rights] = [await left.collect(), await right.collect()];
    const halves = right.coalesce(2);
    expect(await left.coalesce(1).collect()).toEqual(lefts);
    expect(await left.cartesian(right).collect()).toEqual(lefts.flatMap((a) => rights.map((b) => [a, b])));
    expect(await left.zipPartitions(halves, (a, b) => [...a, ...b]).collect()).toEqual(
      expect.arrayContaining([...lefts, ...rights]),
    );
    const joined = left.keyBy((stamp) => stamp[0]).join(right.keyBy((stamp) => stamp[0]));
    expect((await joined.values().collect()).sort()).toEqual(lefts.map((stamp, index) => [stamp, rights[index]]));
  });
});

describe("preferredLocations", () => {
  test("a stored partition has a stable home, which narrow children and co-partitioned RDDs share", async () => {
    const pairs = sc.range(0, 40, 1, 4).map((x) => [x, x]);
    expect(await pairs.preferredLocations(0)).toEqual([]);
    const stored = pairs.partitionBy(4).cache();
    const homes = await Promise.all([0, 1, 2, 3].map((index) => stored.preferredLocations(index)));
    expect(new Set(homes.flat()).size).toBe(4);
    await stored.count();
    for (const rdd of [stored, stored.filter(() => true), pairs.groupByKey(4), stored.join(stored)]) {
      expect(await rdd.preferredLocations(2)).toEqual(homes[2]);
    }
    expect(await stored.coalesce(2).preferredLocations(1)).toEqual([...homes[2], ...homes[3]]);
  });
});
