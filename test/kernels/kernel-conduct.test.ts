import { describe, expect, test } from "vitest";
import { gather, inBatches, recordsOf } from "../../src/core/batches.ts";
import { bufferRecords } from "../../src/kernels/bucket-writer.ts";
import { combineByKey, combinePartially } from "../../src/kernels/combine.ts";
import { CombinerTable } from "../../src/kernels/combiner-table.ts";
import { cogroup, groupByKey } from "../../src/kernels/group.ts";
import { join } from "../../src/kernels/join.ts";
import { columnsOf } from "../../src/kernels/pair-check.ts";
import { unpinned } from "../../src/kernels/pinned-strings.ts";
import { sortByKey } from "../../src/kernels/sort.ts";
import { drain, expectCleanedUp, pairsOf, ROOMY, rig } from "./rig.ts";

const summing = { merge: (a, b) => a + b };
const manyKeys = pairsOf(6000, (index) => [`key-${(index * 7919) % 3000}`, index]);
const TIGHT = 100_000;

const kernels = {
  combineByKey: (input, context) => combineByKey(input, summing, context),
  groupByKey,
  cogroup: (input, context) => cogroup([inBatches(manyKeys), input], context),
  "join's held side": (input, context) => join(input, inBatches(manyKeys), { type: "full", build: "left" }, context),
  "join's other side": (input, context) => join(input, inBatches(manyKeys), { type: "full", build: "right" }, context),
  sortByKey: (input, context) => sortByKey(input, true, context),
};

describe.each(Object.entries(kernels))("%s", (_, kernel) => {
  test("writes nothing when the data fits", async () => {
    const context = rig(ROOMY);
    await drain(kernel(inBatches(manyKeys), context));
    expect(context.spill.spilledBytes).toBe(0);
  });

  test("spills alike and gives the same order, however its input is batched", async () => {
    const [first, second] = [rig(TIGHT), rig(TIGHT)];
    const output = await drain(kernel(inBatches(manyKeys, 1024), first));
    expect((await drain(kernel(inBatches(manyKeys, 37), second))).join()).toBe(output.join());
    expect(first.spill.spilledBytes).toBeGreaterThan(0);
    expect(second.spill.spilledBytes).toBe(first.spill.spilledBytes);
  });

  test("cleans up when its reader leaves early", async () => {
    const context = rig(TIGHT);
    for await (const _ of kernel(inBatches(manyKeys), context)) break;
    expect(context.spill.spilledBytes).toBeGreaterThan(0);
    expectCleanedUp(context);
  });

  test("stops when it is cancelled, and cleans up", async () => {
    const context = rig(TIGHT);
    async function* input() {
      yield* inBatches(manyKeys);
      context.aborter.abort(new Error("stop"));
      yield* inBatches(manyKeys);
    }
    await expect(gather(kernel(input(), context))).rejects.toThrow("stop");
    expectCleanedUp(context);
  });

  test.each([
    ["ab", "'ab'"],
    [[1, 2, 3], "an array of 3"],
    [null, "null"],
  ])("refuses the record %j, spilled or not", async (record, words) => {
    for (const context of [rig(ROOMY), rig(TIGHT)]) {
      const failure = { code: "BAD_VALUE", message: expect.stringContaining(words) };
      await expect(gather(kernel(inBatches([...manyKeys, record]), context))).rejects.toMatchObject(failure);
      expectCleanedUp(context);
    }
  });
});

test("kernels in one pipeline share a tight budget", async () => {
  const context = rig(TIGHT);
  const sums = combineByKey(inBatches(manyKeys), summing, context);
  const joined = join(sums, groupByKey(inBatches(manyKeys), context), { type: "inner", build: "left" }, context);
  const rows = await drain(sortByKey(joined, true, context));
  expect(rows.map(([key]) => key)).toEqual([...new Set(manyKeys.map(([key]) => key))].sort());
  expect(rows.filter(([, [sum, values]]) => sum !== values[0] + values[1])).toEqual([]);
  expectCleanedUp(context);
});

test.each([combineByKey, combinePartially])("a promise from a combine function is refused (%#)", async (kernel) => {
  const failing = () => Promise.reject(new Error("never awaited"));
  for (const functions of [{ merge: failing }, { create: failing, ...summing }]) {
    await expect(gather(kernel(inBatches(manyKeys), functions, rig(ROOMY)))).rejects.toThrow("returned a promise");
  }
});

