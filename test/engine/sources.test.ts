import type { Context } from "hibana";
import { expect, test, vi } from "vitest";
import { newContext, shareContext } from "../support/contexts.ts";
import { call, callServer } from "./support/call-server.ts";

let sc: Context;
shareContext((context) => (sc = context));

test("parallelize slices as Spark does, and copies its items", async () => {
  const items = [1, 2, 3, 4, 5].map((n) => ({ n }));
  const rdd = sc.parallelize(items, 3).map(({ n }) => n);
  items[0].n = 9;
  expect(await rdd.glom().collect()).toEqual([[1], [2, 3], [4, 5]]);
  expect(await sc.parallelize(new Set("ab")).getNumPartitions()).toBe(sc.defaultParallelism);
});

test("range counts up, down and not at all", async () => {
  const all = sc.union([sc.range(0, 7, 3, 2), sc.range(5, 0, -2, 1), sc.range(3, 3, 1, 1), sc.emptyRdd<number>()]);
  expect(await all.glom().collect()).toEqual([[0], [3, 6], [5, 3, 1], []]);
  expect(await sc.union([]).collect()).toEqual([]);
});

test("a custom source reads each described partition, with its own `this`", async () => {
  const table = {
    prefix: "row",
    partitions: [{ from: 0 }, { from: 10 }],
    async *read({ from }: { from: number }, task: { partition: number; attempt: number }) {
      yield `${this.prefix} ${from} ${task.partition} ${task.attempt}`;
    },
    preferredLocations: ({ from }: { from: number }) => [`shard-${from}`],
  };
  const rows = sc.source(table);
  table.prefix = "changed";
  expect(await rows.collect()).toEqual(["row 0 0 0", "row 10 1 0"]);
  expect(await rows.preferredLocations(1)).toEqual(["shard-10"]);
  expect(await rows.dependencies()).toEqual([]);
});

test("a custom source may be an instance of a class", async () => {
  class Multiples {
    readonly partitions = 2;
    readonly #factor = 7;
    read(partition: number) {
      return [this.#factor * partition];
    }
  }
  expect(await sc.source(new Multiples()).collect()).toEqual([0, 7]);
});

test("a take reads little of an endless source, and runs its finally", async () => {
  const { url, seen } = await callServer();
  const endless = sc.source({
    partitions: 3,
    async *read(partition) {
      try {
        for (;;) yield await call(url, `row-${partition}`);
      } finally {
        await call(url, "closed");
      }
    },
  });
  expect(await endless.take(2)).toEqual([1, 2]);
  expect(seen.paths.length).toBeLessThan(6);
  expect(new Set(seen.paths)).toEqual(new Set(["row-0", "closed"]));
});

test("cancelling runs a source's finally", async () => {
  const { url, seen } = await callServer({ delayMs: () => 20 });
  const controller = new AbortController();
  const own = await newContext({ signal: controller.signal });
  const endless = own.source({
    partitions: 1,
    async *read() {
      try {
        for (;;) yield await call(url, "row");
      } finally {
        await call(url, "closed");
      }
    },
  });
  const rejection = expect(endless.count()).rejects.toMatchObject({ code: "CANCELLED" });
  await vi.waitFor(() => expect(seen.paths).toContain("row"), 60_000);
  controller.abort();
  await rejection;
  await vi.waitFor(() => expect(seen.paths).toContain("closed"), 60_000);
});
