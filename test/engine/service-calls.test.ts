import { inspect } from "node:util";
import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, shareContext } from "../support/contexts.ts";
import { call, callServer } from "./support/call-server.ts";

let sc: Context;
shareContext((context) => (sc = context));

test("tryMap calls once for each record, though both results are used at once", async () => {
  const { url, seen } = await callServer({});
  const { ok, failed } = sc
    .range(0, 6, 1, 2)
    .map((id) => ({ id, note: "kept" }))
    .tryMap(async (row) => {
      await call(url, row.id);
      row.note = "changed";
      if (row.id === 3) throw Object.assign(new RangeError("no"), { status: 404, socket: () => {} });
      return row.id;
    });
  expect(await Promise.all([ok.collect(), failed.collect()])).toEqual([
    [0, 1, 2, 4, 5],
    [{ record: { id: 3, note: "kept" }, error: { name: "RangeError", message: "no", status: 404 } }],
  ]);
  expect([await ok.count(), seen.paths.length]).toEqual([5, 6]);
});

test("an error that retryIf turns down repeats neither its call nor its task", async () => {
  const { url, seen } = await callServer({});
  const fail = async (id: number) => {
    await call(url, id);
    throw Object.assign(new Error("refused"), { status: id });
  };
  const options = { retries: 1, retryIf: (error: { status?: number }) => error.status === 503 };
  await expect(sc.parallelize([404], 1).map(fail, options).count()).rejects.toThrow("refused");
  expect(seen.paths.length).toBe(1);
  expect(await sc.parallelize([503], 1).tryMap(fail, options).failed.count()).toBe(1);
  expect(seen.paths.length).toBe(3);
});

test("ratePerSecond holds over all tasks, and over actions that run at once", async () => {
  const times = sc.range(0, 20, 1, 2).map(() => Date.now(), { ratePerSecond: 100 });
  const all = (await Promise.all([times.collect(), times.collect()])).flat();
  // Each task has 50 calls a second, so its ten span 180 ms. The actions take turns.
  expect(Math.max(...all) - Math.min(...all)).toBeGreaterThan(330);
  expect(() => times.map(String, { ratePerSecond: 0 })).toThrow("ratePerSecond must be");
});

test.each<[string, (url: string) => Rdd<unknown>]>([
  ["source", (url) => sc.source({ partitions: 4, maxTasks: 1, read: async (part) => [await call(url, part)] })],
  [
    "mapPartitions",
    (url) => sc.range(0, 4, 1, 4).mapPartitions(async ([id]) => [await call(url, id)], { maxTasks: 1 }),
  ],
])("%s takes maxTasks", async (_, define) => {
  const { url, seen } = await callServer({ delayMs: () => 20 });
  const rdd = define(url);
  expect([await rdd.count(), seen.mostOpen]).toEqual([4, 1]);
  // Stages that compute the same operator share its limit, in one action or in several.
  const joined = rdd.keyBy(() => 0).join(rdd.keyBy(() => 1));
  expect([await Promise.all([joined.count(), rdd.count()]), seen.mostOpen]).toEqual([[0, 4], 1]);
});

test.each<[string, (row: { id: number }) => unknown]>([
  ["throws", (row) => row.id === 2 && JSON.parse("{")],
  ["is async", async (row) => row.id === 2 && JSON.parse("{")],
  ["returns a promise", (row) => row.id === 2 && Promise.reject(new Error("no"))],
])("the error has the record, and prints nothing of it, when the function %s", async (_, check) => {
  const rows = sc.range(0, 4, 1, 1).map((id) => ({ id, card: `secret-${id}`, long: "x".repeat(1e6) }));
  const error = await rows
    .filter(check)
    .collect()
    .catch((thrown) => thrown);
  expect(error.record).toEqual({ id: 2, card: "secret-2", long: `${"x".repeat(2000)}…` });
  expect(inspect([error, lastJob(sc)], { depth: null })).not.toContain("secret-2");
});

const addOrFail = (total: number, n: number) => (n === 2 ? JSON.parse("{") : total + n);
const rankOrFail = (n: number) => addOrFail(0, n);

test.each<[string, (numbers: Rdd<number>) => Promise<unknown>, unknown]>([
  ["reduce", (numbers) => numbers.reduce(addOrFail), 2],
  ["aggregate after a map", (numbers) => numbers.map((n) => n + 1).aggregate(0, addOrFail, Math.max), 2],
  ["top", (numbers) => numbers.top(1, rankOrFail), 2],
  [
    "reduceByKey",
    (numbers) =>
      numbers
        .keyBy(() => "k")
        .reduceByKey(addOrFail)
        .count(),
    ["k", 2],
  ],
  ["foldByKey", (numbers) => numbers.keyBy(String).foldByKey(0, addOrFail).count(), ["2", 2]],
  [
    "topByKey",
    (numbers) =>
      numbers
        .keyBy(() => "k")
        .topByKey(1, rankOrFail)
        .count(),
    ["k", 2],
  ],
])("the error has the record at which the function of %s threw", async (_, act, record) => {
  await expect(act(sc.range(0, 4, 1, 1))).rejects.toHaveProperty("record", record);
});

test("the error has the record at which a generator threw", async () => {
  function* plain(id: number) {
    yield id === 2 ? JSON.parse("{") : id;
  }
  async function* waiting(id: number) {
    yield* plain(id);
  }
  for (const expand of [plain, waiting]) {
    await expect(sc.range(0, 4, 1, 1).flatMap(expand).count()).rejects.toHaveProperty("record", 2);
  }
});
