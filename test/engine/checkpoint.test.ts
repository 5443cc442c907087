import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { type Context, HashPartitioner, RangePartitioner, type Rdd } from "hibana";
import { beforeEach, describe, expect, test } from "vitest";
import { add, eventually, stamps } from "../persistence/observe.ts";
import { lastJob, newContext, newFolder, onLambda, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context), { speculation: false });
// On Lambda the default is in the deployment's bucket.
beforeEach(() => void (onLambda || sc.setCheckpointDir(newFolder())));

const reopen = <T>(rdd: Rdd<T>, context = sc) => context.checkpointFile<T>(rdd.checkpointPath as string);
const pairsOf = (context: Context) => context.range(0, 60, 1, 3).map((x): [number, number] => [x % 10, x]);

describe("writing", () => {
  test("passes through four states, is written by the first computation, and cuts the lineage", async () => {
    const rdd = stamps(sc);
    const states = [rdd.checkpointState, rdd.checkpoint().checkpointState];
    await rdd.getNumPartitions();
    expect([rdd.checkpointState, rdd.checkpointPath]).toEqual(["marked", undefined]);
    const stopListening = sc.on("stageStart", () => states.push(rdd.checkpointState));
    const records = await rdd.collect();
    stopListening();
    expect([...states, rdd.checkpointState]).toEqual(["initialized", "marked", "in-progress", "checkpointed"]);
    expect(lastJob(sc).tasksRun).toBe(4);
    expect(await rdd.dependencies()).toEqual([]);
    expect([await rdd.collect(), await reopen(rdd).collect()]).toEqual([records, records]);
  });

  test("a cached RDD is written from the cache, even by an action that needs little of it", async () => {
    const rdd = stamps(sc).cache();
    const records = await rdd.collect();
    await rdd.checkpoint().first();
    expect(await reopen(rdd).collect()).toEqual(records);
    await rdd.unpersist();
    expect(await rdd.collect()).toEqual(records);
  });

  test("partitions that take did not need are finished in the background", async () => {
    const rdd = stamps(sc).checkpoint();
    const [first] = await rdd.take(1);
    expect(rdd.checkpointState).toBe("in-progress");
    await eventually(() => expect(rdd.isCheckpointed).toBe(true));
    const records = await reopen(rdd).collect();
    expect([records.length, records[0]]).toEqual([4, first]);
  });

  test("one behind a finished shuffle is written too", async () => {
    const pairs = pairsOf(sc);
    const sums = pairs.reduceByKey(add, 2);
    await sums.count();
    pairs.checkpoint();
    await sums.count();
    await eventually(() => expect(pairs.isCheckpointed).toBe(true));
    expect(await reopen(pairs).values().sum()).toBe(1770);
  });

  test("several in one job, a checkpoint of a checkpointFile, and an empty one", async () => {
    const first = pairsOf(sc).checkpoint();
    const second = first.reduceByKey(add, 2).checkpoint();
    const none = second.filter(() => false).checkpoint();
    expect(await none.count()).toBe(0);
    expect(lastJob(sc).tasksRun).toBe(5);
    const copy = reopen(second).checkpoint();
    await copy.count();
    const sums = await Promise.all([first, second, copy, none].map((rdd) => reopen(rdd).values().sum()));
    expect(sums).toEqual([1770, 1770, 1770, 0]);
  });

  test("stop waits for the background, and a local folder works on either backend", async () => {
    const writer = await newContext({ speculation: false });
    writer.setCheckpointDir(newFolder());
    const rdd = writer.range(0, 30, 1, 3).checkpoint();
    await rdd.first();
    await writer.stop();
    expect(readdirSync(rdd.checkpointPath as string)).toHaveLength(4);
    expect(await reopen(rdd).sum()).toBe(435);
  });
});

describe("the partitioner", () => {
  const byParity = { numPartitions: 2, getPartition: (key: unknown) => Number(key) % 2 };

  test.each([
    ["hash", new HashPartitioner(3)],
    ["range", new RangePartitioner([2, 6])],
    ["custom", byParity],
  ])("a %s one is kept", async (_, partitioner) => {
    const placed = pairsOf(sc).partitionBy(partitioner).checkpoint();
    await placed.count();
    expect(await placed.partitioner()).toEqual(partitioner);
    expect(await placed.reduceByKey(add).lookup(3)).toEqual([168]);
    expect(lastJob(sc)).toMatchObject({ shufflesRun: 0, tasksRun: 1 });

    // A manifest holds no code.
    const opened = reopen(placed);
    expect(await opened.partitioner()).toEqual(partitioner === byParity ? undefined : partitioner);
    expect(await opened.join(placed).count()).toBe(360);
    expect(lastJob(sc).shufflesRun).toBe(partitioner === byParity ? 1 : 0);
  });

  test("keys that a custom one placed are found again, and are not taken for hashed", async () => {
    const placed = pairsOf(sc).partitionBy({ numPartitions: 2, getPartition: (key) => Number(key < 3) });
    await placed.checkpoint().count();
    const opened = reopen(placed);
    await opened.count();
    expect(await opened.join(pairsOf(sc).partitionBy(2), 2).count()).toBe(360);
    expect(await Promise.all([0, 1, 2, 3].map(async (key) => (await opened.lookup(key)).length))).toEqual([6, 6, 6, 6]);
  });

  test("a descending sort's bounds come back through checkpointFile", async () => {
    const sorted = pairsOf(sc).sortByKey(false, 3).checkpoint();
    await sorted.count();
    expect(await reopen(sorted).partitioner()).toEqual(await sorted.partitioner());
    expect(await reopen(sorted).lookup(9)).toEqual([9, 19, 29, 39, 49, 59]);
  });
});

describe("another context", () => {
  test("opens instances when it is given their classes", async () => {
    class Point {
      x = 3;
      squared() {
        return this.x ** 2;
      }
    }
    const points = sc.parallelize([new Point()]).checkpoint();
    await points.count();
    const other = await newContext();
    await expect(reopen(points, other).collect()).rejects.toThrow(/Point/);
    const opened = other.checkpointFile<Point>(points.checkpointPath as string, { classes: [Point] });
    expect(await opened.map((point) => point.squared()).collect()).toEqual([9]);
  });

  test("reuses a named checkpoint under a new parallelism, and reports it", async () => {
    const [name, dir] = [randomUUID(), newFolder()];
    async function run(parallelism: number) {
      const context = await newContext({ parallelism });
      if (!onLambda) context.setCheckpointDir(dir);
      const sums = pairsOf(context).reduceByKey(add).checkpoint(name);
      const joined = await sums.join(pairsOf(context)).values().collect();
      return { joined: joined.sort(), reused: lastJob(context).checkpointsReused, path: sums.checkpointPath };
    }
    const first = await run(1);
    expect([first.reused, first.joined.length]).toEqual([[], 60]);
    expect(await run(3)).toEqual({ ...first, reused: [first.path] });
  });
});

test("an automatic checkpoint cuts a long lineage, and an RDD from before it stays usable", async () => {
  const start = pairsOf(sc).reduceByKey(add, 1);
  const states = [start];
  for (let step = 0; step < 40; step++) states.push(states[step].map(([key, n]) => [key, n + 1]).reduceByKey(add, 1));
  expect(await states[40].values().sum()).toBe(2170);
  expect(lastJob(sc).tasksRun).toBeLessThanOrEqual(45);
  const parents = await Promise.all(states.map((state) => state.dependencies()));
  expect(parents.filter((each) => each.length === 0)).toHaveLength(1);
  expect(await states[3].values().sum()).toBe(1800);
});
