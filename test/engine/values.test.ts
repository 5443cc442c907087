import { type Context, PreciseDate, type Rdd, ValueMap } from "hibana";
import { describe, expect, test } from "vitest";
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
    PreciseDate.fromEpochNanoseconds(5_000_001n),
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

describe("digits below a millisecond", () => {
  const NANOS = [3000n, 0n, 1n, 3000n, -1n, 1_000_000n];
  const dates = () => sc.parallelize(NANOS, 3).map((nanos) => PreciseDate.fromEpochNanoseconds(nanos));
  const nanosOf = (values: Date[]) => values.map(PreciseDate.epochNanoseconds);

  test("count in keys and in order", async () => {
    const sorted = dates().sortBy((at) => at, true, 3);
    expect(nanosOf(await sorted.collect())).toEqual([-1n, 0n, 1n, 3000n, 3000n, 1_000_000n]);
    expect(await dates().distinct().count()).toBe(5);
    const ofOneMs = dates().filter((at) => at.getTime() === 0);
    expect(nanosOf([await ofOneMs.min(), await ofOneMs.max(), ...(await ofOneMs.top(3))])).toEqual([
      0n,
      3000n,
      3000n,
      3000n,
      1n,
    ]);
  });

  test("survive in captures, zeros, accumulators and the copies that a join makes", async () => {
    const at = PreciseDate.fromEpochNanoseconds(1500n);
    const holder = { list: [at] };
    const seen = sc.accumulator<Date[]>([], (a, b) => a.concat(b));
    const captured = sc.range(0, 1, 1, 1).map(() => {
      seen.add([at]);
      return [at instanceof PreciseDate, at.toISOString(), PreciseDate.epochNanoseconds(holder.list[0])];
    });
    expect(await captured.collect()).toEqual([[true, "1970-01-01T00:00:00.000001500Z", 1500n]]);
    const twice = sc.parallelize<[number, number]>(
      [
        [1, 1],
        [1, 2],
      ],
      1,
    );
    const joined = twice.join(sc.parallelize<[number, { at: Date }]>([[1, { at }]], 1)).map(([, [, row]]) => row.at);
    const zeros = twice
      .aggregateByKey(
        { at },
        (zero) => zero,
        (zero) => zero,
      )
      .map(([, zero]) => zero.at);
    expect(nanosOf([...seen.value, ...(await joined.collect()), ...(await zeros.collect())])).toEqual(
      Array(4).fill(1500n),
    );
  });
});

test("a record of shared references is refused, as a record and as a key", async () => {
  const trees = sc.range(0, 1, 1, 1).map(() => {
    let tree: object = {};
    for (let level = 0; level < 30; level++) tree = { l: tree, r: tree };
    return tree;
  });
  await expect(trees.collect()).rejects.toThrow(/shared references/);
  await expect(trees.distinct().count()).rejects.toThrow(/shared references/);
});

test("a sum of bigints and numbers is exact", async () => {
  const most = Number.MAX_SAFE_INTEGER;
  for (const partitions of [1, 4]) {
    expect(await sc.parallelize([most, 2, -most, 1n], partitions).sum()).toBe(3n);
  }
});
