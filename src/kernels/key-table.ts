import { packedArray } from "../codec/packed-array.ts";
import { keysEqual } from "../core/key-equality.ts";
import { hashKey } from "../core/key-hash.ts";
import { NO_INTS, withRoomFor } from "./growing-ints.ts";
import { HASHED_TAG, hashOfSignature, INTEGER_TAG, SIGNATURE_WORDS, writeSignature } from "./key-signature.ts";
import { unpinned } from "./pinned-strings.ts";
import { ValueSizer } from "./value-sizer.ts";

export const ABSENT = -1;

/** A signature, then the entry's number plus one. */
const SLOT_WORDS = SIGNATURE_WORDS + 1;
const FIRST_SLOT_BITS = 4;
const MOST_LOAD = 0.7;
/** An array's slot, with its spare capacity. */
const REFERENCE_BYTES = 12;
const MOST_DENSE_KEYS = 1 << 20;
const WINDOW_KEYS = 256;

/**
 * Numbers keys 0, 1, 2... in order of first sight, comparing them by value. Small natural numbers index an array
 * directly. Other keys go by signature in open addressing with linear probing, so most need no comparison of values.
 *
 * Cache misses are most of the cost. So a column is looked up a window at a time: one short loop loads the first slot
 * of every key, and the processor waits for many of them at once.
 */
export class KeyTable {
  readonly keys: unknown[] = packedArray(0);
  readonly #denseLimit: number;
  readonly #sizer = new ValueSizer();
  #dense = NO_INTS;
  #slots = new Int32Array(SLOT_WORDS << FIRST_SLOT_BITS);
  #shift = 32 - FIRST_SLOT_BITS;
  #slotsUsed = 0;
  #keyBytes = 0;
  readonly #signatures = new Int32Array(WINDOW_KEYS * SIGNATURE_WORDS);
  /** For each key of the window: the complement of its index in `#dense`, or else 31 bits of its signature's hash. */
  readonly #places = new Int32Array(WINDOW_KEYS + 1);
  /** For each key of the window: the entry that it had when the window was loaded, or `ABSENT`. */
  readonly #entries = new Int32Array(WINDOW_KEYS);
  #windowColumn?: readonly unknown[];
  #windowStart = 0;
  #windowEnd = 0;

  constructor(budgetBytes: number) {
    this.#denseLimit = Math.floor(Math.min(MOST_DENSE_KEYS, budgetBytes / 64));
  }

  get bytes(): number {
    return this.#keyBytes + 4 * (this.#slots.length + this.#dense.length);
  }

  /**
   * The entry for `column[index]`. A key that is new is added, or gives `ABSENT`. Go through each column in order.
   */
  entryAt(column: readonly unknown[], index: number, shouldAdd: boolean): number {
    if (column !== this.#windowColumn || index >= this.#windowEnd || index < this.#windowStart) {
      this.#lookAhead(column, index);
    }
    const offset = index - this.#windowStart;
    const entry = this.#entries[offset];
    return entry === ABSENT ? this.#find(offset, column[index], shouldAdd) : entry;
  }

  /** A shortcut past `entryAt` for a small natural number, which is added if it is new. `ABSENT` for other numbers. */
  entryOfNumber(key: number): number {
    return (key | 0) === key && key >= 0 && key < this.#denseLimit ? this.#searchDense(key | 0, key, true) : ABSENT;
  }

  /** False when no partitioning by hash can part the keys. */
  hasSeveralHashes(): boolean {
    if (this.keys.length < 2) return false;
    const first = hashKey(this.keys[0]);
    return this.keys.some((key) => hashKey(key) !== first);
  }

  #lookAhead(column: readonly unknown[], start: number): void {
    const count = Math.min(column.length - start, WINDOW_KEYS);
    this.#windowColumn = column;
    this.#windowStart = start;
    this.#windowEnd = start + count;
    const firstOther = this.#lookUpDense(column, start, count);
    if (firstOther === count) return;

