import { preciseDateAt } from "../../src/core/precise-date.ts";
import { ValueMap } from "../../src/core/value-map.ts";

export class Point {
  constructor(x, y) {
    this.x = x;
    this.y = y;
  }
}

export class Money {
  #cents;
  constructor(cents) {
    this.#cents = cents;
  }
  get cents() {
    return this.#cents;
  }
  static fields = {
    read: (money) => [money.#cents],
    write: (money, [cents]) => {
      money.#cents = cents;
    },
  };
}

export class Tally extends Map {
  #total = 0;
  set(key, value) {
    this.#total += value;
    return super.set(key, value);
  }
  get total() {
    return this.#total;
  }
  static fields = {
    read: (tally) => [tally.#total],
    write: (tally, [total]) => {
      tally.#total = total;
    },
  };
}

export class Path extends Array {}
export class ParseError extends Error {}

const codecs = [Point, Money, Tally, Path, ParseError].map((type) => ({
  id: `id-${type.name}`,
  name: type.name,
  prototype: type.prototype,
  create: () => (type.fields ? new type() : Object.create(type.prototype)),
  privateFields: type.fields,
}));

export const classes = {
  codecOf: (prototype) => codecs.find((codec) => codec.prototype === prototype),
  resolve: (id) => codecs.find((codec) => codec.id === id),
};

const withFixedStack = (error) => Object.assign(error, { stack: "at somewhere" });

/** What the version 1 fixture holds, a block each: between them, every kind of column. Never change them. */
export const VERSION_1_BLOCKS = [
  [undefined, null, true, false, -0, NaN, 0.1, 2n ** 70n, -(2n ** 70n), "\ud83d", new Date(5)],
  [
    [-7, 1, -300, 70_000, 5n, "é", "火花"],
    [-7, 255, 300, -70_000, -5n, "", "🎆"],
  ],
  [[], [1, 2], ["a", [null]], Object.assign([], { 2: "c" }), /(?<first>a)(x)?/.exec("ba")],
  [{ b: 1, a: 2 }, { a: 1 }, {}, Object.assign(Object.create(null), { a: 1 })],
  [Buffer.from("abc"), Float64Array.of(1.5), BigInt64Array.of(-1n), Uint8Array.of(1, 2).buffer],
  [new Map([[1, new Set([2])]]), new ValueMap([[[1], 2]]), /a+/gi, new URL("https://a.example/b?c")],
  [withFixedStack(new TypeError("wrong", { cause: 1 })), withFixedStack(new ParseError("bad"))],
  [new Point(1, 2), new Money(250), new Tally().set("a", 3), Path.of("a", "b")],
  Array.from({ length: 100 }, (_, i) => `a line that compresses well, number ${i}`),
];

/** What the version 2 fixture holds, in one block. Never change it. */
export const VERSION_2_BLOCK = [
  preciseDateAt(1_767_225_600_123, 456_000),
  new Date(5),
  { at: preciseDateAt(-1, 999_999) },
  Object.assign(preciseDateAt(0, 1), { zone: "UTC" }),
];
