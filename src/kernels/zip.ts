import { BATCH_BYTES, BATCH_RECORDS, type Batch, type Batches } from "../core/batches.ts";
import { HibanaError } from "../core/errors.ts";
import { estimateBytes } from "../core/size-estimate.ts";
import { bufferRecords } from "./bucket-writer.ts";
import type { KernelContext } from "./kernel-context.ts";

/** Pairs records by position. The right side is set aside first, so that only one input is ever being computed. */
export async function* zip(left: Batches, right: Batches, context: KernelContext): AsyncGenerator<Batch> {
  const buffer = await bufferRecords(right, context);
  const rights = buffer.replay()[Symbol.asyncIterator]();
  let [pending, next]: [Batch, number] = [[], 0];
  const refill = async (): Promise<boolean> => {
    while (next === pending.length) {
      const read = await rights.next();
      if (read.done) return false;
      [pending, next] = [read.value, 0];
    }
    return true;
  };
  try {
    for await (const batch of left) {
      for (let index = 0; index < batch.length; index++) {
        if (next === pending.length && !(await refill())) throw unequalLengths();
        batch[index] = [batch[index], pending[next++]];
      }
      yield batch;
    }
    if (await refill()) throw unequalLengths();
  } finally {
    await rights.return?.();
    await buffer.dispose();
  }
}

/** Every left record with every right one, in that order. */
export async function* cartesian(left: Batches, right: Batches, context: KernelContext): AsyncGenerator<Batch> {
  const buffer = await bufferRecords(right, context);
  try {
    let output: Batch = [];
    let bytes = 0;
    for await (const lefts of left) {
      for (const record of lefts) {
        for await (const rights of buffer.replay()) {
          for (const other of rights) output.push([record, other]);
          bytes += estimateBytes(rights);
          if (output.length < BATCH_RECORDS && bytes < BATCH_BYTES) continue;
          yield output;
          [output, bytes] = [[], 0];
        }
      }
    }
    if (output.length > 0) yield output;
  } finally {
    await buffer.dispose();
  }
}

/** Pairs records with `first`, `first + stride`, and so on. */
export async function* numbered(
  input: Batches,
  { first, stride, expectedCount }: { first: number; stride: number; expectedCount?: number },
): AsyncGenerator<Batch> {
  let count = 0;
  for await (const batch of input) yield batch.map((record) => [record, first + stride * count++]);
  if (count === (expectedCount ?? count)) return;
  throw new HibanaError(
    "BAD_VALUE",
    `A partition had ${expectedCount} records when zipWithIndex counted it and has ${count} now, so a function ` +
      "before it is not deterministic. Call checkpoint() or persist('EXTERNAL') before zipWithIndex.",
  );
}

function unequalLengths(): HibanaError {
  return new HibanaError(
    "BAD_ARGUMENT",
    "zip needs the same number of elements in each partition of both RDDs. Use zipWithIndex and join instead.",
  );
}
