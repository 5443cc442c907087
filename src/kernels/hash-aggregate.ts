import type { Batch, Batches, Pair } from "../core/batches.ts";
import { ALL_BITS, HashSpill } from "./hash-spill.ts";
import type { KernelContext } from "./kernel-context.ts";

/** Gathers the pairs of one or more inputs (its sides) by key, in memory. */
export interface Aggregation {
  readonly bytes: number;
  /** Takes pairs from `start` on, at least one, until `bytes` passes the limit. Gives the index of the next. */
  add(side: number, batch: Batch, start: number, limitBytes: number): number;
  /** Says, when over the limit, whether its keys can be parted. Throws if they cannot, and it is too large to go on. */
  canSplit(): boolean;
  /** Gives pairs that, added side by side to an empty aggregation, give this one again. */
  contents(side: number): Iterable<Batch<Pair>>;
  results(): Iterable<Batch<Pair>>;
  clear(): void;
}

/** How much an aggregation that cannot be split grows before it is asked again. */
const RECHECK_GROWTH = 1.0625;

/**
 * Runs an aggregation over inputs of any size. When it outgrows its memory, its contents and the rest of the inputs
 * are split by hash and each part is aggregated alone. Every key sees its values in input order, spill or no spill.
 */
export async function* aggregate(
  inputs: readonly Batches[],
  table: Aggregation,
  context: KernelContext,
  varyingBits: number = ALL_BITS,
): AsyncGenerator<Batch<Pair>> {
  const lease = context.memory.lease();
  let spill: HashSpill | undefined;
  let toleratedBytes = 0;
  try {
    for (const [side, input] of inputs.entries()) {
      for await (const batch of input) {
        context.signal.throwIfAborted();
        let next = 0;
        while (spill === undefined && next < batch.length) {
          const limitBytes = Math.max(lease.allowanceBytes(), toleratedBytes);
          next = table.add(side, batch, next, limitBytes);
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
        await spill?.write(side, batch, next);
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

async function moveContents(table: Aggregation, lastSide: number, spill: HashSpill): Promise<void> {
  for (let side = 0; side <= lastSide; side++) {
    for (const batch of table.contents(side)) await spill.write(side, batch);
  }
  table.clear();
}
