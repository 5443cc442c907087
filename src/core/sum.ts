import { HibanaError } from "./errors.ts";

/** The sum of some numbers and bigints, as plain data. */
export interface Sum {
  /** Until `isExact` is false, `numbers + integers` is the sum to the last digit. */
  numbers: number;
  /** The bigints, and what `numbers` could not hold. */
  integers: bigint;
  /** Every number was a safe integer. */
  isExact: boolean;
  hasBigints: boolean;
}

export function noSum(): Sum {
  return { numbers: 0, integers: 0n, isExact: true, hasBigints: false };
}

export function addNumber(sum: Sum, value: number): void {
  if (sum.isExact) {
    sum.isExact = Number.isSafeInteger(value);
    if (sum.isExact && Math.abs(sum.numbers + value) > Number.MAX_SAFE_INTEGER) {
      sum.integers += BigInt(sum.numbers);
      sum.numbers = 0;
    }
  }
  sum.numbers += value;
}

export function addBigint(sum: Sum, value: bigint): void {
  sum.integers += value;
  sum.hasBigints = true;
}

/** A bigint if any was added, since a JSON file's integers are numbers where they are safe and bigints elsewhere. */
export function totalOf(sums: readonly Sum[]): number | bigint {
  const hasBigints = sums.some((sum) => sum.hasBigints);
  if (sums.every((sum) => sum.isExact)) {
    const exact = sums.reduce((total, { numbers, integers }) => total + BigInt(numbers) + integers, 0n);
    return hasBigints ? exact : Number(exact);
  }
  if (!hasBigints) return sums.reduce((total, { numbers, integers }) => total + (numbers + Number(integers)), 0);
  throw new HibanaError(
    "BAD_VALUE",
    "sum cannot add bigints to these numbers exactly. Map all records with Number or BigInt.",
  );
}
