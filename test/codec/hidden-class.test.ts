import { beforeAll, expect, test } from "vitest";
import { decodeBlock, encodeBlock } from "../../src/codec/block.ts";
import { consultHiddenClasses, hiddenClasses } from "../../src/codec/hidden-class.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";

beforeAll(consultHiddenClasses);

const many = (make) => Array.from({ length: 20 }, (_, index) => make(index));
const vectors = () => many((index) => [index + 0.5, 1.5, 2.5]);
const points = () => many((index) => ({ x: index, y: 1 }));
const roundTrip = (records) => decodeBlock(encodeBlock(records, NO_CLASSES), NO_CLASSES);

test("this Node answers the questions", () => {
  const [first, second] = points();
  expect(hiddenClasses.isTelling(first) && hiddenClasses.areSame(first, second)).toBe(true);
  expect(hiddenClasses.areSame(first, { y: 1, x: 0 })).toBe(false);
  expect(hiddenClasses.isTelling(new Array(3))).toBe(false);
});

test.each([
  ["a named property", vectors, (last) => Object.assign(last, { unit: "m" })],
  ["a hole", vectors, (last) => delete last[1]],
  ["a greater length", vectors, (last) => Object.assign(last, { length: 5 })],
  ["a numbered property", points, (last) => Object.assign(last, { 7: "seven" })],
  ["a field less", points, (last) => delete last.y],
])("the last of many alike keeps %s", (_, make, change) => {
  const records = make();
  change(records.at(-1));
  expect(roundTrip(records)).toStrictEqual(records);
});

test.each([points, vectors])("a symbol key on the last of many alike is refused", (make) => {
  const records = make();
  records[19][Symbol("tag")] = 1;
  expect(() => roundTrip(records)).toThrow(/record\[19\]/);
});

test("a proxy among many alike is read through", () => {
  expect(roundTrip([...points(), new Proxy({ x: 1, z: 2 }, {})]).at(-1)).toEqual({ x: 1, z: 2 });
});
