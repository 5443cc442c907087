import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { keysEqual } from "../../src/core/key-equality.ts";
import { bucketOfHash, hashKey } from "../../src/core/key-hash.ts";
import { compareKeys } from "../../src/core/key-order.ts";
import { revealPrivateFields } from "../../src/core/private-fields.ts";

const badValue = expect.objectContaining({ code: "BAD_VALUE" });

class Point {
  constructor(x) {
    this.x = x;
  }
}
class Cell extends Point {}

describe("key equality and hash", () => {
  it.each([
    [NaN, NaN],
    [0, -0],
    [5, 5n],
    [2 ** 80, 2n ** 80n],
    [
      ["GET", 200],
      ["GET", 200n],
    ],
    [
      { a: 1, b: [2] },
      { b: [2], a: 1 },
    ],
    [{ a: 1 }, Object.assign(Object.create(null), { a: 1 })],
    [{ a: [new Date(1)] }, runInNewContext("({ a: [new Date(1)] })")],
    [new Date(NaN), new Date(NaN)],
    [Buffer.from([1, 2]), Uint8Array.of(0, 1, 2).subarray(1)],
    [Float64Array.of(NaN, 0), Float64Array.of(NaN, -0)],
    [new Set([[1], [2]]), new Set([[2], [1]])],
    [
      new Map([
        [[1], 2],
        [3, 4],
      ]),
      new Map([
        [3, 4],
        [[1], 2],
      ]),
    ],
    [new Point([1]), new Point([1])],
    [new URL("https://a.example/"), new URL("https://a.example")],
    [["a"], /a/.exec("a")],
  ])("%o meets %o", (a, b) => {
    expect([keysEqual(a, b), keysEqual(b, a)]).toEqual([true, true]);
    expect(hashKey(a)).toBe(hashKey(b));
  });

  it("keeps different keys apart", () => {
    const keys = [
      ...[null, undefined, false, true, 0, 1, "1", "", 2 ** 53, 2n ** 53n + 1n, Infinity, 10n ** 400n],
      ...[[], [[]], [undefined], [1, 2], [2, 1], {}, { a: undefined }, { b: undefined }, { a: "b" }, { b: "a" }],
      ...[new Date(1), new Map(), new Set(), Uint8Array.of(1), Int8Array.of(1), /a/, /a/g, new Error("a")],
      ...[new Set([[1], [1], [2]]), new Set([[1], [2], [2]]), new Map([[1, 2]]), new Set([[1, 2]]), new Error("b")],
      ...[{ x: 1 }, new Point(1), new Point(2), new Cell(3)],
    ];
    for (const a of keys) expect(keys.filter((b) => keysEqual(a, b))).toEqual([a]);
    expect(new Set(keys.map(hashKey)).size).toBe(keys.length);
    expect(keysEqual(new Point(1), new Cell(1))).toBe(false);
  });

  it("finds any key equal to its copy", () => {
    const anything = fc.anything({
      withBigInt: true,
      withDate: true,
      withMap: true,
      withSet: true,
      withTypedArray: true,
    });
    const property = fc.property(anything, (key) => {
      const copy = structuredClone(key);
      return keysEqual(key, copy) && hashKey(key) === hashKey(copy);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it("refuses what has no value to compare", () => {
    const circular = [];
    circular.push(circular, circular);
    const keys = [() => 1, Symbol(), Promise.resolve(), new WeakMap(), [].values(), { [Symbol()]: 1 }, circular];
    for (const key of keys) expect(() => hashKey([key])).toThrow(badValue);
    expect(() => keysEqual(circular, [circular, circular])).toThrow(badValue);
  });

  it("refuses #fields until they are revealed, then compares them", () => {
    class Money {
      #cents;
      constructor(cents) {
        this.#cents = cents;
      }
      static read = (money) => [money.#cents];
    }
    class Euros extends Money {}
    expect(() => hashKey(new Euros(1))).toThrow(/Euros cannot be a key/);
    expect(() => keysEqual(new Money(1), new Money(2))).toThrow(badValue);

    revealPrivateFields({ prototype: Money.prototype, privateFields: { read: Money.read } });
    expect(keysEqual(new Money(1), new Money(2))).toBe(false);
    expect(keysEqual(new Money(1), new Money(1))).toBe(true);
    expect(hashKey(new Money(1))).not.toBe(hashKey(new Money(2)));
  });

  it("never changes its hashes, which placed stored partitions", () => {
    const keys = [
      ...["", "a", "hibana", "火花🎆", 0, 1, -1, 0.5, 2 ** 40, NaN, 2n ** 60n + 1n, 2n ** 70n + 1n, null, undefined],
      ...[
        true,
        false,
        ["GET", 200],
        { a: 1 },
        new Date(5),
        Buffer.from("a"),
        new Set([1]),
        new Map([[1, 2]]),
        new Point(1),
      ],
    ];
    expect(keys.map(hashKey)).toMatchInlineSnapshot(`
      [
        1302909612,
        1783522704,
        1115115933,
        589605026,
        167010153,
        1176258623,
        1604559462,
        740350416,
        2794214933,
        310598401,
        880063241,
        613869084,
        1899447441,
        1116352408,
        1508970993,
        961987163,
        3948250723,
        757338783,
        2180770709,
        1416102744,
        1143837348,
        2130624054,
        667549361,
      ]
    `);
  });

  it.each([(i) => i * 1024, (i) => i / 8, (i) => `user-${i}`, (i) => [i % 200, Math.floor(i / 200)], (i) => ({ i })])(
    "spreads regular keys over both high and low bits: %#",
    (keyOf) => {
      const counts = new Array(64).fill(0);
      for (let i = 0; i < 32_000; i++) {
        counts[bucketOfHash(hashKey(keyOf(i)), 32)]++;
        counts[32 + (hashKey(keyOf(i)) & 31)]++;
      }
      expect(counts.filter((count) => Math.abs(count - 1000) > 140)).toEqual([]);
    },
  );

  it("makes buckets of contiguous hashes", () => {
    expect([0, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1].map((hash) => bucketOfHash(hash, 10))).toEqual([0, 4, 5, 9]);
  });
});

describe("key order", () => {
  it("is total", () => {
    const sorted = [
      ...[null, undefined, false, true, -Infinity, -1n, 0, 0.5, 2 ** 53, 2n ** 53n + 1n, Infinity],
      ...["", "10", "9", "B", "a", "🎆", "\uffff", new Date(-1), new Date(1), new Date(NaN)],
      ...[Float64Array.of(-1), Float64Array.of(2), Buffer.from([1]), Uint8Array.of(1, 0), Buffer.from([2])],
      ...[[], [null], [1], [1, "a"], [2], [NaN], NaN],
    ];
    for (const [i, a] of sorted.entries()) {
      expect(sorted.map((b) => compareKeys(a, b))).toEqual(sorted.map((_, j) => Math.sign(i - j)));
    }
    expect([compareKeys(0, -0), compareKeys(5, 5n)]).toEqual([0, 0]);
  });

  it("refuses what has no order", () => {
    const circular = [];
    circular.push(circular);
    expect(() => compareKeys({}, {})).toThrow(/Cannot order by a plain object/);
    expect(() => compareKeys(1, Promise.resolve())).toThrow(/Promise. Await/);
    expect(() => compareKeys(circular, circular)).toThrow(badValue);
  });
});
