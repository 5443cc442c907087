import { decodeBlocks } from "../codec/block-stream.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import type { Tally } from "../plan/task-outcome.ts";

type Sum = readonly [accumulator: number, amount: unknown];

/** Counts each operator's work on each partition once, however often it is done. */
export class AccumulatorLedger {
  readonly #classes: ClassRegistry;
  readonly #credit: (accumulator: number, amount: unknown) => void;
  readonly #counted = new Set<string>();
  /** From passes that stopped early. A whole pass over the same partition replaces them. */
  readonly #partial = new Map<string, Uint8Array[]>();

  constructor(classes: ClassRegistry, credit: (accumulator: number, amount: unknown) => void) {
    this.#classes = classes;
    this.#credit = credit;
  }

  record(tallies: readonly Tally[]): void {
    for (const { key, complete, continues, sums } of tallies) {
      if (this.#counted.has(key)) continue;
      const pieces = [...((continues && this.#partial.get(key)) || []), sums];
      if (!complete) {
        this.#partial.set(key, pieces);
        continue;
      }
      this.#partial.delete(key);
      this.#counted.add(key);
      for (const [accumulator, amount] of this.#decode(pieces)) this.#credit(accumulator, amount);
    }
  }

  /** What has been added to an accumulator but not yet credited. Fresh copies, which the caller may change. */
  partialAmounts(accumulator: number): unknown[] {
    const sums = this.#decode([...this.#partial.values()].flat());
    return sums.filter(([id]) => id === accumulator).map(([, amount]) => amount);
  }

  #decode(pieces: readonly Uint8Array[]): Sum[] {
    return pieces.flatMap((bytes) => decodeBlocks(bytes, this.#classes) as Sum[]);
  }
}