    const signatures = this.#signatures;
    const places = this.#places;
    for (let offset = firstOther; offset < count; offset++) {
      const at = offset * SIGNATURE_WORDS;
      writeSignature(column[start + offset], signatures, at);
      if (signatures[at + 2] === INTEGER_TAG && signatures[at] >= 0 && signatures[at] < this.#denseLimit) {
        places[offset] = ~signatures[at];
      } else {
        places[offset] = hashOfSignature(signatures, at) >>> 1;
      }
    }

    const slots = this.#slots;
    const shift = this.#shift - 1;
    let loaded = 0;
    for (let offset = firstOther; offset < count; offset++) {
      const place = places[offset];
      if (place >= 0) loaded |= slots[(place >> shift) * SLOT_WORDS];
    }
    // Kept only so that the compiler keeps the loads.
    places[WINDOW_KEYS] = loaded;

    // Searching here keeps the callers' loops small. V8 compiles those again for each function, and as sums grow.
    for (let offset = firstOther; offset < count; offset++) {
      this.#entries[offset] = this.#find(offset, column[start + offset], false);
    }
  }

  /** Looks up the small natural numbers with which the window starts, and gives their count. */
  #lookUpDense(column: readonly unknown[], start: number, count: number): number {
    const [dense, places, entries, limit] = [this.#dense, this.#places, this.#entries, this.#denseLimit];
    for (let offset = 0; offset < count; offset++) {
      const key = column[start + offset];
      if (typeof key !== "number" || (key | 0) !== key || key < 0 || key >= limit) return offset;
      places[offset] = ~key;
      entries[offset] = key < dense.length ? dense[key | 0] - 1 : ABSENT;
    }
    return count;
  }

  #find(offset: number, key: unknown, shouldAdd: boolean): number {
    const place = this.#places[offset];
    return place < 0 ? this.#searchDense(~place, key, shouldAdd) : this.#search(offset, key, shouldAdd);
  }

  #search(offset: number, key: unknown, shouldAdd: boolean): number {
    const signatures = this.#signatures;
    const first = signatures[offset * SIGNATURE_WORDS];
    const second = signatures[offset * SIGNATURE_WORDS + 1];
    const third = signatures[offset * SIGNATURE_WORDS + 2];
    const slots = this.#slots;
    let slot = (this.#places[offset] >> (this.#shift - 1)) * SLOT_WORDS;
    for (; slots[slot + 3] !== 0; slot = (slot + SLOT_WORDS) & (slots.length - 1)) {
      if (slots[slot] !== first || slots[slot + 1] !== second || slots[slot + 2] !== third) continue;
      const entry = slots[slot + 3] - 1;
      if (third !== HASHED_TAG || keysEqual(this.keys[entry], key)) return entry;
    }
    if (!shouldAdd) return ABSENT;
    slots[slot] = first;
    slots[slot + 1] = second;
    slots[slot + 2] = third;
    slots[slot + 3] = this.#append(key) + 1;
    if (++this.#slotsUsed * SLOT_WORDS > slots.length * MOST_LOAD) this.#grow();
    return this.keys.length - 1;
  }

  #searchDense(integer: number, key: unknown, shouldAdd: boolean): number {
    const entry = integer < this.#dense.length ? this.#dense[integer] - 1 : ABSENT;
    if (entry !== ABSENT || !shouldAdd) return entry;
    this.#dense = withRoomFor(this.#dense, integer);
    this.#dense[integer] = this.#append(key) + 1;
    return this.keys.length - 1;
  }

  #append(key: unknown): number {
    this.#keyBytes += REFERENCE_BYTES + this.#sizer.bytesOf(key);
    return this.keys.push(unpinned(key)) - 1;
  }

  #grow(): void {
    const old = this.#slots;
    const slots = new Int32Array(old.length * 2);
    const mask = slots.length - 1;
    const shift = --this.#shift;
    for (let from = 0; from < old.length; from += SLOT_WORDS) {
      if (old[from + 3] === 0) continue;
      let slot = (hashOfSignature(old, from) >>> shift) * SLOT_WORDS;
      while (slots[slot + 3] !== 0) slot = (slot + SLOT_WORDS) & mask;
      for (let word = 0; word < SLOT_WORDS; word++) slots[slot + word] = old[from + word];
    }
    this.#slots = slots;
  }
}
