import { inBatches, type LazyBatches } from "../core/batches.ts";
import type { PairColumns } from "../core/pair-columns.ts";
import { CombinerTable } from "./combiner-table.ts";
import { type Aggregation, aggregate } from "./hash-aggregate.ts";
import type { KernelContext } from "./kernel-context.ts";
import type { CombineFunctions } from "./merge-loop.ts";
import { columnsOf } from "./pair-check.ts";

/** The side that holds spilled combiners, one for a key at most. The values that came after them are the other. */
const COMBINERS = 0;

/**
 * One `[key, combiner]` for each key. A spill keeps the later values as they are, and merges them into the key's one
 * combiner when it is read back. So the answer is exactly the in-memory one, and no two combiners are ever merged.
 */
export function combineByKey(
  input: LazyBatches,
  functions: CombineFunctions,
  context: KernelContext,
): AsyncIterable<PairColumns> {
  return aggregate([inBatches([]), input], new Combination(functions, context.memory.limitBytes), context);
}

/** Combines on the map side of a shuffle. A key may come out several times, as the table is emptied whenever it is full. */
export async function* combinePartially(
  input: LazyBatches,
  functions: CombineFunctions,
  context: KernelContext,
): AsyncGenerator<PairColumns> {
  const lease = context.memory.lease();
  try {
    let table = new CombinerTable(functions.merge, context.memory.limitBytes);
    for await (const batch of input) {
      context.signal.throwIfAborted();
      const pairs = columnsOf(batch);
      for (let next = 0; next < pairs.length; ) {
        const limitBytes = lease.allowanceBytes();
        next = table.add(functions, pairs, next, limitBytes);
        lease.usedBytes = table.bytes;
        if (table.bytes <= limitBytes) continue;
        yield* table.pairs();
        table = new CombinerTable(functions.merge, context.memory.limitBytes);
        lease.usedBytes = 0;
      }
    }
    yield* table.pairs();
  } finally {
    lease.release();
  }
}

class Combination implements Aggregation<PairColumns> {
  readonly #functions: CombineFunctions;
  readonly #budgetBytes: number;
  #table: CombinerTable;

  constructor(functions: CombineFunctions, budgetBytes: number) {
    this.#functions = functions;
    this.#budgetBytes = budgetBytes;
    this.#table = new CombinerTable(functions.merge, budgetBytes);
  }

  get bytes(): number {
    return this.#table.bytes;
  }

  add(side: number, pairs: PairColumns, start: number, limitBytes: number): number {
    return this.#table.add(side === COMBINERS ? {} : this.#functions, pairs, start, limitBytes);
  }

  canSplit(): boolean {
    return this.#table.keys.hasSeveralHashes();
  }

  contents(side: number): Iterable<PairColumns> {
    return side === COMBINERS ? this.#table.pairs() : [];
  }

  results(): Iterable<PairColumns> {
    return this.#table.pairs();
  }

  clear(): void {
    this.#table = new CombinerTable(this.#functions.merge, this.#budgetBytes);
  }
}
