import { LazyBatch, type Pair } from "./batches.ts";

/**
 * A batch of pairs as one array of keys and one of values. Keyed kernels and shuffles work on these, so a pair that
 * only passes between them is never built.
 */
export class PairColumns extends LazyBatch {
  readonly keys: readonly unknown[];
  readonly values: readonly unknown[];

  /** It takes the arrays over. */
  constructor(keys: unknown[], values: unknown[]) {
    super(keys.length, (index): Pair => [keys[index], values[index]]);
    this.keys = generalized(keys);
    this.values = generalized(values);
  }
}

/** V8 stores arrays of integers and of doubles in their own ways. A kernel's code that met a new way would be discarded. */
function generalized(column: unknown[]): unknown[] {
  if (typeof column[0] !== "number") return column;
  const [first] = column;
  column[0] = null;
  column[0] = first;
  return column;
}
