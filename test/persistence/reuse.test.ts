import { existsSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Context, ContextOptions, Rdd } from "hibana";
import lodash from "lodash";
import { describe, expect, test, vi } from "vitest";
import { lastJob, newContext, newFolder } from "../support/contexts.ts";
import { add, filesIn, newCounter } from "./observe.ts";

type Program = (sc: Context) => Rdd<unknown>;

/** Runs a program in a new context, as a rerun would. */
async function run(dir: string, program: Program, options: ContextOptions = {}) {
  const sc = await newContext({ parallelism: 1, ...options });
  sc.setCheckpointDir(dir);
  const records = await program(sc).collect();
  await sc.stop();
  return { records, reused: lastJob(sc).checkpointsReused.length };
}

const one = (sc: Context) => sc.parallelize([1], 1);

test("an unchanged program skips the work, though its functions write to a file", async () => {
  const dir = newFolder();
  const { numbers, computations } = newCounter();
  const program: Program = (sc) => numbers(sc).checkpoint("numbers");
  const first = await run(dir, program);
  expect(await run(dir, program)).toEqual({ records: first.records, reused: 1 });
  expect([first.reused, computations()]).toEqual([0, 4]);
});

describe("a change is never hidden by reuse", () => {
  const timesTwo = (x: number) => x * 2;
  const timesThree = (x: number) => x * 3;
  const withHelper = (helper: (x: number) => number) => (sc: Context) => one(sc).map((x) => helper(x));
  const withFactor = (factor: number) => (sc: Context) => one(sc).map((x) => x * factor);
  const withBroadcast = (factor: number) => (sc: Context) => {
    const shared = sc.broadcast(factor);
    return one(sc).map((x) => x * shared.value);
  };
  const calling = (record: { value(): number }) => (sc: Context) => sc.parallelize([record]).map((r) => r.value());
  const scaledBy = (factor: number) =>
    new (class Scaled {
      value() {
        return factor;
      }
    })();
  const Two = class Named {
    value() {
      return 2;
    }
  };
  const Three = class Named {
    value() {
      return 3;
    }
  };

  test.each<[string, Program, Program]>([
    ["code", (sc) => one(sc).map((x) => x * 2), (sc) => one(sc).map((x) => x * 3)],
    ["a helper", withHelper(timesTwo), withHelper(timesThree)],
    ["a captured value", withFactor(2), withFactor(3)],
    ["a broadcast", withBroadcast(2), withBroadcast(3)],
    ["the items", (sc) => sc.parallelize([2]), (sc) => sc.parallelize([3])],
    ["a method of the records' class", calling(new Two()), calling(new Three())],
    ["what such a method captures", calling(scaledBy(2)), calling(scaledBy(3))],
  ])("%s", async (_, before, after) => {
    const dir = newFolder();
    const runNamed = (program: Program) => run(dir, (sc) => program(sc).checkpoint("step"));
    expect(await runNamed(before)).toEqual({ records: [2], reused: 0 });
    expect(await runNamed(after)).toEqual({ records: [3], reused: 0 });
    expect(await runNamed(after)).toEqual({ records: [3], reused: 1 });
  });

  test("a custom partitioner's code", async () => {
    const dir = newFolder();
    const placedIn = (partition: number) => (sc: Context) =>
      one(sc)
        .keyBy(String)
        .partitionBy({ numPartitions: 2, getPartition: () => partition })
        .checkpoint("step")
        .mapPartitionsWithIndex((index, pairs) => pairs.map(() => index));
    await run(dir, placedIn(0));
    expect(await run(dir, placedIn(1))).toEqual({ records: [1], reused: 0 });
    expect(await run(dir, placedIn(1))).toEqual({ records: [1], reused: 1 });
  });

  test("env, which is not stored", async () => {
    const dir = newFolder();
    const program: Program = (sc) =>
      one(sc)
        .map(() => process.env.SECRET?.length)
        .checkpoint("step");
    await run(dir, program, { env: { SECRET: "hunter2" } });
    expect(await run(dir, program, { env: { SECRET: "hunter22" } })).toEqual({ records: [8], reused: 0 });
  });

  test("an input that was rewritten after its records were cached", async () => {
    const [dir, input] = [newFolder(), join(newFolder(), "a.txt")];
    function put(text: string) {
      writeFileSync(input, text);
      utimesSync(input, 1000, 1000);
    }
    put("old");
    const sc = await newContext({ parallelism: 1 });
    sc.setCheckpointDir(dir);
    const lines = sc.textFile(input).cache();
    await lines.count();
    put("new");
    expect(await lines.checkpoint("step").collect()).toEqual(["old"]);
    await sc.stop();
    expect(await run(dir, (later) => later.textFile(input).cache().checkpoint("step"))).toEqual({
      records: ["new"],
      reused: 0,
    });
  });

  test("an input's size, time or content alone, or another input in its folder", async () => {
    const [dir, inputs] = [newFolder(), newFolder()];
    const program: Program = (sc) => sc.textFile(inputs).checkpoint("step");
    async function runWith(name: string, text: string, seconds: number) {
      writeFileSync(join(inputs, name), text);
      utimesSync(join(inputs, name), seconds, seconds);
      return run(dir, program);
    }
    await runWith("a.txt", "a", 1000);
    expect(await run(dir, program)).toEqual({ records: ["a"], reused: 1 });
    expect(await runWith("a.txt", "z", 1000)).toEqual({ records: ["z"], reused: 0 });
    expect(await runWith("a.txt", "b", 2000)).toEqual({ records: ["b"], reused: 0 });
    expect(await runWith("a.txt", "cc", 2000)).toEqual({ records: ["cc"], reused: 0 });
    expect(await runWith("b.txt", "d", 2000)).toEqual({ records: ["cc", "d"], reused: 0 });
  });

  test("the version of a checkpoint further back", async () => {
    const dir = newFolder();
    const program = (version: string) => (sc: Context) =>
      one(sc).checkpoint("table", { version }).map(timesTwo).checkpoint("doubled", { version: "same" });
    await run(dir, program("monday"));
    expect((await run(dir, program("tuesday"))).reused).toBe(0);
  });
});

