import assert from "node:assert";
import fc from "fast-check";
import { expect, it } from "vitest";
import { keysEqual } from "../../src/core/key-equality.ts";
import { ValueMap } from "../../src/core/value-map.ts";

it("acts as a list of entries searched by value", () => {
  const small = fc.constantFrom(0, 1, 1n, "1", null, undefined, NaN, 2 ** 53, 2n ** 53n, 2n ** 53n + 1n);
  const step = fc.tuple(fc.oneof(small, fc.tuple(small)), fc.option(fc.nat(), { freq: 3 }));
  const property = fc.property(fc.array(step, { size: "medium" }), (steps) => {
    const map = new ValueMap();
    const entries = [];
    for (const [key, value] of steps) {
      const at = entries.findIndex(([other]) => keysEqual(key, other));
      expect([map.has(key), map.get(key)]).toEqual([at >= 0, entries[at]?.[1]]);
      if (value === null) {
        expect(map.delete(key)).toBe(at >= 0);
        if (at >= 0) entries.splice(at, 1);
      } else {
        map.set(key, value);
        if (at >= 0) entries[at][1] = value;
        else entries.push([key, value]);
      }
    }
    expect([...map]).toEqual(entries);
  });
  fc.assert(property, { seed: 1 });
});

it("is strictly deep-equal to a plain Map, yet can be told from one", () => {
  const map = new ValueMap([
    [["GET", 200], 3],
    ["a", 1],
  ]);
  const plain = new Map([
    [["GET", 200], 3],
    ["a", 1],
  ]);
  assert.deepStrictEqual(map, plain);
  expect(map).toStrictEqual(plain);
  expect([map instanceof Map, map instanceof ValueMap, plain instanceof ValueMap]).toEqual([true, true, false]);
});

it("forgets its keys when cleared", () => {
  const map = new ValueMap([[5n, "old"]]);
  map.clear();
  expect([...map.set(5, "new")]).toEqual([[5, "new"]]);
});
