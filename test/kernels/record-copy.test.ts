import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { dateAt, PreciseDate } from "../../src/core/precise-date.ts";
import { copierFor } from "../../src/kernels/record-copy.ts";

const copy = copierFor(NO_CLASSES) as <T>(value: T) => T;

function partsOf(value, parts = new Set()) {
  if (typeof value !== "object" || value === null) return parts;
  parts.add(value);
  for (const part of value instanceof Map || value instanceof Set ? value : Object.values(value)) partsOf(part, parts);
  return parts;
}

test("a copy equals its original, and shares no part with it", () => {
  const kinds = { withDate: true, withMap: true, withSet: true, withTypedArray: true, withSparseArray: true };
  const property = fc.property(fc.anything({ ...kinds, withNullPrototype: true }), (value) => {
    const [copied, parts] = [copy(value), partsOf(value)];
    expect(copied).toStrictEqual(value);
    expect([...partsOf(copied)].filter((part) => parts.has(part))).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a copy keeps a match's groups, and a date's finer digits", () => {
  const [match, date] = copy([/(?<letter>b)/.exec("ab"), dateAt(5, 7)] as const);
  expect([match?.index, match?.groups?.letter]).toEqual([1, "b"]);
  expect(date).toBeInstanceOf(PreciseDate);
  expect(date).toStrictEqual(dateAt(5, 7));
});

test("shared parts are copied once, however deep", () => {
  let tree: { l?: object; r?: object } = {};
  for (let depth = 0; depth < 100_000; depth++) tree = { l: tree, r: tree };
  const copied = copy(tree);
  expect([copied.l === copied.r, copied.l === tree.l]).toEqual([true, false]);
});