test.each([
  ["every key alike", (index) => index % 5000],
  ["one hot key among many", (index) => (index % 2 === 0 ? -1 : index)],
  ["a key that turns hot late", (index) => (index < 50_000 ? index : -1)],
])("combiners that grow are accounted for: %s", (_, keyAt) => {
  const table = new CombinerTable((list) => list.push("x".repeat(250)) && list, 80 * 1024 ** 2);
  const pairs = pairsOf(100_000, (index) => [keyAt(index), new Uint8Array(0)]);
  table.add({ create: () => [] }, columnsOf(pairs), 0, Infinity);
  const addedBytes = (pairs.length - table.keys.keys.length) * 280;
  const fixedBytes = table.keys.keys.length * 130;
  expect(table.bytes / (addedBytes + fixedBytes)).toBeGreaterThan(0.6);
  expect(table.bytes / (addedBytes + fixedBytes)).toBeLessThan(1.6);
});

describe("one hot key", () => {
  const hot = pairsOf(30_000, (index) => [index % 10 === 0 ? index : "hot", index]);

  test("is grouped though it passes the budget", async () => {
    const groups = new Map(await drain(groupByKey(inBatches(hot), rig(TIGHT))));
    expect(groups.size).toBe(3001);
    expect(groups.get("hot")).toEqual(hot.filter(([key]) => key === "hot").map(([, value]) => value));
  });

  test("that no worker could hold is named", async () => {
    const context = rig(TIGHT, 500_000);
    await expect(gather(groupByKey(inBatches(hot), context))).rejects.toMatchObject({
      code: "TOO_LARGE",
      message: expect.stringMatching(/key 'hot' has at least \d+ values and takes at least 0\.5 MB/),
    });
    expectCleanedUp(context);
  });

  test.each(["left", "right"] as const)("is joined without being held, building on the %s", async (build) => {
    const few = pairsOf(2, (index) => ["hot", index]);
    const joined = join(inBatches(hot), inBatches(few), { type: "inner", build }, rig(TIGHT, TIGHT));
    expect(new Set((await drain(joined)).map(String)).size).toBe(2 * 27_000);
  });
});

test.each(Object.entries(kernels))("%s gives large records in small batches", async (_, kernel) => {
  const large = pairsOf(200, (index) => [`key-${index}`, "x".repeat(100_000)]);
  for await (const batch of kernel(inBatches(large, 10), rig(ROOMY))) {
    expect(recordsOf(batch).filter((pair) => String(pair).length > 100_000).length).toBeLessThanOrEqual(40);
  }
});

test.each([ROOMY, 20_000])("a record buffer of %d bytes replays fresh copies", async (limit) => {
  const context = rig(limit);
  const records = Array.from({ length: 5000 }, (_, id) => ({ id }));
  const buffer = await bufferRecords(inBatches(records), context);
  for (const record of await drain(buffer.replay())) record.id = -1;
  expect(await drain(buffer.replay())).toEqual(records);
  expect(context.spill.spilledBytes > 0).toBe(limit !== ROOMY);
  await buffer.dispose();
  expectCleanedUp(context);
});

test("unpinning changes no value, even a frozen or circular one", () => {
  const text = "a line that is long enough to be sliced".slice(2);
  const value = { text, frozen: Object.freeze([text]), self: {} };
  value.self = value;
  expect(unpinned(value)).toBe(value);
  expect(value).toEqual({ text, frozen: [text], self: value });
});

test("changing a joined key does not hide later matches", async () => {
  const streamed = pairsOf(3, (index) => [["GET", 200], index]);
  const held = inBatches([[["GET", 200], "ok"]]);
  const values = [];
  for await (const batch of join(held, inBatches(streamed, 1), { type: "inner", build: "left" }, rig(ROOMY))) {
    for (const [key, both] of batch) values.push([key.pop(), ...both]);
  }
  expect(values).toEqual([0, 1, 2].map((index) => [200, "ok", index]));
});

test("a join gives one pair's matches across batches, large ones in small batches", async () => {
  const held = pairsOf(3000, (index) => [index % 2, index < 100 ? "x".repeat(100_000) : ""]);
  const streamed = pairsOf(600, (index) => [index % 300, index]);
  let matches = 0;
  for await (const batch of join(inBatches(held), inBatches(streamed), { type: "inner", build: "left" }, rig(ROOMY))) {
    expect(batch.filter(([, [text]]) => text !== "").length).toBeLessThanOrEqual(11);
    matches += batch.length;
  }
  expect(matches).toBe(4 * 1500);
});
