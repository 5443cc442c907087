import { BATCH_BYTES, BATCH_RECORDS, type Batch } from "../core/batches.ts";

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
