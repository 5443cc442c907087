import { decodeBlocks } from "../codec/block-stream.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import type { Tally } from "../plan/task-outcome.ts";

type Sum = readonly [accumulator: number, amount: unknown];

/** One accumulator on the driver. It holds its own history, which so goes when it does. */
export interface Account {
  /** The keys of the tallies that have been credited. */
  readonly counted: Set<string>;
  credit(amount: unknown): void;
}

/** Counts each operator's work on each partition once, however often it is done. */
export class AccumulatorLedger {
  readonly #classes: ClassRegistry;
  readonly #accountOf: (accumulator: number) => Account | undefined;
  /** From passes that stopped early. A whole pass over the same partition replaces them. */
  readonly #partial = new Map<string, Uint8Array[]>();

  constructor(classes: ClassRegistry, accountOf: (accumulator: number) => Account | undefined) {
    this.#classes = classes;
    this.#accountOf = accountOf;
  }

  record(tallies: readonly Tally[]): void {
    for (const { key, complete, continues, sums } of tallies) {
      const pieces = [...((continues && this.#partial.get(key)) || []), sums];
      if (!complete) {
        this.#partial.set(key, pieces);
        continue;
      }
      this.#partial.delete(key);
      const fresh = this.#uncounted(key, pieces);
      for (const [accumulator, amount] of fresh) {
        const account = this.#accountOf(accumulator);
        account?.counted.add(key);
        account?.credit(amount);
      }
    }
  }

  /** What has been added to an accumulator but not yet credited. Fresh copies, which the caller may change. */
  partialAmounts(accumulator: number): unknown[] {
    const sums = [...this.#partial].flatMap(([key, pieces]) => this.#uncounted(key, pieces));
    return sums.filter(([id]) => id === accumulator).map(([, amount]) => amount);
  }

  #uncounted(key: string, pieces: readonly Uint8Array[]): Sum[] {
    const sums = pieces.flatMap((bytes) => decodeBlocks(bytes, this.#classes) as Sum[]);
    return sums.filter(([accumulator]) => !this.#accountOf(accumulator)?.counted.has(key));
  }
}
