import { types } from "node:util";
import { checkedDate } from "./field-errors.ts";
import { instantText } from "./times.ts";

/** Text from which the value can be had again. Nothing for a container, or for `null` and `undefined`. */
export function scalarText(value: unknown, field: string): string | undefined {
  switch (typeof value) {
    case "string":
      return value;
    case "number":
      return Object.is(value, -0) ? "-0" : String(value);
    case "bigint":
      return bigintText(value);
    case "boolean":
      return String(value);
    default:
      return types.isDate(value) ? instantText(checkedDate(value, field)) : undefined;
  }
}

/** V8 spells a small number much faster than it does a bigint. */
export function bigintText(value: bigint): string {
  return String(BigInt.asIntN(32, value) === value ? Number(value) : value);
}
