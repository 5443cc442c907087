import assert from "node:assert";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { decodeBlock, encodeBlock, openBlock } from "../../src/codec/block.ts";
import { cloneValue, decodeValue, encodeValue } from "../../src/codec/value.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { MAX_NESTING } from "../../src/core/value-kind.ts";
import { ValueMap } from "../../src/core/value-map.ts";
import { classes, Money, Point, Tally, VERSION_1_BLOCKS } from "./sample-records.ts";

const times = (length, make) => Array.from({ length }, (_, i) => make(i));
const roundTrip = (records, options) => decodeBlock(encodeBlock(records, classes, options), classes);
const nest = (depth, wrap) => times(depth, () => 0).reduce((inner) => wrap(inner), 1);

/** Few records are rebuilt by a general loop, and many by generated code: all at once, or one at a time. */
function expectExact(records) {
  for (const block of [records, times(10, () => records).flat()]) {
    const back = roundTrip(block);
    assert.deepStrictEqual(back, block);
    assert.deepStrictEqual(openBlock(encodeBlock(block, classes), classes).slice(0), block);
    expect(encodeBlock(back, classes).equals(encodeBlock(block, classes))).toBe(true);
  }
}

describe("a record comes back as it went in", () => {
  it("whatever it is", () => {
    const anything = fc.anything({
      ...{ withBigInt: true, withMap: true, withSet: true, withTypedArray: true, stringUnit: "binary" },
      ...{ withNullPrototype: true, withSparseArray: true, maxDepth: 3 },
    });
    fc.assert(fc.property(fc.array(anything), expectExact), { seed: 1, numRuns: 150 });
  });

  it("among others of nearly its shape", () => {
    const number = fc.oneof(fc.integer(), fc.nat(300), fc.double());
    const row = fc.record({ id: number, at: fc.tuple(number, fc.option(number)), tags: fc.array(number) });
    fc.assert(fc.property(fc.array(row, { size: "medium" }), expectExact), { seed: 1, numRuns: 60 });
  });

  it.each(
    [
      ...VERSION_1_BLOCKS,
      [],
      ...[0, 255, 256, -1, 32_767, 32_768, -32_768, -32_769, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), -0].flatMap((n) => [
        [n],
        [1, n],
      ]),
      [2n ** 63n - 1n, -(2n ** 63n)],
      [2n ** 63n],
      ...[1, 17, 64, 65].map((width) => times(3, (row) => ({ id: row, x: times(width, (at) => row + at / 3) }))),
      times(3, (row) => [
        `k${row}`,
        { at: [row / 2, [row, "a"]], wide: times(16, (at) => at / 3), of: new Point(row, 2) },
      ]),
      ["\ud83d", "\ude00"],
      ["\ufeffa", "\0", "\ufffd"],
      ["x".repeat(70_000), "火".repeat(40_000), "é".repeat(40_000), ""],
      [JSON.parse('{"__proto__":{"a":1},"constructor":2,"":3,"7":4}')],
      [{ '"}; throw 1; //': 1, "\u2028\n\\": 2, "\ud83d": 3 }],
      times(100, (i) => JSON.parse(`{"key${i}":1,"__proto__":2}`)),
      [Object.fromEntries(times(600, (i) => [`k${i}`, i])), Object.fromEntries(times(40, (i) => [`k${i}`, i / 2]))],
      [[1, 2], Object.assign([1, 2], { tag: "x" }), Object.assign([], { 1: 2, tag: "x" }), [undefined, 2]],
      [Object.assign(times(100, Number), { tag: 1 }), Object.assign(new Array(100).fill(0, 1), { tag: 1 })],
      [times(5000, Number), Object.assign(times(5000, Number), { tag: 1 }), new Array(5000).fill(0, 1)],
      [Object.assign(new Map(), { tag: 1 }), Object.assign(new Uint8Array(100), { tag: 1 })],
      [Object.defineProperty(new Point(1, 2), "hidden", { value: 3 })],
      [new DataView(Uint8Array.of(1, 2, 3).buffer, 1), Uint8ClampedArray.of(1), Int16Array.of(1, 2, 3).subarray(1)],
      [new AggregateError([new RangeError("a")], "b"), Object.assign(/a/g, { lastIndex: 1 }), /(a)/d.exec("a")],
    ].map((records) => [records]),
  )("case %#", expectExact);

  it("with what deep equality overlooks", () => {
    const hidden = Object.defineProperty({}, "hidden", { value: 3 });
    const error = new Error("a");
    for (const copies of [1, 10]) {
      const record = [new Money(250), new Tally().set("a", 3), new ValueMap([[[1], 2]]), new Date(NaN), hidden, error];
      const [money, tally, map, date, object, thrown] = roundTrip(times(copies, () => record)).at(-1);
      expect([money.cents, tally.total, map.get([1]), date.getTime(), object.hidden]).toEqual([250, 3, 2, NaN, 3]);
      expect(thrown.stack).toBe(error.stack);
    }
    expect(
      roundTrip([
        { a: 1, b: 2 },
        { b: 1, a: 2 },
      ]).map(Object.keys),
    ).toEqual([
      ["a", "b"],
      ["b", "a"],
    ]);
    expect(Object.keys(cloneValue(Object.assign([], { 4000000000: 1 }), classes))).toEqual(["4000000000"]);
  });

  it("when another realm made it", () => {
    const source = "[{ a: [1, 2] }, new Map([[1, new Date(2)]]), Uint8Array.of(1), /a/]";
    assert.deepStrictEqual(roundTrip(runInNewContext(source)), [
      { a: [1, 2] },
      new Map([[1, new Date(2)]]),
      Uint8Array.of(1),
      /a/,
    ]);
  });

  it("as a bare pair, or as anything else when pairs were promised", () => {
    for (const records of [times(20, (i) => [`k${i}`, i]), [[1, 2], "a"], [/(a)/.exec("a"), [1, 2]]]) {
      assert.deepStrictEqual(roundTrip(records, { barePairs: true }), records);
    }
  });

  it("as one large value", () => {
    const value = { names: new Map(times(50_000, (i) => [`name ${i}`, [i, i / 2]])), weights: new Float64Array(1e5) };
    assert.deepStrictEqual(decodeValue(encodeValue(value, classes), classes), value);
  });

  it.each([(x) => [x], (x) => ({ empty: {}, x })])("among others that are as deep: %#", (wrap) => {
    for (const depth of [15, 16, 17, MAX_NESTING - 1]) expectExact(times(2, () => nest(depth, wrap)));
  });

  it.each([(x) => [x], (x) => ({ x }), (x) => new Tally().set(x, 1), (x) => Object.assign(new Set(), { x })])(
    "at the limit of nesting, and no deeper: %#",
    (wrap) => {
      const bytes = encodeValue(nest(MAX_NESTING, wrap), classes);
      expect(encodeValue(decodeValue(bytes, classes), classes).equals(bytes)).toBe(true);
      expect(() => encodeValue(nest(MAX_NESTING + 1, wrap), classes)).toThrow(/nested more than 500/);
    },
  );
});

