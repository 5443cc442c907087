import fc from "fast-check";
import { expect, test } from "vitest";
import { gather, inBatches } from "../../src/core/batches.ts";
import { compareKeys } from "../../src/core/key-order.ts";
import { seededRandom } from "../../src/core/random.ts";
import { sortByKey } from "../../src/kernels/sort.ts";
import { sortedOrder } from "../../src/kernels/sorted-order.ts";
import { anyBatchSize, anyPairs, drain, expectCleanedUp, pairsOf, ROOMY, rig } from "./rig.ts";

const modelSort = (pairs, ascending) => pairs.toSorted((a, b) => (ascending ? 1 : -1) * compareKeys(a[0], b[0]));
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 9 });

const keyKinds = {
  "ASCII strings": fc.string(),
  "strings with many ties": textOf("a", "b"),
  "strings with NULs": textOf("\0", "\0", "\0", "a"),
  "wide strings": textOf("a", "ÿ", "Ā", "\uffff", "😀", "\ud800"),
  "strings with a long shared prefix": textOf("a", "b", "日").map((tail) => `${"https://host/".repeat(9)}${tail}`),
  "strings that are prefixes of each other": fc.nat(60).map((length) => "x".repeat(length)),
  "one string": fc.constant("same"),
  integers: fc.integer({ min: -40, max: 40 }),
  doubles: fc.oneof(fc.double(), fc.constantFrom(0, -0, Number.NaN, -Infinity, 1, 1 + 2 ** -52, -1 - 2 ** -52)),
  "numbers, bigints and nothing": fc.oneof(fc.nat(9), fc.bigInt(0n, 9n), fc.constantFrom(null, undefined)),
  arrays: fc.array(fc.nat(2), { maxLength: 3 }),
};

test.each(Object.entries(keyKinds))("orders %s as a stable comparison sort does", (_, key) => {
  const property = fc.property(fc.array(key, { maxLength: 600, size: "max" }), fc.boolean(), (keys, ascending) => {
    const pairs = keys.map((k, index) => [k, index]);
    expect([...sortedOrder(keys, ascending)]).toEqual(modelSort(pairs, ascending).map((pair) => pair[1]));
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test("gives the same order under any budget", async () => {
  const anyInput = fc.oneof(...Object.values(keyKinds).map((key) => anyPairs("v", key)));
  const limits = fc.constantFrom(1, 700, 4000, ROOMY);
  const property = fc.asyncProperty(anyInput, fc.boolean(), limits, anyBatchSize, async (pairs, up, limit, size) => {
    const context = rig(limit);
    expect(await drain(sortByKey(inBatches(pairs, size), up, context))).toEqual(modelSort(pairs, up));
    expectCleanedUp(context);
  });
  await fc.assert(property, { seed: 1, numRuns: 40, endOnFailure: true });
});

test.each([ROOMY, 1_000_000])("sorts many blocks' worth within %d bytes", async (limit) => {
  const random = seededRandom(1);
  for (const keyAt of [() => Math.floor(random() * 1e5).toString(36), () => random() - 0.5]) {
    const pairs = pairsOf(40_000, (index) => [keyAt(), index]);
    const context = rig(limit);
    const sorted = await gather(sortByKey(inBatches(pairs), false, context));
    expect(sorted.join()).toBe(modelSort(pairs, false).join());
    expect(context.spill.spilledBytes > 0).toBe(limit !== ROOMY);
  }
});
