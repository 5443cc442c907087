import { expect, test } from "vitest";
import { newShipper } from "../capture/round-trip.ts";
import { newContext } from "../support/contexts.ts";

const outer = { get: (row) => row.n++, factor: 2 };

test.each([
  [true, ([, [id, list]]) => list.includes(id) && Math.max(Number(id), list.length)],
  [true, (row) => row.n * outer.factor],
  [true, (row) => row.list.map((item) => [item, row])],
  [false, (row) => row.n++],
  [false, (row) => ([row.n] = [1])],
  [false, (row) => delete row.n],
  [false, (row) => row.list.sort()],
  [false, (row) => row.list.map((item) => (item.n = 1))],
  [false, (row) => Object.assign(row, { n: 1 })],
  [false, (row) => outer.get(row)],
  [false, (row, name) => row[name]()],
  [false, outer.get.bind(null)],
  [false, new Function("String", "return (row) => String(row)")(outer.get)],
])("isReadOnly gives %s for %s", (expected, fn) => {
  expect(newShipper().ship(fn, "map").isReadOnly).toBe(expected);
});

test("a join does not copy a large value for functions that only read it", async () => {
  const sc = await newContext({ parallelism: 1 });
  const ids = sc.range(0, 3, 1, 1).map((id): [number, number] => [1, id]);
  const lists = ids.join(sc.parallelize<[number, number[]]>([[1, [1, 2]]], 1)).map(([, [, list]]) => list);
  const sameAsFirst = lists.glom().flatMap((all) => all.map((list) => list === all[0]));
  expect(await sameAsFirst.collect()).toEqual([true, true, true]);
});
