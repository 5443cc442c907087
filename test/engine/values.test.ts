import { type Context, type Rdd, ValueMap } from "hibana";
import { expect, test } from "vitest";
import { shareContext } from "../support/contexts.ts";
import { add } from "./support/records.ts";

let sc: Context;
shareContext((context) => (sc = context));

class Money {
  readonly #cents: number;
  readonly currency: string;
  constructor(cents: number, currency: string) {
    this.#cents = cents;
    this.currency = currency;
  }
  show() {
    return `${this.#cents} ${this.currency}`;
  }
}

const VALUES = [
  ...[
    undefined,
    null,
    true,
    Number.NaN,
    -0,
    2n ** 70n,
    "\ud83d",
    new Date(5),
    new Float32Array([1.5]),
    Buffer.from("a"),
  ],
  ...[[undefined, [1]], { a: undefined }, new Map([[{ k: 1 }, new Set([2n])]]), new Money(5, "EUR")],
];

const ROUTES: Record<string, (values: Rdd<unknown>) => Promise<unknown[]>> = {
  collect: (values) => values.collect(),
  shuffle: (values) =>
    values
      .zipWithIndex()
      .sortBy(([, index]) => index)
      .keys()
      .collect(),
  cache: async (values) => {
    await values.cache().count();
    return values.collect();
  },
  broadcast: () => {
    const shared = sc.broadcast(VALUES);
    return sc
      .range(0, VALUES.length, 1, 2)
      .map((index) => shared.value[index])
      .collect();
  },
};

test.each(Object.entries(ROUTES))("values come back from a %s as they went in", async (_, route) => {
  const back = await route(sc.parallelize(VALUES, 2));
  expect(back).toStrictEqual(VALUES);
  expect((back.at(-1) as Money).show()).toBe("5 EUR");
});

test("what cannot be stored is refused with its field's path", async () => {
  const records = sc.range(0, 1, 1, 1).map(() => ({ user: { hooks: [() => 1] } }));
  await expect(records.repartition(2).count()).rejects.toThrow(/user\.hooks\[0\]/);
  expect(() => sc.parallelize([{ tag: Symbol("tag") }])).toThrow(/\.tag/);
});

test("keys compare by value, in the job and in the Map that it returns", async () => {
  const equal = [
    [
      ["GET", 200],
      ["GET", 200],
    ],
    [
      { a: 1, b: 2 },
      { b: 2, a: 1 },
    ],
    [Number.NaN, Number.NaN],
    [0, -0],
    [5, 5n],
    [new Date(7), new Date(7)],
    [new Money(1, "EUR"), new Money(1, "EUR")],
    [new Money(2, "EUR"), new Money(2, "EUR")],
  ];
  const apart = [1, "1", null, undefined];
  const keys = sc.parallelize([...equal.map(([a]) => a), ...apart, ...equal.map(([, b]) => b)], 3);
  const maps = [
    keys.countByValue(),
    keys
      .map((key) => [key, 1])
      .reduceByKey(add, 3)
      .collectAsMap(),
  ];
  for (const counts of await Promise.all(maps)) {
    expect(counts.size).toBe(12);
    expect([...equal.flat(), ...apart].map((key) => counts.get(key))).toEqual([...Array(16).fill(2), 1, 1, 1, 1]);
  }
});

test("a returned Map still looks up by value when it is captured or broadcast", async () => {
  const counts = await sc.parallelize([["a", 1]], 1).countByValue();
  const [shared, made] = [sc.broadcast(counts), new ValueMap([[["a", 1], 3]])];
  const found = sc.range(1, 2, 1, 1).map((n) => [counts, shared.value, made].map((map) => map.get(["a", n] as never)));
  expect(await found.first()).toEqual([1, 1, 3]);
});

test("the order puts null first and NaN last, and compares numbers with bigints", async () => {
  const ordered = [null, Number.NEGATIVE_INFINITY, -1n, 0.5, 2n ** 60n, 1e30, Number.NaN];
  expect(
    await sc
      .parallelize(ordered.toReversed(), 2)
      .sortBy((key) => key, true, 3)
      .collect(),
  ).toEqual(ordered);
});

test("workers have the driver's time zone", async () => {
  const local = (ms: number) => new Date(ms).toString();
  expect(await sc.range(0, 1, 1, 1).map(local).first()).toBe(local(0));
});
