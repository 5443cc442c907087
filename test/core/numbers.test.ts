import fc from "fast-check";
import { expect, test } from "vitest";
import { survivesAsNumber } from "../../src/core/decimal-text.ts";
import { addBigint, addNumber, noSum, totalOf } from "../../src/core/sum.ts";

test.each([
  "0.10",
  "-0.000",
  "100.00",
  "9007199254740992",
  "0.30000000000000004",
  "1.500000000000000000",
  "1e22",
  "0e999",
])("%s survives as a number", (text) => expect(survivesAsNumber(text)).toBe(true));

test.each(["9007199254740993", "0.12345678901234567890", "12345678901234567.89", "1e999", "1e-999"])(
  "%s does not",
  (text) => expect(survivesAsNumber(text)).toBe(false),
);

function total(partitions) {
  const sums = partitions.map((values) => {
    const sum = noSum();
    for (const value of values) (typeof value === "bigint" ? addBigint : addNumber)(sum, value);
    return sum;
  });
  return totalOf(sums);
}

test("a sum of integers loses no digit on the way", () => {
  const property = fc.property(fc.array(fc.array(fc.maxSafeInteger())), (partitions) => {
    const exact = partitions.flat().reduce((sum, value) => sum + BigInt(value), 0n);
    expect(total(partitions)).toBe(Number(exact));
    expect(total([...partitions, [1n]])).toBe(exact + 1n);
  });
  fc.assert(property, { seed: 4 });
});

test("fractions add as numbers, and are refused beside bigints", () => {
  expect([total([]), total([[1, 0.5], [2]]), total([[1, Infinity]])]).toEqual([0, 3.5, Infinity]);
  expect(() => total([[2 ** 53 - 1, 0.25], [1n]])).toThrow(/cannot add bigints/);
});
