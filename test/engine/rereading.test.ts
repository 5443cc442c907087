// An action that reads an RDD twice sees the same records both times, whoever draws the random numbers.
import dayjs from "dayjs";
import type { Context } from "hibana";
import _ from "lodash";
import { describe, expect, test } from "vitest";
import { lastJob, newContext, newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

/** Nothing in this code names a source of random numbers. */
const unseenDraw = () => _.invoke(Math, "random");

describe.each([
  ["Math.random", () => Math.random()],
  ["a package", unseenDraw],
])("both readings agree on what %s draws", (_name, draw) => {
  const drawn = () => sc.range(0, 100, 1, 4).map((x) => [draw(), x]);

  test("in a join", async () => {
    const rows = drawn();
    const joined = rows.mapValues((x) => x + 1).join(rows.mapValues((x) => -x));
    const sums = joined.map(([, [a, b]]) => a + b);
    expect([await sums.sum(), await sums.sum(), rows.storageLevel]).toEqual([100, 100, undefined]);
  });

  test("in a join of a cached RDD", async () => {
    const rows = drawn().persist("MEMORY_ONLY");
    expect(await rows.join(rows.mapValues((x) => -x)).count()).toBe(100);
  });

  test("in cartesian", async () => {
    const pairs = drawn().cartesian(sc.range(0, 3, 1, 3));
    expect(await pairs.keys().distinct().count()).toBe(100);
  });

  test("in zip", async () => {
    const rows = drawn().keys();
    const pairs = rows.zip(rows.map((x) => -x));
    expect(await pairs.filter(([a, b]) => a === -b).count()).toBe(100);
  });

  test("in subtract", async () => {
    const rows = drawn();
    expect(await rows.subtract(rows.filter(([, x]) => x >= 10)).count()).toBe(10);
  });

  test("in a union of two filters", async () => {
    const rows = drawn();
    const halves = rows.filter(([key]) => key < 0.5).union(rows.filter(([key]) => key >= 0.5));
    expect(_.sortBy(await halves.values().collect())).toEqual(_.range(100));
  });

  test("in a histogram", async () => {
    const tailed = drawn().map(([key]) => 1 / key);
    for (let round = 0; round < 8; round++) expect(_.sum((await tailed.histogram(3))[1])).toBe(100);
  });

  test("but a union of an RDD with itself draws twice, as in Spark", async () => {
    const rows = drawn();
    expect(await rows.union(rows).distinct().count()).toBe(200);
  });
});

test("both readings agree on what a record's method draws", async () => {
  const own = await newContext();
  class Die {
    roll() {
      return Math.random();
    }
  }
  const rows = own.parallelize([new Die(), new Die()], 2).map((die) => [die.roll(), 1]);
  expect(await rows.join(rows.mapValues((x) => -x)).count()).toBe(2);
});

test("both readings agree where the job reads only some folders and fields", async () => {
  const dir = `${newFolder()}/rows`;
  const saved = sc.range(0, 40, 1, 2).map((id) => ({ id, day: `d${id % 2}`, unused: "x" }));
  await saved.saveAsParquetFile(dir, { partitionBy: ["day"] });
  const day = sc.parquetFile(dir).filter((row) => row.day === "d0");
  const shuffled = day.keyBy((row) => row.id).partitionBy(2);
  for (const source of [day, shuffled.values()]) {
    const rows = source.map((row) => [Math.random(), row]);
    const ids = rows.mapValues((row) => row.id);
    expect(await ids.join(rows.mapValues((row) => -row.id)).count()).toBe(20);
  }
});

test("unpersist frees the stored reading, so the next action draws anew", async () => {
  const rows = sc.range(0, 4, 1, 2).map(unseenDraw);
  const pairs = rows.zip(rows);
  const first = await pairs.collect();
  expect(await pairs.collect()).toEqual(first);
  await rows.unpersist();
  expect(await pairs.collect()).not.toEqual(first);
});

test("code that is proven to repeat is computed twice, and nothing is stored", async () => {
  const rows = sc.range(0, 4, 1, 2).map((x) => x + 1);
  expect(await rows.cartesian(rows).count()).toBe(16);
  expect(lastJob(sc).cacheMisses).toBe(0);
});

describe("records that cannot be stored are computed twice, and compared", () => {
  const readTwice = {
    join: (rows) => rows.mapValues(Number).join(rows.mapValues((at) => -at)),
    zip: (rows) => rows.keys().zip(rows.keys()),
    cartesian: (rows) => rows.keys().cartesian(sc.range(0, 1, 1, 3)),
  };
  const rowsOf = (make) => sc.range(0, 6000, 1, 2).map(make);

  test.each(Object.entries(readTwice))("%s works if they are the same", async (_name, read) => {
    expect(await read(rowsOf((x) => [x, dayjs(x)])).count()).toBe(6000);
    expect(await read(rowsOf((x) => [x, x % 3000 < 2900 ? x : dayjs(x)])).count()).toBe(6000);
  });

  const drawing = {
    "beside a library's object": (x) => [unseenDraw(), dayjs(x)],
    "inside one": (x) => [x, dayjs(unseenDraw() * 1e12)],
    "long before the first": (x) => (x % 3000 < 2900 ? [x === 0 ? unseenDraw() : x, x] : [x, dayjs(x)]),
  };
  test.each(Object.entries(drawing))("a draw %s is refused", async (_name, make) => {
    for (const read of [readTwice.join, readTwice.zip]) {
      await expect(read(rowsOf(make)).count()).rejects.toThrow(/map were needed twice, and differed.*plain data/);
    }
  });

  test("also if the action stops early", async () => {
    await expect(readTwice.zip(rowsOf(drawing["inside one"])).take(1)).rejects.toThrow(/differed/);
  });
});
