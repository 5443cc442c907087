import { MB } from "../../../core/units.ts";
import { type PlainValues, withRoomAt } from "./plain-values.ts";
import { bitWidthOf } from "./run-lengths.ts";

/** A reader holds a column's whole dictionary at once. */
export const MAX_DICTIONARY_BYTES: number = MB;
/** A column whose first values are all different, as ids and times are, is not worth searching further. */
export const MOST_VALUES_WITHOUT_REPEAT = 4096;
const INITIAL_SLOTS = 16;
const MOST_SPARSE_SLOTS = 1024;

/** Chooses between a dictionary and PLAIN for each page of one column chunk. */
export interface PageEncoder {
  /** The dictionary. */
  readonly entries: PlainValues;
  /** The memory that it takes, with the page's values. */
  readonly heldBytes: number;
  /**
   * Gives the position in `entries` of each of the page's values, or else the values. Once a page is PLAIN, readers
   * expect the rest of the chunk to be.
   */
  encodePage(): Int32Array | PlainValues;
  /** Empties the page, once it has been written. */
  clearPage(): void;
}

/** Some readers fail on a width of 0. */
export function positionBits(entries: PlainValues): number {
  return Math.max(1, bitWidthOf(entries.count - 1));
}

/** Whether a page's positions, with the entries that it added, are smaller than its plain values. */
export function savesBytes(
  entries: PlainValues,
  earlierBytes: number,
  page: { count: number; byteLength: number },
): boolean {
  return entries.byteLength - earlierBytes + (page.count * positionBits(entries)) / 8 < page.byteLength;
}

/** Holds the positions of one page at a time, for all columns. */
let positions: Int32Array = new Int32Array(0);

/** Finds the distinct values of a column of numbers or bytes, a page at a time. */
export class Dictionary implements PageEncoder {
  readonly entries: PlainValues;
  readonly #page: PlainValues;
  #isInUse: boolean;
  /** A hash table with linear probing, at most half full. A slot holds an entry's position plus one, or 0. */
  #slots: Int32Array = new Int32Array(INITIAL_SLOTS);

  constructor(page: PlainValues, isInUse: boolean) {
    this.entries = page.another();
    this.#page = page;
    this.#isInUse = isInUse;
  }

  /** A buffer may be twice as large as its content. */
  get heldBytes(): number {
    return 2 * this.#page.byteLength + this.entries.byteLength + this.#slots.byteLength;
  }

  encodePage(): Int32Array | PlainValues {
    const { entries } = this;
    const page = this.#page;
    if (this.#isInUse && page.count > 0) {
      const { count, byteLength } = entries;
      this.#isInUse = this.#findAll() && savesBytes(entries, byteLength, page);
      if (!this.#isInUse) entries.truncate(count);
    }
    this.#isInUse &&= entries.count > 0;
    return this.#isInUse ? positions : page;
  }

  clearPage(): void {
    this.#page.truncate(0);
  }

  #findAll(): boolean {
    const { entries } = this;
    const page = this.#page;
    const earlierCount = entries.count;
    positions = withRoomAt(positions, page.count);
    for (let index = 0; ; index++) {
      index = page.lookUp(index, entries, this.#slots, positions);
      if (index === page.count) return true;
      positions[index] = entries.count;
      entries.addFrom(page, index);
      if (entries.byteLength > MAX_DICTIONARY_BYTES) return false;
      if (index === MOST_VALUES_WITHOUT_REPEAT && entries.count - earlierCount > index) return false;
      // A small table is kept sparse, because each second probe is a branch that the processor guesses wrong.
      const slotsEach = this.#slots.length < MOST_SPARSE_SLOTS ? 8 : 2;
      if (slotsEach * entries.count < this.#slots.length) this.#place(entries.count - 1);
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
