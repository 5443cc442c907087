import { expect, it } from "vitest";
import { HashPartitioner, RangePartitioner } from "../../src/core/partitioner.ts";

const partitionsOf = (partitioner, keys) => keys.map((key) => partitioner.getPartition(key));

it("hashes keys into every partition and no other", () => {
  expect(new Set(partitionsOf(new HashPartitioner(3), [...Array(50).keys()]))).toEqual(new Set([0, 1, 2]));
});

it("puts a key that equals a bound below it, in both directions", () => {
  const keys = [null, 17, 18n, 64, 65, NaN];
  expect(partitionsOf(new RangePartitioner([17, 64]), keys)).toEqual([0, 0, 1, 1, 2, 2]);
  expect(partitionsOf(new RangePartitioner([17, 64], false), keys)).toEqual([2, 2, 1, 1, 0, 0]);
  expect(partitionsOf(new RangePartitioner([17, NaN]), keys)).toEqual([0, 0, 1, 1, 1, 1]);
  expect(partitionsOf(new RangePartitioner(["b"]), ["B", "b", "ba"])).toEqual([0, 0, 1]);
  expect(partitionsOf(new RangePartitioner([]), [1])).toEqual([0]);
});

it("checks its arguments", () => {
  for (const count of [0, -1, 1.5, NaN, "2"]) expect(() => new HashPartitioner(count)).toThrow(/positive integer/);
  expect(() => new RangePartitioner(4)).toThrow(/array of bounds/);
  expect(() => new RangePartitioner([2, 1])).toThrow(/bounds\[1\]/);
  expect(() => new RangePartitioner([{}])).toThrow(/Cannot order/);
  expect(() => new RangePartitioner([1], "desc")).toThrow(/true or false/);
});
