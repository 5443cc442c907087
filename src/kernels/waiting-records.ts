import { packedArray } from "../codec/packed-array.ts";
import type { Batch } from "../core/batches.ts";
import { PairColumns } from "../core/pair-columns.ts";
import { unpinned } from "./pinned-strings.ts";

/** The records of one bucket that are not yet encoded. Pairs that came as columns stay so, unless a record joins them. */
export class WaitingRecords {
  length = 0;
  /** The heap that the records take, as their writer has estimated it. */
  bytes = 0;
  /** These come before the pairs in the columns. */
  readonly #records: Batch = [];
  #keys: unknown[] = packedArray(0);
  #values: unknown[] = packedArray(0);
  #unpinnedCount = 0;

  addPair(key: unknown, value: unknown): void {
    this.#keys.push(key);
    this.#values.push(value);
    this.length++;
  }

  add(record: unknown): void {
    if (this.#keys.length > 0) this.#buildPairs();
    this.#records.push(record);
    this.length++;
  }

  all(): Batch | PairColumns {
    if (this.#records.length === 0) return new PairColumns(this.#keys, this.#values);
    this.#buildPairs();
    return this.#records;
  }

  unpin(): void {
    const [records, keys, values] = [this.#records, this.#keys, this.#values];
    for (let index = this.#unpinnedCount; index < records.length; index++) records[index] = unpinned(records[index]);
    for (let index = Math.max(0, this.#unpinnedCount - records.length); index < keys.length; index++) {
      keys[index] = unpinned(keys[index]);
      values[index] = unpinned(values[index]);
    }
    this.#unpinnedCount = this.length;
  }

  #buildPairs(): void {
    for (const [index, key] of this.#keys.entries()) this.#records.push([key, this.#values[index]]);
    this.#keys = packedArray(0);
    this.#values = packedArray(0);
  }
}
