import type { Batch, LazyBatches, Pair } from "../core/batches.ts";
import type { PairColumns } from "../core/pair-columns.ts";
import { ALL_BITS, HashSpill } from "./hash-spill.ts";
import type { KernelContext } from "./kernel-context.ts";
import { columnsOf } from "./pair-check.ts";

/** Gathers the pairs of one or more inputs (its sides) by key, in memory. */
export interface Aggregation<Results> {
  readonly bytes: number;
  /** Takes pairs from `start` on, at least one, until `bytes` passes the limit. Gives the index of the next. */
  add(side: number, pairs: PairColumns, start: number, limitBytes: number): number;
  /** Says, when over the limit, whether its keys can be parted. Throws if they cannot, and it is too large to go on. */
  canSplit(): boolean;
  /** Gives pairs that, added side by side to an empty aggregation, give this one again. */
  contents(side: number): Iterable<Batch<Pair> | PairColumns>;
  results(): Iterable<Results>;
  clear(): void;
}

/** How much an aggregation that cannot be split grows before it is asked again. */
const RECHECK_GROWTH = 1.0625;

/**
 * Runs an aggregation over inputs of any size. When it outgrows its memory, its contents and the rest of the inputs
 * are split by hash and each part is aggregated alone. Every key sees its values in input order, spill or no spill.
 */
export async function* aggregate<Results>(
  inputs: readonly LazyBatches[],
  table: Aggregation<Results>,
  context: KernelContext,
  varyingBits: number = ALL_BITS,
): AsyncGenerator<Results> {
  const lease = context.memory.lease();
  let spill: HashSpill | undefined;
  let toleratedBytes = 0;
  try {
    for (const [side, input] of inputs.entries()) {
      for await (const batch of input) {
        context.signal.throwIfAborted();
        const pairs = columnsOf(batch);
        let next = 0;
        while (spill === undefined && next < pairs.length) {
          const limitBytes = Math.max(lease.allowanceBytes(), toleratedBytes);
          next = table.add(side, pairs, next, limitBytes);
          lease.usedBytes = table.bytes;
          if (table.bytes <= limitBytes) continue;
          if (table.canSplit()) {
            spill = new HashSpill(inputs.length, varyingBits, context);
            await moveContents(table, side, spill);
            lease.release();
          } else {
            toleratedBytes = table.bytes * RECHECK_GROWTH;
          }
        }
        await spill?.write(side, pairs, next);
      }
    }
    if (spill === undefined) return yield* table.results();
    for (const part of await spill.parts()) {
      const sides = inputs.map((_, side) => part.read(side));
      yield* aggregate(sides, table, context, part.varyingBits);
    }
  } finally {
    table.clear();
    lease.release();
    await spill?.dispose();
  }
}

async function moveContents(table: Aggregation<unknown>, lastSide: number, spill: HashSpill): Promise<void> {
  for (let side = 0; side <= lastSide; side++) {
    for (const batch of table.contents(side)) await spill.write(side, columnsOf(batch));
  }
  table.clear();
}
