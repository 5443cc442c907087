import { BATCH_RECORDS, type Batch, type Batches } from "../core/batches.ts";

/** Gives each record as many times as `timesOf` says, which is asked once for each record, in order. */
export async function* repeatEach(input: Batches, timesOf: (record: unknown) => number): AsyncGenerator<Batch> {
  for await (const batch of input) {
    let output: Batch = [];
    for (const record of batch) {
      for (let times = timesOf(record); times > 0; times--) {
        if (output.push(record) < BATCH_RECORDS) continue;
        yield output;
        output = [];
      }
    }
    if (output.length > 0) yield output;
  }
}
