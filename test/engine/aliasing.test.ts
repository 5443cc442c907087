// A function may change the record that it is given, so no two records share a value because of the engine.
import type { Context, Rdd } from "hibana";
import { describe, expect, test } from "vitest";
import { shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

class Ledger {
  #entries = Array.from({ length: 3000 }, () => 0);
  bump() {
    return ++this.#entries[0];
  }
}

const large = () => ({
  list: Array.from({ length: 3000 }, () => ({ n: 0 })),
  map: new Map(Array.from({ length: 3000 }, (_, index) => [index, { n: 0 }])),
  bytes: new Float64Array(3000),
  ledger: new Ledger(),
});
const bump = (value) => [++value.list[2999].n, ++value.map.get(7).n, ++value.bytes[0], value.ledger.bump()];
const thrice = <T>(value: T) => [value, value, value];
const one = <T>(...records: T[]) => sc.parallelize(records, 1);

describe("a large value is a copy each time that it is repeated", () => {
  const [many, single] = [
    () => one<[number, number]>([1, 0], [1, 0], [1, 0]),
    () => one<[number, object]>([1, large()]),
  ];

  test.each(["join", "leftOuterJoin", "rightOuterJoin", "fullOuterJoin"] as const)("by %s", async (join) => {
    for (const partitions of [undefined, 2]) {
      const rights = (many()[join](single(), partitions) as Rdd<[number, unknown[]]>).map(([, pair]) => bump(pair[1]));
      const lefts = (single()[join](many(), partitions) as Rdd<[number, unknown[]]>).map(([, pair]) => bump(pair[0]));
      expect([await rights.collect(), await lefts.collect()]).toEqual([thrice([1, 1, 1, 1]), thrice([1, 1, 1, 1])]);
    }
  });

  test("by cartesian", async () => {
    const bumped = single()
      .cartesian(many())
      .map(([[, value]]) => bump(value));
    expect(await bumped.collect()).toEqual(thrice([1, 1, 1, 1]));
  });

  test("by a sample with replacement", async () => {
    const bumped = await one(large()).sample(true, 9, 1).map(bump).collect();
    expect(bumped.length).toBeGreaterThan(1);
    expect(new Set(bumped.flat())).toEqual(new Set([1]));
  });

  test("by a partition that is persisted as live objects", async () => {
    const bumped = one(large()).persist("MEMORY_ONLY").map(bump);
    expect([await bumped.first(), await bumped.first(), await bumped.first()]).toEqual(thrice([1, 1, 1, 1]));
  });
});

describe("a key", () => {
  test("of flatMapValues is each record's own", async () => {
    const pairs = one<[{ n: number }, number]>([{ n: 0 }, 0]);
    for (const repeated of [pairs.flatMapValues(thrice), pairs.flatMapValues(async (value) => thrice(value))]) {
      expect(await repeated.map(([key]) => ++key.n).collect()).toEqual([1, 1, 1]);
    }
  });

  test("of keyBy does not change with its record", async () => {
    const moved = one({ place: { x: 1 } })
      .keyBy((row) => row.place)
      .mapValues((row) => ++row.place.x);
    expect(await moved.collect()).toEqual([[{ x: 1 }, 2]]);
  });

  test("does not change with its combiner", async () => {
    const pairs = one({ n: 1 }, { n: 1 }, { n: 1 }).map((row): [object, { n: number }] => [row, row]);
    const summed = pairs.reduceByKey((a, b) => Object.assign(a, { n: a.n + b.n }));
    expect(await summed.collect()).toEqual([[{ n: 1 }, { n: 3 }]]);
  });
});

describe("a merge that changes its first argument", () => {
  type Lists = Record<string, number[]>;
  const rows = () => one<Lists>({}, { x: [1] }, { x: [2] }, { x: [3] });
  const mergeLists = (a: Lists, b: Lists) => {
    for (const name of Object.keys(b)) {
      if (a[name]) a[name].push(...b[name]);
      else a[name] = b[name];
    }
    return a;
  };

  test("leaves a value that was given to several keys whole", async () => {
    const pairs = rows().flatMap((row) => ["a", "b"].map((key): [string, Lists] => [key, row]));
    const all = [
      pairs.reduceByKey(mergeLists),
      pairs.foldByKey({}, mergeLists),
      pairs.combineByKey((row) => row, mergeLists, mergeLists),
    ];
    for (const merged of all) expect(await merged.values().collect()).toEqual([{ x: [1, 2, 3] }, { x: [1, 2, 3] }]);
  });

  test("leaves a value that comes again whole, in an action", async () => {
    const repeated = rows().flatMap(thrice);
    const expected = { x: [1, 1, 1, 2, 2, 2, 3, 3, 3] };
    expect([await repeated.reduce(mergeLists), await repeated.fold({}, mergeLists)]).toEqual([expected, expected]);
  });

  test("may start from a captured constant", async () => {
    const unit = { n: 1 };
    const total = one(1, 2, 3, 4)
      .map(() => unit)
      .reduce((a, b) => Object.assign(a, { n: a.n + b.n }));
    expect(await total).toEqual({ n: 4 });
  });

  test("takes values that cannot be stored", async () => {
    const pairs = one(1, 2).map((n): [string, { get: () => number; self?: unknown }] => {
      const value = { get: () => n };
      return ["k", Object.assign(value, { self: value })];
    });
    const lists = pairs.aggregateByKey(
      [] as number[],
      (list, value) => [...list, value.get()],
      (a, b) => [...a, ...b],
    );
    expect(await lists.collect()).toEqual([["k", [1, 2]]]);
  });
});

describe("a generator that reuses its row", () => {
  function* rows() {
    const row = { i: 0 };
    for (; row.i < 3; row.i++) yield ["key", row];
  }
  async function* laterRows() {
    yield* rows();
  }

  test.each<[string, () => Rdd<unknown>]>([
    ["flatMap", () => one(0).flatMap(rows)],
    ["an async flatMap", () => one(0).flatMap(laterRows)],
    ["source", () => sc.source({ partitions: 1, read: rows })],
    ["mapPartitions", () => one(0).mapPartitions(rows)],
    ["streamPartitions", () => one(0).streamPartitions(laterRows)],
    ["mapBatches", () => one(0).mapBatches(1, rows)],
  ])("gives each state of it through %s", async (_, make) => {
    expect(await make().collect()).toEqual([0, 1, 2].map((i) => ["key", { i }]));
  });

  test("is refused if the row cannot be copied", async () => {
    const reused = one(0).flatMap(function* () {
      const row = new WeakMap();
      yield* [row, row];
    });
    await expect(reused.count()).rejects.toThrow(/the same object twice/);
  });
});

test("an accumulator keeps each amount as it was added", async () => {
  const seen = sc.accumulator<{ n: number }[]>([], (a, b) => a.concat(b));
  await one({ n: 0 }, { n: 0 }, { n: 0 }).foreach((row) => {
    seen.add([row]);
    row.n++;
  });
  expect(seen.value).toEqual(thrice({ n: 0 }));
});

test("a pair keeps its named properties though the function that made it also returns literals", async () => {
  const pairs = one(1, 2).map((n): [number, number] => {
    if (n === 1) return [n, n];
    return Object.assign([n, n] as [number, number], { note: "kept" });
  });
  const notes = pairs.partitionBy(2).map((pair) => Reflect.get(pair, "note") ?? "none");
  expect((await notes.collect()).sort()).toEqual(["kept", "none"]);
});

test("a pair keeps its named properties through a shuffle by key", async () => {
  const pairs = one(1, 2).map((n) => Object.assign([n, n] as [number, number], { note: `n${n}` }));
  const notes = pairs.partitionBy(2).map((pair) => Reflect.get(pair, "note"));
  expect((await notes.collect()).sort()).toEqual(["n1", "n2"]);
});
