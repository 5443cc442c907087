import { decodeBlocks } from "../codec/block-stream.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import type { AccumulatorUpdate } from "../plan/task-outcome.ts";

type Sum = readonly [accumulator: number, amount: unknown];

/** One accumulator on the driver. It holds its own history, so the history is freed with the accumulator. */
export interface Account {
  /** The keys of the updates that have been credited. */
  readonly counted: Set<string>;
  credit(amount: unknown): void;
}

/** What a pass has added since the start of its partition. */
interface PassTotals {
  readonly pieces: readonly Uint8Array[];
  readonly adds: number;
}

/** The passes of one operator over one partition that stopped early. */
interface Unfinished {
  furthest: PassTotals;
  /** The totals from which each task that runs in pieces continues. */
  readonly byTask: Map<string, PassTotals>;
}

const NOTHING_ADDED: PassTotals = { pieces: [], adds: 0 };

/** Counts each operator's work on each partition once, however often it is done. */
export class AccumulatorLedger {
  readonly #classes: ClassRegistry;
  readonly #accountOf: (accumulator: number) => Account | undefined;
  /** The passes that stopped early. A whole pass over the same partition replaces them. */
  readonly #unfinished = new Map<string, Unfinished>();

  constructor(classes: ClassRegistry, accountOf: (accumulator: number) => Account | undefined) {
    this.#classes = classes;
    this.#accountOf = accountOf;
  }

  record(updates: readonly AccumulatorUpdate[]): void {
    for (const { key, complete, continues, pieceOf, adds, sums } of updates) {
      const earlier = (continues && pieceOf && this.#unfinished.get(key)?.byTask.get(pieceOf)) || NOTHING_ADDED;
      const totals = { pieces: [...earlier.pieces, sums], adds: earlier.adds + adds };
      if (complete) this.#credit(key, totals);
      else this.#hold(key, totals, pieceOf);
    }
  }

  /** Gives fresh copies of the amounts that were added to an accumulator but are not yet credited. */
  partialAmounts(accumulator: number): unknown[] {
    const sums = [...this.#unfinished].flatMap(([key, { furthest }]) => this.#uncounted(key, furthest));
    return sums.filter(([id]) => id === accumulator).map(([, amount]) => amount);
  }

  #credit(key: string, totals: PassTotals): void {
    this.#unfinished.delete(key);
    for (const [accumulator, amount] of this.#uncounted(key, totals)) {
      const account = this.#accountOf(accumulator);
      account?.counted.add(key);
      account?.credit(amount);
    }
  }

  #hold(key: string, totals: PassTotals, pieceOf: string | undefined): void {
    const unfinished = this.#unfinished.get(key) ?? { furthest: totals, byTask: new Map() };
    this.#unfinished.set(key, unfinished);
    if (totals.adds > unfinished.furthest.adds) unfinished.furthest = totals;
    if (pieceOf) unfinished.byTask.set(pieceOf, totals);
  }

  #uncounted(key: string, { pieces }: PassTotals): Sum[] {
    const sums = pieces.flatMap((bytes) => decodeBlocks(bytes, this.#classes) as Sum[]);
    return sums.filter(([accumulator]) => !this.#accountOf(accumulator)?.counted.has(key));
  }
}
