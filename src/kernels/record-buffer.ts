import type { Batches } from "../core/batches.ts";
import { BucketWriter } from "./bucket-writer.ts";
import type { KernelContext } from "./kernel-context.ts";

export interface RecordBuffer {
  /** Fresh copies of the records, in order, as often as needed. */
  replay(): Batches;
  dispose(): Promise<void>;
}

/** Keeps a whole stream encoded: in memory while it fits, and in spill files beyond that. */
export async function bufferRecords(input: Batches, context: KernelContext): Promise<RecordBuffer> {
  const writer = new BucketWriter({ buckets: 1 }, context);
  try {
    for await (const batch of input) await writer.write(batch, () => 0);
    await writer.flush();
  } catch (error) {
    await writer.dispose();
    throw error;
  }
  return { replay: () => writer.blocks.records(0), dispose: () => writer.dispose() };
}
