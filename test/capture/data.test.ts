import { describe, expect, test } from "vitest";
import { PreciseDate } from "../../src/core/precise-date.ts";
import { freshGraph } from "../../src/worker/revive/fresh-graph.ts";
import { newShipper, noHandles, realmWith, roundTrip } from "./round-trip.ts";

test("a PreciseDate keeps its finer digits, alone or inside data", async () => {
  const at = PreciseDate.fromEpochNanoseconds(5_123_456n);
  const rows = [{ byId: new Map([[1, at]]) }];
  const [alone, inside] = ((await roundTrip(() => [at, rows[0].byId.get(1)])) as () => unknown[])();
  expect(alone).toBeInstanceOf(PreciseDate);
  expect(alone).toStrictEqual(at);
  expect(inside).toBe(alone);
});

test.each([{}, { method: () => 1 }])("references that are shared 30 deep stay shared (%#)", (leaf) => {
  let tree: object = leaf;
  for (let depth = 0; depth < 30; depth++) tree = { l: tree, r: tree };
  const shipper = newShipper();
  const shipped = shipper.ship(() => tree, "map");
  const realm = realmWith(shipper, []);
  const copy = (realm.reviveWatched(shipped, noHandles) as () => { l: object; r: object })();
  realm.refuseChanges([shipped]);
  expect(copy.l === copy.r).toBe(true);
});

test("a record that is compared with a captured object by identity is refused", () => {
  const MISSING = {};
  expect(() => newShipper().ship((row) => row !== MISSING, "filter")).toThrow(/`MISSING`.*Compare an id/);
});

describe("a worker watches a capture only if other code can reach it", () => {
  const table = new Map([[1, { name: "a", tags: ["x"] }]]);
  const isWatched = (fn) => {
    const { nodes, root } = freshGraph(newShipper().ship(fn, "map").payload);
    const node = nodes[root];
    return !("code" in node && node.code.readOnlyNames.includes("table"));
  };

  test.each([
    (id) => table.has(id),
    (id) => table.get(id)?.name.toUpperCase() ?? "",
    (id) => {
      const row = table.get(id);
      return row ? [row.name, ...row.tags] : [];
    },
    (id) => table.get(id).tags.some((tag) => tag === "x"),
  ])("not when the code takes only primitives (%#)", (fn) => expect(isWatched(fn)).toBe(false));

  test.each([
    (id) => table.get(id),
    (id) => ({ ...table.get(id) }),
    (id, visit) => visit(table.get(id).tags),
    (id, visit) => table.get(id).tags.forEach(visit),
    (id) => {
      const { tags } = table.get(id);
      return tags;
    },
    () => [...table],
  ])("when an object gets out (%#)", (fn) => expect(isWatched(fn)).toBe(true));
});