describe("a lineage that reads the outside world is reused only with an equal version", () => {
  const readNow = (table: string) => readFileSync(table, "utf8");
  /** Nothing in its code shows that it reads. */
  const readLater = (table: string) => process.getBuiltinModule("node:fs/promises").readFile(table, "utf8");

  test.each<[string, (sc: Context, table: string) => Rdd<unknown>]>([
    ["a custom source", (sc, table) => sc.source({ partitions: [0], read: () => [readNow(table)] })],
    ["an async function", (sc, table) => one(sc).map(async () => readLater(table))],
    ["pipe", (sc, table) => one(sc).pipe("cat", ["--", table])],
    ["a synchronous read", (sc, table) => one(sc).map(() => readNow(table))],
    ["getBuiltinModule", (sc, table) => one(sc).map(() => process.getBuiltinModule("fs").readFileSync(table, "utf8"))],
    [
      "a promise behind a shuffle",
      (sc, table) =>
        one(sc)
          .map(() => readLater(table))
          .repartition(1),
    ],
    ["a promise for a partition", (sc, table) => one(sc).mapPartitions(() => readLater(table).then((text) => [text]))],
    [
      "a worker's own client",
      (sc, table) => {
        const client = sc.perWorker(() => readNow(table));
        return one(sc).map(() => client.value);
      },
    ],
  ])("%s", async (_, read) => {
    const [dir, table] = [newFolder(), join(newFolder(), "table")];
    async function runOn(day: string, version?: string) {
      writeFileSync(table, day);
      return (await run(dir, (sc) => read(sc, table).checkpoint("table", { version }))).records[0];
    }
    expect([await runOn("mon"), await runOn("tue")]).toEqual(["mon", "tue"]);
    expect([await runOn("wed", "1"), await runOn("thu", "1"), await runOn("fri", "2")]).toEqual(["wed", "wed", "fri"]);
  });

  test.each<[string, () => unknown]>([
    ["the clock", () => Date.now()],
    ["the package lodash", () => lodash.now()],
  ])("%s, which a warning names", async (cause, now) => {
    const dir = newFolder();
    const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    const program: Program = (sc) => one(sc).map(now).checkpoint("now");
    const [first, second] = [await run(dir, program), await run(dir, program)];
    expect(second.records[0]).toBeGreaterThan(first.records[0] as number);
    expect(warn).toHaveBeenCalledWith(
      expect.stringContaining(`"now" is computed again by every run, because its lineage uses ${cause} `),
    );
    warn.mockRestore();
  });

  test("random numbers do not count", async () => {
    const dir = newFolder();
    const program: Program = (sc) =>
      one(sc)
        .map(() => Math.random())
        .checkpoint("drawn");
    const { records } = await run(dir, program);
    expect(await run(dir, program)).toEqual({ records, reused: 1 });
  });

  test("a promise before the checkpoint counts, whatever comes after it", async () => {
    const dir = newFolder();
    const program: Program = (sc) =>
      one(sc)
        .map((x) => Promise.resolve(x))
        .checkpoint("step")
        .map(async (x) => x);
    await run(dir, program);
    expect((await run(dir, program)).reused).toBe(0);
  });

  test.each([
    ["an async function", async (x: number) => x],
    ["a promise", (x: number) => Promise.resolve(x)],
  ])("%s after the checkpoint does not count", async (_, call) => {
    const dir = newFolder();
    const program: Program = (sc) =>
      one(sc)
        .map((x) => x + 1)
        .checkpoint("step")
        .map(call);
    await run(dir, program);
    expect(await run(dir, program)).toEqual({ records: [2], reused: 1 });
  });
});

