// What functions share with each other, or with a library, never gives a wrong answer in silence.
import type { Context } from "hibana";
import _ from "lodash";
import { describe, expect, test } from "vitest";
import { shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

const one = <T>(...records: T[]) => sc.parallelize(records, 1);

describe("a library's write to a broadcast is not ignored", () => {
  test("in a record, it changes that record alone", async () => {
    const table = sc.broadcast({ a: { n: 0 } });
    const add = ([row, n]) => _.merge(row, { n: row.n + n });
    const expected = [{ n: 1 }, { n: 2 }];
    const rows = one(1, 2);
    expect(
      await rows
        .map((n) => [table.value.a, n])
        .map(add)
        .collect(),
    ).toEqual(expected);
    expect(
      await rows
        .map(async (n) => [table.value.a, n])
        .map(add)
        .collect(),
    ).toEqual(expected);
    expect(
      await rows
        .flatMap((n) => [[table.value.a, n]])
        .map(add)
        .collect(),
    ).toEqual(expected);
    const byPartition = rows.mapPartitions((all) => [...all].map((n) => [table.value.a, n]));
    expect(await byPartition.map(add).collect()).toEqual(expected);
  });

  test("nor is that of code that is not strict", async () => {
    const table = sc.broadcast({ a: { n: 0 } });
    const rows = one(1, 2).map(() => table.value.a);
    const bump = new Function("row", "row.n++; return row") as (row: object) => object;
    expect(await rows.map(bump).collect()).toEqual([{ n: 1 }, { n: 1 }]);
  });

  test("a function that only returns an object still shares the frozen value", async () => {
    const table = sc.broadcast({ a: { n: 0 } });
    const rows = one("A").map((key) => ({ found: table.value[_.toLower(key)] }));
    expect(await rows.map(({ found }) => Object.isFrozen(found)).collect()).toEqual([true]);
  });

  test("however the object reaches the library, it is refused", async () => {
    const table = sc.broadcast({ a: { n: 0 } });
    const lookUp = (key) => table.value[key];
    const ways = [
      (name) => _[name](table.value.a, { n: 1 }),
      (name) => {
        const change = name === "merge" ? _.merge : _.assign;
        return change(table.value.a, { n: 1 });
      },
      () => _.merge.call(null, table.value.a, { n: 1 }),
      () => _.set({ held: table.value.a }, "held.n", 1),
      () => {
        const holder = { held: table.value.a };
        return _.set(holder, "held.n", 1);
      },
      () => Object.values(table.value).map((row) => _.merge(row, { n: 1 })),
      () => _.merge(lookUp("a"), { n: 1 }),
      () => {
        let row = table.value.a;
        if (!row) row = { n: 5 };
        return _.merge(row, { n: 1 });
      },
      () => Reflect.set(table.value.a, "n", 1),
      () => _.merge(...[table.value.a, { n: 1 }]),
      () => _.merge({ ...table.value }, { a: { n: 1 } }),
    ];
    for (const way of ways) {
      await expect(one("merge").map(way).collect(), `${way}`).rejects.toThrow("a broadcast is read-only");
    }
  });
});

test("reduce changes no part of a perWorker value", async () => {
  const lists = sc.perWorker(() => [[], [1]]);
  const rows = one(0, 1, 1, 1).map((n) => (n === 0 ? {} : { list: lists.value[n] }));
  const merge = (total, row) => {
    if (total.list) total.list.push(...row.list);
    else total.list = row.list;
    return total;
  };
  expect([await rows.reduce(merge), await rows.reduce(merge)]).toEqual([{ list: [1, 1, 1] }, { list: [1, 1, 1] }]);
});

describe.each(
  Object.entries({
    "a template":
      (memo = new Map()) =>
      ([a, b]) => {
        const key = `${a}:${b}`;
        if (!memo.has(key)) memo.set(key, a.length - b.length);
        return memo.get(key);
      },
    "a sum that is spelt at each use":
      (memo = new Map()) =>
      ([a, b]) => {
        // biome-ignore-start lint/style/useTemplate: People write keys so.
        if (!memo.has(a + ":" + b)) memo.set(a + ":" + b, a.length - b.length);
        return memo.get(a + ":" + b);
        // biome-ignore-end lint/style/useTemplate: People write keys so.
      },
    join:
      (memo = {}) =>
      (parts) =>
        (memo[parts.join(":")] ??= parts[0].length - parts[1].length),
  }),
)("a memo whose key is %s", (_name, make) => {
  test("may have parts that hold the separator", async () => {
    expect(await one(["a:b", "c"], ["a", "b"], ["a:b", "c"]).map(make()).collect()).toEqual([2, 0, 2]);
  });

  test("gives other parts with the same key their own entry", async () => {
    const parts = one(["a:b", "c"], ["a", "b:c"], ["a:b", "c"], ["a", "b:c"]);
    expect(await parts.map(make()).collect()).toEqual([2, -2, 2, -2]);
  });
});
