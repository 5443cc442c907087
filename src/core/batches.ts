import { MB } from "./units.ts";

/** Some records of one partition, in order. Whoever receives a batch owns it. */
export type Batch<T = unknown> = T[];

/** One partition as a stream. A batch stays near `BATCH_RECORDS` records and `BATCH_BYTES` bytes, or under them. */
export type Batches<T = unknown> = AsyncIterable<Batch<T>>;

/**
 * Records that are built when asked for. One that a loop builds and drops at once stays in the processor's cache, and
 * V8 may not allocate it at all. Ask for each at most once.
 */
export class LazyBatch {
  readonly length: number;
  readonly recordAt: (index: number) => unknown;

  constructor(length: number, recordAt: (index: number) => unknown) {
    this.length = length;
    this.recordAt = recordAt;
  }

  slice(start: number, end: number = this.length): Batch {
    const records: Batch = [];
    for (let index = start; index < end; index++) records.push(this.recordAt(index));
    return records;
  }
}

/** One partition as a stream, for a reader that may not need every record built. */
export type LazyBatches = AsyncIterable<Batch | LazyBatch>;

export function recordsOf(batch: Batch | LazyBatch): Batch {
  return batch instanceof LazyBatch ? batch.slice(0) : batch;
}

export async function* built(batches: LazyBatches): AsyncGenerator<Batch> {
  for await (const batch of batches) yield recordsOf(batch);
}

export type Pair = [key: unknown, value: unknown];

/** A batch of this size is freed while it is still in V8's young generation. */
export const BATCH_RECORDS = 1024;
export const BATCH_BYTES: number = MB;

export async function gather<T>(batches: Batches<T>): Promise<T[]> {
  const records: T[] = [];
  for await (const batch of batches) {
    for (const record of batch) records.push(record);
  }
  return records;
}

export async function* inBatches<T>(records: readonly T[], size: number = BATCH_RECORDS): AsyncGenerator<Batch<T>> {
  for (let start = 0; start < records.length; start += size) yield records.slice(start, start + size);
}
