import type { Batch, Pair } from "../core/batches.ts";
import type { PairColumns } from "../core/pair-columns.ts";
import { NO_INTS, withRoomFor } from "./growing-ints.ts";
import type { KeyTable } from "./key-table.ts";
import { outputBatches } from "./output-batches.ts";
import { isSelfContained, unpinned } from "./pinned-strings.ts";
import { pairSizer, ValueSizer } from "./value-sizer.ts";

/** A value's slot before and after grouping, and its entry's number. */
const SLOT_BYTES = 24;

/** Entry `e` has the values from `starts[e]` to `starts[e + 1]`, in input order. */
export interface GroupedValues {
  readonly starts: Int32Array;
  readonly values: readonly unknown[];
}

/** The values of one input under the entries of a key table: one flat list, which a counting sort groups at the end. */
export class ValueLists {
  bytes = 0;
  largestValueBytes = 0;
  readonly #keys: KeyTable;
  readonly #sizer = new ValueSizer();
  #values: unknown[] = [];
  #entries = NO_INTS;

  constructor(keys: KeyTable) {
    this.#keys = keys;
  }

  /** Takes pairs from `start` on, at least one, until these and the keys pass the limit. Gives the index of the next. */
  add(pairs: PairColumns, start: number, limitBytes: number): number {
    const keys = this.#keys;
    const values = this.#values;
    const mayPin = !isSelfContained(pairs);
    this.#entries = withRoomFor(this.#entries, values.length + pairs.length - start);
    const entries = this.#entries;
    for (let index = start; index < pairs.length; index++) {
      entries[values.length] = keys.entryAt(pairs.keys, index, true);
      const value = pairs.values[index];
      values.push(mayPin ? unpinned(value) : value);
      const valueBytes = this.#sizer.bytesOf(value);
      if (valueBytes > this.largestValueBytes) this.largestValueBytes = valueBytes;
      this.bytes += SLOT_BYTES + valueBytes;
      if (this.bytes + keys.bytes > limitBytes) return index + 1;
    }
    return pairs.length;
  }

  /** The pairs as they came. */
  pairs(): Iterable<Batch<Pair>> {
    const pairAt = (index: number): Pair => [this.#keys.keys[this.#entries[index]], this.#values[index]];
    return outputBatches(this.#values.length, pairAt, pairSizer());
  }

  /** Adds each entry's number of values to its place in `counts`. */
  countInto(counts: Int32Array): void {
    for (let index = 0; index < this.#values.length; index++) counts[this.#entries[index]]++;
  }

  /** Leaves the lists empty. */
  group(): GroupedValues {
    const starts = new Int32Array(this.#keys.keys.length + 1);
    this.countInto(starts);
    for (let entry = 1; entry < starts.length; entry++) starts[entry] += starts[entry - 1];
    const entries = this.#entries;
    const arrived = this.#values;
    // A copy has the right kind of elements, and no holes.
    const values = arrived.slice();
    for (let index = arrived.length - 1; index >= 0; index--) values[--starts[entries[index]]] = arrived[index];
    this.#values = [];
    this.#entries = NO_INTS;
    return { starts, values };
  }
}
