import { HibanaError } from "./errors.ts";
import { describeType } from "./value-kind.ts";

/** What an accumulator does when it is given no `merge`. */
export function addAmounts(a: unknown, b: unknown): unknown {
  if (typeof a === typeof b && ["number", "bigint", "string"].includes(typeof a)) return (a as number) + (b as number);
  throw new HibanaError(
    "BAD_VALUE",
    `An accumulator cannot add ${describeType(b)} to ${describeType(a)}. Give sc.accumulator a merge function.`,
  );
}
