/** What is shipped of an accumulator that has a `merge` of its own. */
export interface Accumulation {
  readonly merge: (total: unknown, amount: unknown) => unknown;
  /** The zero's kind, if it has one. Two amounts of another kind, such as two items for a list, cannot be merged. */
  readonly kind?: string;
}

export function kindOf(amount: unknown): string | undefined {
  return amount === null || amount === undefined ? undefined : Object.prototype.toString.call(amount);
}
