import { MB } from "../../../core/units.ts";
import type { PlainValues } from "./plain-values.ts";
import { bitWidthOf } from "./run-lengths.ts";

/** A reader holds a column's whole dictionary at once. */
const MAX_DICTIONARY_BYTES = MB;
/** A column whose first values are all different, as ids and times are, is not worth searching further. */
const MOST_VALUES_WITHOUT_REPEAT = 4096;
const INITIAL_SLOTS = 16;

/** The distinct values of one column chunk. */
export class Dictionary {
  readonly entries: PlainValues;
  /** A hash table with linear probing, at most half full. A slot holds an entry's position plus one, or 0. */
  #slots: Int32Array = new Int32Array(INITIAL_SLOTS);

  constructor(entries: PlainValues) {
    this.entries = entries;
  }

  get byteLength(): number {
    return this.entries.byteLength + this.#slots.byteLength;
  }

  /** Some readers fail on a width of 0. */
  get bitWidth(): number {
    return Math.max(1, bitWidthOf(this.entries.count - 1));
  }

  /**
   * Fills `positions` with the position of each of a page's values, and adds those that are new. It gives false if the
   * page is better left PLAIN. The entries are then as they were, and the dictionary must not be given another page.
   */
  encode(page: PlainValues, positions: Int32Array): boolean {
    const { entries } = this;
    const earlierCount = entries.count;
    const earlierBytes = entries.byteLength;
    const isComplete = this.#findAll(page, positions);
    const encodedBytes = entries.byteLength - earlierBytes + (page.count * this.bitWidth) / 8;
    if (isComplete && encodedBytes < page.byteLength) return true;
    entries.truncate(earlierCount);
    return false;
  }

  #findAll(page: PlainValues, positions: Int32Array): boolean {
    const { entries } = this;
    const earlierCount = entries.count;
    for (let index = 0; ; index++) {
      index = page.lookUp(index, entries, this.#slots, positions);
      if (index === page.count) return true;
      positions[index] = entries.count;
      entries.addFrom(page, index);
      if (entries.byteLength > MAX_DICTIONARY_BYTES) return false;
      if (index === MOST_VALUES_WITHOUT_REPEAT && entries.count - earlierCount > index) return false;
      if (2 * entries.count < this.#slots.length) this.#place(entries.count - 1);
      else this.#grow();
    }
  }

  #grow(): void {
    this.#slots = new Int32Array(4 * this.#slots.length);
    for (let position = 0; position < this.entries.count; position++) this.#place(position);
  }

  #place(position: number): void {
    const slots = this.#slots;
    const mask = slots.length - 1;
    let slot = this.entries.hashAt(position) >>> Math.clz32(mask);
    while (slots[slot] !== 0) slot = (slot + 1) & mask;
    slots[slot] = position + 1;
  }
}