describe("what cannot be stored is refused by its path", () => {
  it.each([
    [{ user: { callback() {} } }, "record[1].user.callback: it is a function"],
    [[1, Symbol()], "record[1][1]: it is a symbol"],
    [{ "a b": Promise.resolve() }, 'record[1]["a b"]: it is a Promise'],
    [new Map([["k", new WeakMap()]]), 'record[1].get("k"): it is a WeakMap'],
    [new Set([[].values()]), "record[1].values()[0]: it is an Array Iterator"],
    [new (class Unknown {})(), "record[1]: it is an instance of Unknown"],
    [Object.create({ inherited: 1 }), "record[1]: it is an instance of (anonymous)"],
    [Object(1), "record[1]: it is a Number"],
    [{ [Symbol("s")]: 1 }, "record[1]: it has a symbol as a key"],
    [new Money(() => 1), "record[1].#(a private field): it is a function"],
  ])("case %#", (record, message) => {
    const refusal = { code: "BAD_VALUE", message: expect.stringContaining(message) };
    expect(() => encodeBlock([0, record], classes)).toThrow(expect.objectContaining(refusal));
  });

  it("a cycle, however widely it branches", () => {
    const parent = { children: [] };
    parent.children = times(1000, () => ({ parent }));
    const self = [];
    self.push(...times(400, () => self));
    expect(() => encodeBlock([parent], classes)).toThrow("record[0].children[0].parent: it is circular");
    expect(() => cloneValue(self, classes)).toThrow("value[0]: it is circular");
  });

  it("a class that the reader does not know", () => {
    expect(() => decodeBlock(encodeBlock([new Point(1, 2)], classes), NO_CLASSES)).toThrow("{ classes: [Point] }");
  });
});
