import { hashKey } from "./key-hash.ts";

// A HyperLogLog sketch: 2^precision registers, each the longest run of zero bits seen among its hashes.

const HASH_VALUES = 2 ** 32;

export function precisionFor(relativeError: number): number {
  return Math.min(18, Math.max(4, Math.ceil(2 * Math.log2(1.054 / relativeError))));
}

export function addToSketch(registers: Uint8Array, precision: number, value: unknown): void {
  const hash = hashKey(value);
  // The low bits pick the register: after a shuffle, a partition's keys share their high bits.
  const register = hash & (registers.length - 1);
  const rank = Math.clz32(hash >>> precision) - precision + 1;
  if (rank > registers[register]) registers[register] = rank;
}

/** The number of distinct values that the sketches have seen between them. */
export function estimateDistinct(sketches: readonly Uint8Array[]): number {
  if (sketches.length === 0) return 0;
  const registers = sketches.reduce((a, b) => a.map((rank, index) => Math.max(rank, b[index])));
  const size = registers.length;
  const harmonicSum = registers.reduce((sum, rank) => sum + 2 ** -rank, 0);
  const estimate = ((0.7213 / (1 + 1.079 / size)) * size * size) / harmonicSum;
  const empty = registers.filter((rank) => rank === 0).length;
  if (estimate <= 2.5 * size && empty > 0) return Math.round(size * Math.log(size / empty));
  // Allows for values whose hashes collide.
  return Math.round(-HASH_VALUES * Math.log1p(-Math.min(estimate / HASH_VALUES, 1 - 1e-9)));
}
