import { HibanaError } from "../core/errors.ts";
import { describeType } from "../core/value-kind.ts";

/** What an accumulator does when it is given no `merge`. */
export function addAmounts(a: unknown, b: unknown): unknown {
  if (typeof a === typeof b && ["number", "bigint", "string"].includes(typeof a)) return (a as number) + (b as number);
  throw new HibanaError(
    "BAD_VALUE",
    `An accumulator cannot add ${describeType(b)} to ${describeType(a)}. Give sc.accumulator a merge function.`,
  );
}

/** What is shipped of an accumulator that has a `merge` of its own. */
export interface Accumulation {
  readonly merge: (total: unknown, amount: unknown) => unknown;
  /** The zero's kind, if it has one. Two amounts of another kind, such as two items for a list, cannot be merged. */
  readonly kind?: string;
}

export function kindOf(amount: unknown): string | undefined {
  return amount === null || amount === undefined ? undefined : Object.prototype.toString.call(amount);
}
