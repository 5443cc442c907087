import type { ClassCodec } from "../core/class-registry.ts";

/**
 * A column as far as it has been read. Doubles stay in the block, at the offset `data`, and rows stay apart as their
 * fields, so that one expression can build a whole record with no arrays in between.
 */
export type Column =
  | { readonly kind: "integer" | "any"; readonly data: unknown[] }
  | { readonly kind: "double"; readonly data: number }
  /** Lists of doubles that all have one length, as feature vectors do. */
  | { readonly kind: "vector"; readonly data: number; readonly width: number }
  | RowsColumn;

/** Arrays when there are no `names`, instances when there is a `codec`, and otherwise plain objects. */
export interface RowShape {
  readonly names?: readonly string[];
  readonly codec?: ClassCodec;
}

export interface RowsColumn extends RowShape {
  readonly kind: "rows";
  readonly fields: readonly Column[];
}

/** The `data` of the columns at the leaves, from left to right. */
export function leavesOf(column: Column, leaves: unknown[] = []): unknown[] {
  if (column.kind !== "rows") leaves.push(column.data);
  else for (const field of column.fields) leavesOf(field, leaves);
  return leaves;
}

/** Sets an own field without running a setter that the target inherits, such as `__proto__`. */
export function defineField(target: object, name: string, value: unknown, enumerable = true): void {
  if (enumerable && !(name in target)) (target as Record<string, unknown>)[name] = value;
  else Object.defineProperty(target, name, { value, enumerable, writable: true, configurable: true });
}
