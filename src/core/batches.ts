/** Some records of one partition, in order. Whoever receives a batch owns it. */
export type Batch<T = unknown> = T[];

/** One partition as a stream. A batch stays near `BATCH_RECORDS` records and `BATCH_BYTES` bytes, or under them. */
export type Batches<T = unknown> = AsyncIterable<Batch<T>>;

export type Pair = [key: unknown, value: unknown];

/** Small enough that a batch dies in the young generation. */
export const BATCH_RECORDS = 1024;
export const BATCH_BYTES = 1024 * 1024;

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
