import { BATCH_BYTES, BATCH_RECORDS, type Batch } from "../core/batches.ts";
import { PairColumns } from "../core/pair-columns.ts";
import { ValueSizer } from "./value-sizer.ts";

/** Records 0 to `count - 1`, made as they are needed, in batches that are bounded in records and in bytes. */
export function* outputBatches<T>(
  count: number,
  recordAt: (index: number) => T,
  bytesOf: (record: T, index: number) => number,
): Generator<Batch<T>> {
  for (let index = 0; index < count; ) {
    const batch: T[] = [];
    const end = Math.min(count, index + BATCH_RECORDS);
    for (let bytes = 0; index < end && bytes < BATCH_BYTES; index++) {
      const record = recordAt(index);
      batch.push(record);
      bytes += bytesOf(record, index);
    }
    yield batch;
  }
}

/** The pairs of two long columns, in batches that are bounded in the same way. */
export function* outputColumns(keys: readonly unknown[], values: readonly unknown[]): Generator<PairColumns> {
  const [keySizer, valueSizer] = [new ValueSizer(), new ValueSizer()];
  for (let start = 0, end = 0; start < values.length; start = end) {
    const lastEnd = Math.min(values.length, start + BATCH_RECORDS);
    const columns = new PairColumns(keys.slice(start, lastEnd), values.slice(start, lastEnd));
    end = start + countThatFits(columns, keySizer, valueSizer);
    yield end === lastEnd ? columns : new PairColumns(keys.slice(start, end), values.slice(start, end));
  }
}

function countThatFits({ keys, values }: PairColumns, keySizer: ValueSizer, valueSizer: ValueSizer): number {
  let count = 0;
  for (let bytes = 0; count < keys.length && bytes < BATCH_BYTES; count++) {
    bytes += keySizer.bytesOf(keys[count]) + valueSizer.bytesOf(values[count]);
  }
  return count;
}
