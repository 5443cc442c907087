import { hashKey } from "./key-hash.ts";

// A HyperLogLog sketch: 2^precision registers, each the longest run of zero bits seen among its hashes.

const HASH_VALUES = 2 ** 32;

export function precisionFor(relativeError: number): number {
  return Math.min(18, Math.max(4, Math.ceil(2 * Math.log2(1.054 / relativeError))));
}

export function addToSketch(registers: Uint8Array, precision: number, value: unknown): void {
  addHash(registers, precision, hashKey(value));
}

function addHash(registers: Uint8Array, precision: number, hash: number): void {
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

/** The hashes themselves while they are few, since most keys have few values; and then a sketch's registers. */
export type DistinctValues = Set<number> | Uint8Array;

const FEW_HASHES = 100;

export function addToDistinct(seen: DistinctValues, precision: number, value: unknown): DistinctValues {
  return withHash(seen, precision, hashKey(value));
}

/** Either argument may be changed. */
export function mergeDistinct(a: DistinctValues, b: DistinctValues, precision: number): DistinctValues {
  if (b instanceof Set) return [...b].reduce((seen, hash) => withHash(seen, precision, hash), a);
  if (a instanceof Set) return mergeDistinct(b, a, precision);
  return a.map((rank, index) => Math.max(rank, b[index]));
}

export function countOfDistinct(seen: DistinctValues): number {
  return seen instanceof Set ? seen.size : estimateDistinct([seen]);
}

function withHash(seen: DistinctValues, precision: number, hash: number): DistinctValues {
  if (!(seen instanceof Set)) {
    addHash(seen, precision, hash);
    return seen;
  }
  if (seen.add(hash).size <= Math.max(FEW_HASHES, 2 ** precision / 32)) return seen;
  const registers = new Uint8Array(2 ** precision);
  for (const each of seen) addHash(registers, precision, each);
  return registers;
}
