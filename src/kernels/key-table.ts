import { keysEqual } from "../core/key-equality.ts";
import { hashKey } from "../core/key-hash.ts";
import { NO_INTS, withRoomFor } from "./growing-ints.ts";
import { unpinned } from "./pinned-strings.ts";
import { ValueSizer } from "./value-sizer.ts";

export const ABSENT = -1;

/** Three words of signature, then the entry's number plus one. */
const SLOT_WORDS = 4;
const FIRST_SLOT_BITS = 4;
const MOST_LOAD = 0.7;
/** An array's slot, with its spare capacity. */
const REFERENCE_BYTES = 12;
const LONGEST_PACKED_CHARS = 11;
const MOST_DENSE_KEYS = 1 << 20;

// The top byte of a signature's last word: a packed string's length, or one of these.
const INTEGER_TAG = 0x40 << 24;
const HASHED_TAG = 0x41 << 24;

/**
 * Numbers keys 0, 1, 2... in order of first sight, comparing them by value. Open addressing with linear probing.
 * A slot holds an integer or a short Latin-1 string whole, so finding one costs one cache miss and no comparison of
 * strings. For other keys it holds the hash. Small natural numbers index an array directly.
 */
export class KeyTable {
  readonly keys: unknown[] = [];
  readonly #denseLimit: number;
  readonly #sizer = new ValueSizer();
  #dense = NO_INTS;
  #slots = new Int32Array(SLOT_WORDS << FIRST_SLOT_BITS);
  #shift = 32 - FIRST_SLOT_BITS;
  #slotsUsed = 0;
  #keyBytes = 0;

  constructor(budgetBytes: number) {
    this.#denseLimit = Math.floor(Math.min(MOST_DENSE_KEYS, budgetBytes / 64));
  }

  get bytes(): number {
    return this.#keyBytes + 4 * (this.#slots.length + this.#dense.length);
  }

  /** The key's entry. One that is new is added, or gives `ABSENT`. */
  entryOf(key: unknown, shouldAdd: boolean): number {
    if (typeof key === "string") return this.#entryOfString(key, shouldAdd);
    if (typeof key === "number") {
      if ((key | 0) === key) return this.#entryOfInteger(key | 0, key, shouldAdd);
    } else if (typeof key === "bigint" && BigInt.asIntN(32, key) === key) {
      return this.#entryOfInteger(Number(key), key, shouldAdd);
    }
    return this.#probe(hashKey(key) | 0, 0, HASHED_TAG, key, shouldAdd);
  }

  /** False when no partitioning by hash can part the keys. */
  hasSeveralHashes(): boolean {
    if (this.keys.length < 2) return false;
    const first = hashKey(this.keys[0]);
    return this.keys.some((key) => hashKey(key) !== first);
  }

  #entryOfInteger(integer: number, key: unknown, shouldAdd: boolean): number {
    if (integer >= 0 && integer < this.#dense.length) {
      const entry = this.#dense[integer] - 1;
      if (entry !== ABSENT) return entry;
    }
    if (integer < 0 || integer >= this.#denseLimit) return this.#probe(integer, 0, INTEGER_TAG, key, shouldAdd);
    if (!shouldAdd) return ABSENT;
    this.#dense = withRoomFor(this.#dense, integer);
    this.#dense[integer] = this.#append(key) + 1;
    return this.keys.length - 1;
  }

  #entryOfString(key: string, shouldAdd: boolean): number {
    const length = key.length;
    if (length <= LONGEST_PACKED_CHARS) {
      let first = 0;
      let second = 0;
      let third = 0;
      let allBits = 0;
      for (let index = 0; index < length; index++) {
        const unit = key.charCodeAt(index);
        allBits |= unit;
        third = (third << 8) | (second >>> 24);
        second = (second << 8) | (first >>> 24);
        first = (first << 8) | unit;
      }
      if (allBits < 256) return this.#probe(first, second, third | (length << 24), key, shouldAdd);
    }
    return this.#probe(hashKey(key) | 0, 0, HASHED_TAG, key, shouldAdd);
  }

  #probe(first: number, second: number, third: number, key: unknown, shouldAdd: boolean): number {
    const slots = this.#slots;
    const mask = slots.length - 1;
    for (let at = homeOf(first, second, third, this.#shift); ; at = (at + SLOT_WORDS) & mask) {
      const entry = slots[at + 3] - 1;
      if (entry === ABSENT) return shouldAdd ? this.#fill(at, first, second, third, key) : ABSENT;
      if (slots[at] === first && slots[at + 1] === second && slots[at + 2] === third) {
        if (third !== HASHED_TAG || keysEqual(this.keys[entry], key)) return entry;
      }
    }
  }

  #fill(at: number, first: number, second: number, third: number, key: unknown): number {
    const entry = this.#append(key);
    const slots = this.#slots;
    slots[at] = first;
    slots[at + 1] = second;
    slots[at + 2] = third;
    slots[at + 3] = entry + 1;
    if (++this.#slotsUsed * SLOT_WORDS > slots.length * MOST_LOAD) this.#grow();
    return entry;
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
      let at = homeOf(old[from], old[from + 1], old[from + 2], shift);
      while (slots[at + 3] !== 0) at = (at + SLOT_WORDS) & mask;
      for (let word = 0; word < SLOT_WORDS; word++) slots[at + word] = old[from + word];
    }
    this.#slots = slots;
  }
}

/** Mixes afresh, since the hashes of one partition's keys share their top bits, and those of a spill their lowest. */
function homeOf(first: number, second: number, third: number, shift: number): number {
  const mixed = Math.imul(first, 0x9e3779b1) ^ Math.imul(second, 0x85ebca6b) ^ Math.imul(third, 0xc2b2ae35);
  return (Math.imul(mixed ^ (mixed >>> 15), 0x2c1b3c6d) >>> shift) * SLOT_WORDS;
}
