import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import fc from "fast-check";
import { afterAll, expect } from "vitest";
import { BATCH_RECORDS, type Pair, recordsOf } from "../../src/core/batches.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { keysEqual } from "../../src/core/key-equality.ts";
import { MemoryBudget } from "../../src/kernels/memory-budget.ts";
import { SpillSpace } from "../../src/kernels/spill-space.ts";
import { DiskStore } from "../../src/storage/disk-store.ts";

export const ROOMY = 1024 ** 3;

const root = mkdtempSync(path.join(tmpdir(), "hibana-kernels-"));
afterAll(() => rmSync(root, { recursive: true, force: true }));

/** A task's context, with a folder of its own. */
export function rig(limitBytes, largestGroupBytes?) {
  const folder = mkdtempSync(path.join(root, "task-"));
  const store = new DiskStore();
  const aborter = new AbortController();
  return {
    memory: new MemoryBudget(limitBytes, largestGroupBytes),
    spill: new SpillSpace({ store, classes: NO_CLASSES, folder }),
    classes: NO_CLASSES,
    signal: aborter.signal,
    aborter,
    store,
    folder,
  };
}

export function expectCleanedUp(context) {
  expect(readdirSync(context.folder)).toEqual([]);
  expect(context.memory.usedBytes).toBe(0);
}

/** All the records, once it is sure that each batch was of a proper size. */
export async function drain(batches) {
  const records = [];
  for await (const batch of batches) {
    expect(batch.length).toBeGreaterThan(0);
    expect(batch.length).toBeLessThanOrEqual(BATCH_RECORDS);
    records.push(...recordsOf(batch));
  }
  return records;
}

export function pairsOf(count, pairAt: (index: number) => Pair) {
  return Array.from({ length: count }, (_, index) => pairAt(index));
}

export const anyKey = fc.oneof(
  fc.integer({ min: -4, max: 12 }),
  fc.bigInt({ min: -2n, max: 5n }),
  fc.constantFrom(-0, 0.5, Number.NaN, 2 ** 31, 2n ** 31n, -(2 ** 31), null, undefined, true, "1"),
  fc.string({ unit: fc.constantFrom("a", "\0", "é", "日"), maxLength: 3 }),
  fc.nat(14).map((length) => "ÿ".repeat(length)),
  fc.tuple(fc.constantFrom("GET", "PUT"), fc.nat(2)).map((tuple) => [...tuple]),
  fc.nat(2).chain((a) => fc.constantFrom({ a, b: 1 }, { b: 1, a })),
);

/** Pairs whose values tell their place in the input. */
export function anyPairs(tag, key = anyKey) {
  return fc.array(key, { maxLength: 60, size: "max" }).map((keys) => keys.map((k, i): Pair => [k, `${tag}${i}`]));
}

export const anyLimit = fc.constantFrom(1, 1500, 6000, ROOMY);
export const anyBatchSize = fc.constantFrom(1, 7, 1024);

/** The plain model of grouping: keys in order of first sight. */
export function modelGroups(...sides: Pair[][]) {
  const groups: [unknown, unknown[][]][] = [];
  for (const [side, pairs] of sides.entries()) {
    for (const [key, value] of pairs) {
      if (!groups.some((group) => keysEqual(group[0], key))) groups.push([key, sides.map(() => [])]);
      groups.find((group) => keysEqual(group[0], key))?.[1][side].push(value);
    }
  }
  return groups;
}

/** In any order. The values must be distinct. */
export function expectSamePairs(actual, expected) {
  const byValue = (pairs) => pairs.toSorted((a, b) => (JSON.stringify(a[1]) < JSON.stringify(b[1]) ? -1 : 1));
  const [sortedActual, sortedExpected] = [byValue(actual), byValue(expected)];
  expect(sortedActual.map((pair) => pair[1])).toEqual(sortedExpected.map((pair) => pair[1]));
  expect(sortedActual.filter((pair, index) => !keysEqual(pair[0], sortedExpected[index][0]))).toEqual([]);
}
