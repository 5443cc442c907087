import { expect, test } from "vitest";
import { cloneValue } from "../../src/codec/value.ts";
import { keysEqual } from "../../src/core/key-equality.ts";
import { hashKey } from "../../src/core/key-hash.ts";
import { compareKeys } from "../../src/core/key-order.ts";
import { checkExpansion } from "../../src/core/shared-references.ts";
import { estimateBytes } from "../../src/core/size-estimate.ts";
import { classes, Money, Point } from "../codec/sample-records.ts";

function doubled(levels, double, leaf = 1) {
  let value = leaf;
  for (let level = 0; level < levels; level++) value = double(value);
  return value;
}

const inArray = (a) => [a, a];
const DOUBLERS = {
  objects: (a) => ({ l: a, r: a }),
  arrays: inArray,
  maps: (a) => new Map(Object.entries({ l: a, r: a })),
  sets: (a) => new Set([[a], [a]]),
  instances: (a) => new Point(a, a),
  errors: (a) => new Error("", { cause: [a, a] }),
};
const refusal = /shared references would expand/;

test.each(Object.entries(DOUBLERS))("%s that double at each of 30 levels are refused", (_, double) => {
  const [a, b] = [doubled(30, double), doubled(30, double)];
  expect(() => cloneValue(a, classes)).toThrow(refusal);
  expect(() => hashKey(a)).toThrow(refusal);
  expect(() => keysEqual(a, b)).toThrow(refusal);
  expect(estimateBytes(a)).toBeGreaterThan(0);
});

test("so are they in #fields, in order, at 400 levels, and beside a cycle", () => {
  const inFields = doubled(30, (a) => new Money([a, a]));
  expect(() => cloneValue(inFields, classes)).toThrow(refusal);
  expect(() => compareKeys(doubled(30, inArray), doubled(30, inArray))).toThrow(refusal);
  expect(() => cloneValue(doubled(400, inArray), classes)).toThrow(refusal);
  const circular = { tree: doubled(30, inArray) };
  circular.self = circular;
  expect(() => cloneValue(circular, classes)).toThrow(refusal);
});

test("a large leaf counts by its size", () => {
  expect(() => hashKey(doubled(16, inArray, "x".repeat(100_000)))).toThrow(refusal);
  expect(() => cloneValue(doubled(16, inArray, new Uint8Array(100_000)), classes)).toThrow(refusal);
});

test("modest sharing works as if each reference were a copy", () => {
  const shared = doubled(13, DOUBLERS.objects);
  const copy = cloneValue(shared, classes);
  expect(JSON.stringify(copy)).toBe(JSON.stringify(shared));
  expect([keysEqual(shared, copy), hashKey(shared)]).toEqual([true, hashKey(copy)]);
});

test("many references to one object of ordinary size are within the limit", () => {
  const settings = Array.from({ length: 500 }, (_, index) => index);
  expect(() => checkExpansion(Array(100_000).fill(settings), "Cannot store it")).not.toThrow();
});
