import type { Pair } from "../core/batches.ts";
import { estimateBytes } from "../core/size-estimate.ts";
import { keyOfPair, valueOfPair } from "./pair-check.ts";
import { SHORTEST_SLICE_CHARS } from "./pinned-strings.ts";

const NUMBER_BYTES = 16;
const STRING_HEADER_BYTES = 32;
const LONG_ARRAY_LENGTH = 64;

/**
 * Estimates the heap bytes of a stream of values, cheaply enough to ask about each one. Small objects are sampled, so
 * it is the sum of the answers that is right. The same stream always gets the same answers.
 */
export class ValueSizer {
  #objectBytes = 0;
  #bytesPerChar = 1;
  #objectsToSkip = 0;
  #objectsSkipped = 0;
  #stringsToSkip = 0;
  #samples = 0;

  bytesOf(value: unknown): number {
    if (typeof value === "string") {
      if (this.#stringsToSkip-- === 0) this.#sampleString(value);
      return STRING_HEADER_BYTES + value.length * this.#bytesPerChar;
    }
    if (typeof value === "object" && value !== null) return this.#bytesOfObject(value);
    return typeof value === "bigint" ? estimateBytes(value) : NUMBER_BYTES;
  }

  #bytesOfObject(value: object): number {
    const isLong = Array.isArray(value) ? value.length > LONG_ARRAY_LENGTH : ArrayBuffer.isView(value);
    if (isLong || bulkOf(value) >= BULKY_BYTES) return estimateBytes(value);
    if (this.#objectsToSkip-- > 0) return this.#objectBytes;
    const bytes = estimateBytes(value);
    // A larger sample suggests that those skipped before it were larger too.
    const arrearsBytes = Math.max(0, bytes - this.#objectBytes) * this.#objectsSkipped;
    this.#objectBytes = bytes;
    this.#objectsSkipped = bytes > BULKY_BYTES ? 0 : this.#nextGap();
    this.#objectsToSkip = this.#objectsSkipped;
    return bytes + arrearsBytes;
  }

  #sampleString(value: string): void {
    this.#bytesPerChar = /[\u0100-\uffff]/.test(value.slice(0, 256)) ? 2 : 1;
    this.#stringsToSkip = 4 * this.#nextGap();
  }

  /** The gaps run unevenly from 0 to 31, so that no pattern in the data hides between the samples. */
  #nextGap(): number {
    return Math.imul(++this.#samples, 0x9e3779b1) >>> 27;
  }
}

/** Sizes the keys and the values of a stream of pairs apart, as each kind is alike among itself. */
export function pairSizer(): (pair: Pair) => number {
  const keys = new ValueSizer();
  const values = new ValueSizer();
  return (pair) => keys.bytesOf(keyOfPair(pair)) + values.bytesOf(valueOfPair(pair));
}

/** From this size on, measuring a value costs little beside making it. */
export const BULKY_BYTES = 2048;

/** A value with more fields than this is bulky, which also ends the walk of a circular one. */
export const MOST_FIELDS = 256;

let fieldsLeft = 0;

/**
 * The length of a value's long strings and buffers, or `BULKY_BYTES` and more for any large value. It is quick enough
 * for every record, where sampling would miss a large one among many small ones. With 0, there is nothing to unpin.
 */
export function bulkOf(value: unknown): number {
  fieldsLeft = MOST_FIELDS;
  return bulkOfField(value);
}

function bulkOfField(field: unknown): number {
  if (typeof field === "string") return field.length < SHORTEST_SLICE_CHARS ? 0 : field.length;
  if (typeof field !== "object" || field === null) return 0;
  return Array.isArray(field) ? bulkOfArray(field) : bulkOfObject(field);
}

function bulkOfArray(array: readonly unknown[]): number {
  fieldsLeft -= array.length;
  if (fieldsLeft < 0) return BULKY_BYTES;
  let bytes = 0;
  for (let index = 0; index < array.length; index++) {
    // As in `keyOfPair`, `at` leaves an array of numbers unboxed.
    const element = array.at(index);
    if (typeof element !== "number") bytes += bulkOfField(element);
  }
  return bytes;
}

function bulkOfObject(object: object): number {
  if (object.constructor !== Object) {
    if (ArrayBuffer.isView(object) || object instanceof ArrayBuffer) return object.byteLength;
    if (object instanceof Map || object instanceof Set) {
      return object.size > fieldsLeft ? BULKY_BYTES : bulkOfArray([...object]);
    }
  }
  let bytes = 0;
  for (const name in object) {
    if (--fieldsLeft < 0) return BULKY_BYTES;
    bytes += bulkOfField((object as Record<string, unknown>)[name]);
  }
  return bytes;
}
