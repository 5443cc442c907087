import type { Batch, Pair } from "../core/batches.ts";
import { HibanaError } from "../core/errors.ts";
import { CombinerCensus } from "./combiner-census.ts";
import { KeyTable } from "./key-table.ts";
import { outputBatches } from "./output-batches.ts";
import { valueOfPair } from "./pair-check.ts";
import { unpinned } from "./pinned-strings.ts";
import { pairSizer } from "./value-sizer.ts";

/** An array's slot with its spare capacity, and a boxed number. */
const COMBINER_BYTES = 28;

export interface CombineFunctions {
  /** Left out, a key's first value is its combiner. */
  create?(value: unknown): unknown;
  merge(combiner: unknown, value: unknown): unknown;
}

/** One combiner for each key, in order of first sight. */
export class CombinerTable {
  readonly keys: KeyTable;
  readonly #combiners: unknown[] = [];
  readonly #census: CombinerCensus;

  constructor(budgetBytes: number) {
    this.keys = new KeyTable(budgetBytes);
    this.#census = new CombinerCensus(budgetBytes);
  }

  get bytes(): number {
    return this.keys.bytes + this.#combiners.length * COMBINER_BYTES + this.#census.bytes;
  }

  /** Takes pairs from `start` on, at least one, until `bytes` passes the limit. Gives the index of the next. */
  add({ create, merge }: CombineFunctions, batch: Batch, start: number, limitBytes: number): number {
    const keys = this.keys;
    const combiners = this.#combiners;
    for (let index = start; index < batch.length; index++) {
      const entry = keys.entryAt(batch, index, true);
      let value = valueOfPair(batch[index] as Pair);
      // The functions may keep any part of a value.
      if (typeof value !== "number") value = unpinned(value);
      let combiner: unknown;
      if (entry < combiners.length) {
        combiner = merge(combiners[entry], value);
        combiners[entry] = combiner;
        if (typeof combiner === "number") continue;
      } else {
        combiner = create === undefined ? value : create(value);
        combiners.push(combiner);
      }
      if (combiner instanceof Promise) throw promiseRefused(combiner);
      if (typeof combiner !== "number") this.#census.noteUpdate(entry, combiners);
      if (this.bytes > limitBytes) return index + 1;
    }
    return batch.length;
  }

  pairs(): Iterable<Batch<Pair>> {
    const { keys } = this.keys;
    const combiners = this.#combiners;
    return outputBatches(combiners.length, (entry): Pair => [keys[entry], combiners[entry]], pairSizer());
  }
}

function promiseRefused(promise: Promise<unknown>): HibanaError {
  // Nobody will await it, and an unhandled rejection would kill the worker.
  promise.catch(() => {});
  return new HibanaError(
    "BAD_ARGUMENT",
    "A function that combines values returned a promise. It must be synchronous: await in a map or mapValues before it.",
  );
}
