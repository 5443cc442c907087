import { BATCH_BYTES, BATCH_RECORDS, type Batch } from "../../core/batches.ts";
import { estimateBytes } from "../../core/size-estimate.ts";
import { BULKY_BYTES, bulkOf } from "../../kernels/value-sizer.ts";

/** The first batch is short, so that a `take` makes few records that it does not need. */
export const FIRST_BATCH_RECORDS = 16;
const MOST_RECORDS_BETWEEN_LOOKS = 64;
/** A large record suggests more among the small ones that follow it, so it is forgotten slowly. */
const FADING = 0.9;

/** Says when a batch of a user's records is full, by measuring every large record and some of the small ones. */
export class BatchGauge {
  /** The length at which to ask `isFull` next, unless a large record comes sooner. */
  limit = 1;
  #mostRecords = FIRST_BATCH_RECORDS;
  #gap = 1;
  #recordBytes = 0;
  #lengthSeen = 0;
  #bytes = 0;

  /** Adds the record to the batch, and says whether that is now full. */
  fills(batch: Batch, record: unknown): boolean {
    return (batch.push(record) >= this.limit || bulkOf(record) >= BULKY_BYTES) && this.isFull(batch.length, record);
  }

  isFull(length: number, lastRecord: unknown): boolean {
    this.#recordBytes = Math.max(estimateBytes(lastRecord), this.#recordBytes * FADING);
    this.#bytes += (length - this.#lengthSeen) * this.#recordBytes;
    this.#lengthSeen = length;
    const isFull = length >= this.#mostRecords || this.#bytes + this.#recordBytes > BATCH_BYTES;
    if (isFull) {
      this.restart();
      this.#mostRecords = BATCH_RECORDS;
    }
    const room = Math.floor((BATCH_BYTES - this.#bytes) / this.#recordBytes);
    this.#gap = Math.max(1, Math.min(2 * this.#gap, MOST_RECORDS_BETWEEN_LOOKS, room));
    this.limit = Math.min(this.#lengthSeen + this.#gap, this.#mostRecords);
    return isFull;
  }

  /** Starts counting for a new batch. */
  restart(): void {
    this.#lengthSeen = 0;
    this.#bytes = 0;
    this.limit = Math.min(this.#gap, this.#mostRecords);
  }
}