describe("under a new parallelism", () => {
  const pairs = (sc: Context) => sc.range(0, 600, 1, 8).map((x): [number, number] => [(x * 7) % 600, x]);

  test("a sorted checkpoint and its parent agree on their bounds", async () => {
    const dir = newFolder();
    const program: Program = (sc) => {
      const sorted = pairs(sc).sortByKey();
      return sorted
        .mapValues((x) => -x)
        .checkpoint("negated")
        .join(sorted)
        .mapValues(([a, b]) => a + b)
        .values();
    };
    for (const parallelism of [1, 3]) {
      expect((await run(dir, program, { parallelism })).records).toEqual(new Array(600).fill(0));
    }
  });

  test("an RDD that is already in use keeps its partitions", async () => {
    const [dir, input] = [newFolder(), join(newFolder(), "input.txt")];
    writeFileSync(input, `${"x".repeat(99)}\n`.repeat(100_000));
    for (const parallelism of [3, 1]) {
      const sc = await newContext({ parallelism });
      sc.setCheckpointDir(dir);
      const lengths = sc.textFile(input).map((line) => line.length);
      const child = lengths.map(() => 1);
      await child.count();
      lengths.checkpoint("lengths");
      expect(await child.reduce(add)).toBe(100_000);
    }
  });
});

test("reuse that a question brought about is reported by the next action", async () => {
  const dir = newFolder();
  await run(dir, (sc) => one(sc).checkpoint("step"));
  const sc = await newContext();
  sc.setCheckpointDir(dir);
  const rdd = one(sc).checkpoint("step");
  await rdd.getNumPartitions();
  await rdd.count();
  await rdd.count();
  expect(sc.jobs.map((job) => job.checkpointsReused)).toEqual([[rdd.checkpointPath], []]);
});

test("two equal RDDs with one name do not delete each other's parts", async () => {
  const sc = await newContext();
  sc.setCheckpointDir(newFolder());
  const both = sc.union([0, 1].map(() => sc.range(0, 10, 1, 2).checkpoint("twin")));
  expect([await both.sum(), await both.sum(), await both.sum()]).toEqual([90, 90, 90]);
});

test("any name stays one folder inside the directory", async () => {
  const dir = join(newFolder(), "inner");
  for (const name of ["../escape", "..", "é".repeat(300)]) await run(dir, (sc) => one(sc).checkpoint(name));
  expect([filesIn(dir, /manifest/).length, existsSync(join(dir, "../escape"))]).toEqual([3, false]);
});

test("a job that fails keeps the checkpoints that it had filled", async () => {
  const dir = newFolder();
  const { numbers, computations } = newCounter();
  const program = (fails: boolean) => (sc: Context) =>
    numbers(sc)
      .checkpoint("numbers")
      .repartition(1)
      .map((x) => (fails ? JSON.parse("{") : x));
  await expect(run(dir, program(true))).rejects.toThrow(/JSON/);
  expect([(await run(dir, program(false))).reused, computations()]).toEqual([1, 4]);
});
