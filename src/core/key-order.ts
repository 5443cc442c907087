import { HibanaError } from "./errors.ts";
import { bytesFamily, checkKeyDepth, elementsOf, keyGuard } from "./key-parts.ts";
import { extraNanosecondsOf } from "./precise-date.ts";
import { describeType, typeOfObject } from "./value-kind.ts";

/** Keys of different types sort in this order. */
const Rank = { null: 0, undefined: 1, boolean: 2, number: 3, string: 4, date: 5, bytes: 6, array: 7, nan: 8 } as const;

type Comparable = number | bigint | string | boolean;

const guard = keyGuard();

/**
 * A total order: -1, 0 or 1. Numbers and bigints go by size, strings by UTF-16 code unit, dates by time, arrays and
 * typed arrays element by element. Between types: `null`, `undefined`, booleans, numbers, strings, dates, typed arrays,
 * arrays, `NaN`. Anything else has no order and is refused.
 */
export function compareKeys(a: unknown, b: unknown): number {
  if (typeof a === "string" && typeof b === "string") return a === b ? 0 : a < b ? -1 : 1;
  return compare(a, b, 0);
}

function compare(a: unknown, b: unknown, depth: number): number {
  if (typeof a === "number" && typeof b === "number") {
    if (a < b) return -1;
    if (a > b) return 1;
    if (a === b) return 0;
  }
  const rank = rankOf(a);
  const otherRank = rankOf(b);
  if (rank !== otherRank) return rank < otherRank ? -1 : 1;
  switch (rank) {
    case Rank.boolean:
    case Rank.number:
    case Rank.string:
      return comparePrimitives(a as Comparable, b as Comparable);
    case Rank.date:
      return compareDates(a as Date, b as Date);
    case Rank.bytes:
      return compareBytes(a as object, b as object);
    case Rank.array:
      guard.enter(a as object, depth);
      return compareSequences(a as unknown[], b as unknown[], depth);
    default:
      return 0;
  }
}

function comparePrimitives(a: Comparable, b: Comparable): number {
  if (a < b) return -1;
  return a > b ? 1 : 0;
}

function compareDates(a: Date, b: Date): number {
  return compare(a.getTime(), b.getTime(), 0) || comparePrimitives(extraNanosecondsOf(a), extraNanosecondsOf(b));
}

function compareBytes(a: object, b: object): number {
  if (a instanceof Uint8Array && b instanceof Uint8Array) return Buffer.compare(a, b);
  return (
    comparePrimitives(bytesFamily(typeOfObject(a)), bytesFamily(typeOfObject(b))) ||
    compareSequences(elementsOf(a), elementsOf(b), 0)
  );
}

function compareSequences(a: ArrayLike<unknown>, b: ArrayLike<unknown>, depth: number): number {
  checkKeyDepth(depth);
  const shared = Math.min(a.length, b.length);
  for (let index = 0; index < shared; index++) {
    const order = compare(a[index], b[index], depth + 1);
    if (order !== 0) return order;
  }
  return Math.sign(a.length - b.length);
}

function rankOf(key: unknown): number {
  if (typeof key === "string") return Rank.string;
  if (typeof key === "number") return Number.isNaN(key) ? Rank.nan : Rank.number;
  if (Array.isArray(key)) return Rank.array;
  if (typeof key === "bigint") return Rank.number;
  if (typeof key === "boolean") return Rank.boolean;
  if (key === null) return Rank.null;
  if (key === undefined) return Rank.undefined;
  if (typeof key === "object") {
    const { kind } = typeOfObject(key);
    if (kind === "date" || kind === "bytes") return Rank[kind];
  }
  const remedy =
    key instanceof Promise
      ? "Await it in an async map first."
      : "Order by a number, string or date, or by an array of them such as [row.year, row.name].";
  throw new HibanaError("BAD_VALUE", `Cannot order by ${describeType(key)}. ${remedy}`);
}
