import { compiledFor } from "../../codec/generated-code.ts";
import type { Batch, Batches } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";

export type Merge = (total: unknown, value: unknown) => unknown;

/** Code that merges `value` into `total`. It needs `merge` and `returnedPromise` in scope. */
export function mergeSource(value: string): string {
  return `total = merge(total, ${value});
    if (typeof total === "object" && typeof total?.then === "function") throw returnedPromise();`;
}

const foldLoopFor = compiledFor<(batch: Batch, from: number, total: unknown) => unknown>(
  { returnedPromise },
  `return (batch, from, total) => {
    for (let index = from; index < batch.length; index++) {
      ${mergeSource("batch[index]")}
    }
    return total;
  };`,
);

/** A running total. A stage's last loop may merge its records straight into it, and then hands on none. */
export class Fold {
  readonly merge: Merge;
  hasTotal: boolean;
  total: unknown;

  /** `start` is a list of at most one value. */
  constructor(merge: Merge, start: readonly unknown[]) {
    this.merge = merge;
    this.hasTotal = start.length > 0;
    [this.total] = start;
  }

  /** Folds in the rest of a partition, and returns a list of at most one value. */
  async finish(input: Batches): Promise<unknown[]> {
    for await (const batch of input) {
      if (batch.length === 0) continue;
      const foldBatch = foldLoopFor(this.merge);
      this.total = this.hasTotal ? foldBatch(batch, 0, this.total) : foldBatch(batch, 1, batch[0]);
      this.hasTotal = true;
    }
    return this.hasTotal ? [this.total] : [];
  }
}

export function returnedPromise(): HibanaError {
  return new HibanaError(
    "BAD_VALUE",
    "A function that combines or ranks records returned a promise. Do the async work in a map before it.",
  );
}
