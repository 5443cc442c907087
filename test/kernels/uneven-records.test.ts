import { expect, test } from "vitest";
import { inBatches } from "../../src/core/batches.ts";
import { CombinerTable } from "../../src/kernels/combiner-table.ts";
import { join } from "../../src/kernels/join.ts";
import { columnsOf } from "../../src/kernels/pair-check.ts";
import { ValueSizer } from "../../src/kernels/value-sizer.ts";
import { drain, expectCleanedUp, pairsOf, ROOMY, rig } from "./rig.ts";

const LARGE = 1_000_000;
const text = "x".repeat(LARGE);
const bytes = new Uint8Array(LARGE);

/** Small values, but for one. */
const withOneLarge = (valueFor, position) => pairsOf(5000, (index) => [index, valueFor(index === position)]);
const POSITIONS = [777, 1234, 2500, 4999];

const shapes = Object.entries({
  "a field": (isLarge) => ({ id: 1, body: isLarge ? text : "" }),
  "an element": (isLarge) => [1, isLarge ? text : ""],
  "nested bytes": (isLarge) => ({ parts: [{ data: isLarge ? bytes : null }] }),
  "a Map's value": (isLarge) => new Map([["body", isLarge ? text : ""]]),
});

test.each(shapes)("one large value among small ones is counted once, wherever it is: %s", (_, valueFor) => {
  const counters = [
    (pairs) => ((sizer) => pairs.reduce((sum, [, value]) => sum + sizer.bytesOf(value), 0))(new ValueSizer()),
    (pairs) => {
      const table = new CombinerTable((first) => first, ROOMY);
      table.add({}, columnsOf(pairs), 0, Infinity);
      return table.bytes;
    },
  ];
  for (const count of counters) {
    for (const position of POSITIONS) {
      const addedBytes = count(withOneLarge(valueFor, position)) - count(withOneLarge(valueFor, -1));
      expect(addedBytes).toBeGreaterThan(0.9 * LARGE);
      expect(addedBytes).toBeLessThan(2.2 * LARGE);
    }
  }
});

test("large values count for a combiner only if it keeps them", () => {
  const bytesAfter = (create, merge) => {
    const table = new CombinerTable(merge, ROOMY);
    table.add(
      { create },
      columnsOf(pairsOf(5000, (index) => [index % 1000, index % 500 === 499 ? text : ""])),
      0,
      Infinity,
    );
    return table.bytes;
  };
  expect(
    bytesAfter(
      (value) => [value],
      (list, value) => [...list, value],
    ),
  ).toBeGreaterThan(10 * LARGE);
  expect(
    bytesAfter(
      () => [1],
      ([count]) => [count + 1],
    ),
  ).toBeLessThan(LARGE);
});

test("a circular value is sized", () => {
  const value = { next: {}, all: new Set() };
  value.next = value;
  value.all.add(value);
  expect(new ValueSizer().bytesOf(value)).toBeLessThan(1000);
});

test("an anti join holds only the keys of its right side, however hot they are", async () => {
  const hot = pairsOf(30_000, (index) => ["hot", index]);
  const context = rig(100_000);
  const kept = join(inBatches([...hot, ["cold", 1]]), inBatches(hot), { type: "anti", build: "right" }, context);
  expect(await drain(kept)).toEqual([["cold", 1]]);
  expect(context.spill.spilledBytes).toBe(0);
  expectCleanedUp(context);
});
