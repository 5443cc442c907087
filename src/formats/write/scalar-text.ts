import { types } from "node:util";
import { isoTextOf } from "../../core/precise-date.ts";
import { checkedDate } from "./field-errors.ts";

/** Text from which the value can be had again. Nothing for a container, or for `null` and `undefined`. */
export function scalarText(value: unknown, field: string): string | undefined {
  switch (typeof value) {
    case "string":
      return value;
    case "number":
      return Object.is(value, -0) ? "-0" : String(value);
    case "bigint":
    case "boolean":
      return String(value);
    default:
      return types.isDate(value) ? isoTextOf(checkedDate(value, field)) : undefined;
  }
}
