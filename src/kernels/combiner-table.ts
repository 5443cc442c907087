import { HibanaError } from "../core/errors.ts";
import type { PairColumns } from "../core/pair-columns.ts";
import { CombinerCensus } from "./combiner-census.ts";
import { KeyTable } from "./key-table.ts";
import { type CombineFunctions, type MergeLoop, mergeLoopFor } from "./merge-loop.ts";
import { outputColumns } from "./output-batches.ts";

/** An array's slot with its spare capacity, and a boxed number. */
const COMBINER_BYTES = 28;

/** One combiner for each key, in order of first sight. */
export class CombinerTable {
  readonly keys: KeyTable;
  readonly #loop: MergeLoop;
  readonly #combiners: unknown[];
  readonly #census: CombinerCensus;

  constructor(merge: CombineFunctions["merge"], budgetBytes: number) {
    this.keys = new KeyTable(budgetBytes);
    this.#loop = mergeLoopFor(merge);
    this.#combiners = this.#loop.newCombiners();
    this.#census = new CombinerCensus(budgetBytes);
  }

  get bytes(): number {
    return this.keys.bytes + this.#combiners.length * COMBINER_BYTES + this.#census.bytes;
  }

  /** Takes pairs from `start` on, at least one, until `bytes` passes the limit. Gives the index of the next. */
  add(functions: Omit<CombineFunctions, "merge">, pairs: PairColumns, start: number, limitBytes: number): number {
    const isFullAfter = (entry: number, isNumber: boolean, added: unknown): boolean => {
      if (!isNumber) this.#noteUpdate(entry, added);
      return this.bytes > limitBytes;
    };
    const place = { index: start };
    try {
      return this.#loop.run(pairs, start, this.keys, this.#combiners, functions, isFullAfter, place);
    } catch (error) {
      throw functions.blame ? functions.blame(error, pairs.recordAt(place.index)) : error;
    }
  }

  #noteUpdate(entry: number, added: unknown): void {
    const combiner = this.#combiners[entry];
    if (combiner instanceof Promise) throw promiseRefused(combiner);
    this.#census.noteUpdate(entry, added, this.#combiners);
  }

  pairs(): Iterable<PairColumns> {
    return outputColumns(this.keys.keys, this.#combiners);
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
