import fc from "fast-check";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { inBatches } from "../../src/core/batches.ts";
import { combineByKey, combinePartially } from "../../src/kernels/combine.ts";
import { cogroup, groupByKey } from "../../src/kernels/group.ts";
import { join } from "../../src/kernels/join.ts";
import { anyBatchSize, anyLimit, anyPairs, drain, expectCleanedUp, expectSamePairs, modelGroups, rig } from "./rig.ts";

const hashing = vi.hoisted(() => ({ mask: -1 }));
vi.mock("../../src/core/key-hash.ts", async (importOriginal) => {
  const real = await importOriginal<typeof import("../../src/core/key-hash.ts")>();
  return { ...real, hashKey: (key) => (real.hashKey(key) & hashing.mask) >>> 0 };
});

const nesting = { create: (value) => `<${value}>`, merge: (combiner, value) => `(${combiner} ${value})` };
const nest = ([first, ...others]) => others.reduce(nesting.merge, nesting.create(first));

function modelJoin(left, right, type) {
  return modelGroups(left, right).flatMap(([key, [lefts, rights]]) => {
    if (type === "anti") return rights.length > 0 ? [] : lefts.map((value) => [key, value]);
    const padded = (values, outerType) =>
      values.length === 0 && [outerType, "full"].includes(type) ? [undefined] : values;
    return padded(lefts, "right").flatMap((l) => padded(rights, "left").map((r) => [key, [l, r]]));
  });
}

function holds(check, numRuns = 16) {
  const property = fc.asyncProperty(anyPairs("l"), anyPairs("r"), anyLimit, anyBatchSize, async (l, r, limit, size) => {
    const context = rig(limit);
    await check({ left: l, right: r, context, stream: (pairs) => inBatches(pairs, size) });
    expectCleanedUp(context);
  });
  return fc.assert(property, { seed: 1, numRuns, endOnFailure: true });
}

describe.each([
  ["a full hash", -1],
  ["a hash of its 2 lowest bits", 3],
  ["a hash of its 2 highest bits", 3 << 30],
  ["a constant hash", 0],
])("with %s, under any budget", (_, mask) => {
  beforeAll(() => {
    hashing.mask = mask;
  });

  test("combineByKey folds each key's values in order, even with a merge that is not associative", () =>
    holds(async ({ left, context, stream }) => {
      const expected = modelGroups(left).map(([key, [values]]) => [key, nest(values)]);
      expectSamePairs(await drain(combineByKey(stream(left), nesting, context)), expected);
    }));

  test("combinePartially gives each value once and in order, and never spills", () =>
    holds(async ({ left, context, stream }) => {
      const listing = { create: (value) => [value], merge: (list, value) => [...list, value] };
      const partials = await drain(combinePartially(stream(left), listing, context));
      expect(modelGroups(partials).map(([, [lists]]) => lists.flat())).toEqual(modelGroups(left).map(([, [v]]) => v));
      expect(context.spill.spilledBytes).toBe(0);
    }));

  test("groupByKey", () =>
    holds(async ({ left, context, stream }) => {
      const expected = modelGroups(left).map(([key, [values]]) => [key, values]);
      expectSamePairs(await drain(groupByKey(stream(left), context)), expected);
    }));

  test("cogroup", () =>
    holds(async ({ left, right, context, stream }) => {
      const groups = await drain(cogroup([stream(left), stream([]), stream(right)], context));
      expectSamePairs(groups, modelGroups(left, [], right));
    }));

  test.each(["inner", "left", "right", "full", "anti"] as const)("%s join, built on either side", (type) =>
    holds(async ({ left, right, context, stream }) => {
      for (const build of ["left", "right"] as const) {
        const joined = await drain(join(stream(left), stream(right), { type, build }, context));
        expectSamePairs(joined, modelJoin(left, right, type));
      }
    }, 6),
  );
});
