import type { FieldNeeds } from "./field-needs.ts";
import type { ShippedValue } from "./shipped-value.ts";

export interface ArgumentNeeds {
  readonly needs: FieldNeeds;
  /** The user's `file:line` that needs the whole argument. */
  readonly wholeAt?: string;
}

/** What a function needs of its first argument, when its caller needs `resultNeeds` of its awaited result. */
export function needsOfArgument(_fn: ShippedValue, _resultNeeds: FieldNeeds): ArgumentNeeds {
  return { needs: true };
}
