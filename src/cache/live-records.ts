import type { Batch } from "../core/batches.ts";
import { estimateBytes } from "../core/size-estimate.ts";
import { isSelfContained, unpinned } from "../kernels/pinned-strings.ts";

const BYTES_PER_NUMBER = 8;
const MOST_FIELDS_VISITED = 64;
const MOST_LEVELS_VISITED = 4;

/** Readies one partition's records to be held as live objects, and tells what holding them really costs. */
export class LiveRecords {
  /** For each buffer that a record is a view of, how much of it no view has accounted for yet. */
  readonly #spareBytes = new WeakMap<ArrayBufferLike, number>();
  #fieldsLeft = 0;

  /** The same records, in an array of the cache's own, with no string that keeps a longer one alive. */
  take(batch: Batch): { records: Batch; bytes: number } {
    const records = isSelfContained(batch) ? batch.slice() : batch.map(unpinned);
    // Each is measured: a sample would miss the one large record among many small ones.
    let bytes = 0;
    for (const record of records) {
      this.#fieldsLeft = MOST_FIELDS_VISITED;
      if (typeof record === "number") bytes += BYTES_PER_NUMBER;
      else bytes += estimateBytes(record) + this.#bytesBehindViews(record, MOST_LEVELS_VISITED);
    }
    return { records, bytes };
  }

  #bytesBehindViews(value: unknown, levelsLeft: number): number {
    if (typeof value !== "object" || value === null) return 0;
    if (ArrayBuffer.isView(value)) return this.#bytesBehind(value);
    if (levelsLeft === 0) return 0;
    const isCollection = Array.isArray(value) || value instanceof Map || value instanceof Set;
    let bytes = 0;
    for (const field of isCollection ? value.values() : Object.values(value)) {
      if (this.#fieldsLeft-- <= 0) break;
      bytes += this.#bytesBehindViews(field, levelsLeft - 1);
    }
    return bytes;
  }

  /** A view keeps its whole buffer alive. The first pays for all of it, and later ones are refunded their part. */
  #bytesBehind({ buffer, byteLength }: ArrayBufferView): number {
    const spareBytes = this.#spareBytes.get(buffer);
    this.#spareBytes.set(buffer, Math.max(0, (spareBytes ?? buffer.byteLength) - byteLength));
    return spareBytes === undefined ? buffer.byteLength - byteLength : -Math.min(spareBytes, byteLength);
  }
}
