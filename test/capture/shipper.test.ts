import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { callSite } from "../../src/capture/call-site.ts";
import { SHARED_HANDLE } from "../../src/core/shared-handle.ts";
import { Realm } from "../../src/worker/revive/realm.ts";
import { newShipper, noHandles, roundTrip } from "./round-trip.ts";

const anyData = fc.anything({
  withBigInt: true,
  withDate: true,
  withMap: true,
  withSet: true,
  withTypedArray: true,
  withSparseArray: true,
  withNullPrototype: true,
  withUnicodeString: true,
});
const ship = (value) => newShipper().ship(value, "map");

describe("captured data", () => {
  test("comes back as it was, beside functions or not", async () => {
    const property = fc.asyncProperty(anyData, async (data) => {
      expect(await roundTrip(data)).toStrictEqual(data);
      expect((await roundTrip({ data, read: () => data })).read()).toStrictEqual(data);
    });
    await fc.assert(property, { seed: 7, numRuns: 150 });
  });

  test("may be nested deeper than the stack", async () => {
    let list = null;
    for (let n = 1; n <= 20_000; n++) list = { n, rest: list };
    let length = 0;
    for (let link = await roundTrip(list); link; link = link.rest) length++;
    expect(length).toBe(20_000);
  });

  test.each([
    ["a tree", () => ({ items: [], byKey: new Map(), inner: { n: 0 } })],
    ["typed arrays", () => ({ items: [], sums: new Float64Array(2), bytes: Buffer.alloc(2) })],
    ["much data", () => ({ items: [], inner: { n: 0 }, text: "x".repeat(10_000) })],
  ])("is fresh at each revival: %s", (_name, makeZero) => {
    const [realm, zero] = [new Realm({}), ship(makeZero())];
    const first = realm.revive(zero, noHandles);
    first.items.push(1);
    first.byKey?.set(1, 1);
    first.sums?.fill(1);
    first.bytes?.fill(1);
    if (first.inner) first.inner.n++;
    expect(realm.revive(zero, noHandles)).toEqual(makeZero());
  });

  test("is not kept alive by the shipper or by what it returns", async () => {
    setFlagsFromString("--expose-gc");
    const shipper = newShipper();
    const define = (table = { rows: [1], size: () => 1 }) => [
      shipper.ship(() => table, "map"),
      new WeakRef(table),
      callSite(),
    ];
    const [shipped, table, place] = define();
    await new Promise(setImmediate);
    runInNewContext("gc")();
    expect([table.deref(), shipped.payload.length > 0, typeof place()]).toEqual([undefined, true, "string"]);
  });
});

describe("the hash", () => {
  const times = (factor) => (x) => x * factor;

  test("follows the code and the captured values", () => {
    const hashes = [times(2), times(3), times("2"), times([2]), times(-0), times(0), (x) => x * 2].map(
      (fn) => ship(fn).hash,
    );
    expect(new Set(hashes).size).toBe(hashes.length);
  });

  test("ignores where the code stands, and how V8 holds a value", () => {
    const again = (factor) => (x) => x * factor;
    const doubles = [0.5, 2];
    doubles[0] = 1;
    expect(ship(again(doubles)).hash).toBe(ship(times([1, 2])).hash);
  });

  test("covers the classes that a function uses", () => {
    const using = (rate) => {
      class Tax {
        of = (x) => x * rate;
      }
      return ship(() => new Tax());
    };
    expect(using(1).hash).toBe(using(1).hash);
    expect(using(1).hash).not.toBe(using(2).hash);
    expect(using(1).classIds).toEqual(using(2).classIds);
  });
});

test("reports the shared variables that a function or its classes capture", () => {
  const [first, second] = [1, 2].map((id) => ({ [SHARED_HANDLE]: { kind: "accumulator", id } }));
  class Counted {
    count = () => second;
  }
  const seen = [];
  const shipped = newShipper().ship(
    () => [first, Counted],
    "map",
    (_handle, object) => seen.push(object),
  );
  expect(seen).toEqual([first, second]);
  expect(shipped.handles.map(({ id }) => id)).toEqual([1, 2]);
});

test("equal functions on two lines each keep their own line", () => {
  const shipper = newShipper();
  const one = [shipper.ship((x) => x[0][0], "map"), callSite()];
  const two = [shipper.ship((x) => x[0][0], "map"), callSite()];
  for (const [shipped, place] of [one, two]) {
    const fails = new Realm({}).revive(shipped, noHandles);
    let stack = "";
    try {
      fails([]);
    } catch (error) {
      stack = error.stack;
    }
    expect(shipper.mapStack(stack).split("\n")[1]).toContain(`/${place()}:`);
  }
});

test("leaves out Istanbul's coverage counters", async () => {
  const counters = { s: [0], b: [[0, 0]] };
  const cov_2x9 = () => counters;
  const instrumented = (x) => {
    cov_2x9().s[0]++;
    cov_2x9().b[0][1]++;
    return x + 1;
  };
  expect((await roundTrip(instrumented))(1)).toBe(2);
});

test("ships functions that were made from text", async () => {
  expect((await roundTrip(new Function("x", "return Math.abs(x)")))(-2)).toBe(2);
});

test("refuses import.meta, and names the operator", () => {
  expect(() => newShipper().ship(() => import.meta.url, "flatMap")).toThrow(
    /flatMap \(shipper\.test\.ts:\d+\).*import\.meta/,
  );
});
