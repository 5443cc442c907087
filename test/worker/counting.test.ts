import { expect, test } from "vitest";
import { newContext } from "../support/contexts.ts";

test("a loop that counts its records misses none, wherever it pauses or hands over", async () => {
  const sc = await newContext({ parallelism: 1 });
  const numbers = sc.range(0, 20_000, 1, 2);
  expect(await numbers.filter((n) => n % 4 === 0).count()).toBe(5000);
  expect(await numbers.flatMap((n) => (n === 7 ? new Array(50_000).fill(n) : [])).count()).toBe(50_000);
  const twice = function* (n) {
    yield { n };
    yield { n };
  };
  expect(await numbers.flatMap(twice).flatMap(twice).count()).toBe(80_000);
  // After its first promise, a function is called as async ones are, outside the loop.
  expect(await numbers.filter((n) => (n === 100 ? Promise.resolve(false) : n % 2 === 0)).count()).toBe(9999);
});
