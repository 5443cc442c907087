import { expect, test } from "vitest";
import { newContext } from "../support/contexts.ts";

test("each copy of a zero keeps its getters, and the named fields of an array or a set", async () => {
  const numbers = (await newContext()).parallelize([1, 2, 6], 1);
  const withGetter = {
    sum: 0,
    seen: 0,
    get twice() {
      return 2 * this.sum;
    },
  };
  const twice = await numbers.aggregate(
    withGetter,
    (total, x) => {
      total.sum += x;
      total.seen = total.twice;
      return total;
    },
    (_, total) => total,
  );
  expect(twice.seen).toBe(18);

  for (const collection of [[], new Set()]) {
    const named = await numbers.aggregate(
      Object.assign(collection, { sum: 0 }),
      (total, x) => Object.assign(total, { sum: total.sum + x }),
      (_, total) => total,
    );
    expect(named.sum).toBe(9);
  }
});
