// A column's values in the PLAIN encoding, outside the heap. Typed arrays give Parquet's byte order on every
// platform that Hibana runs on.
import { MB } from "../../../core/units.ts";
import { checkedText, unwritable } from "../../write/field-errors.ts";
import { viewOf } from "../bit-packing.ts";
import type { StoredValues } from "../encodings.ts";

export interface PlainValues {
  readonly count: number;
  readonly byteLength: number;
  /** Gives all the values as a page holds them. It is not a copy. */
  encoded(): Uint8Array;
  /** Gives one value's bytes, without any length. It is not a copy. */
  bytesAt(index: number): Uint8Array;
  hashAt(index: number): number;
  /**
   * Looks the values from `start` up in a hash table of `entries`, and notes their positions. It stops at the first
   * value that is not there, and gives its index, or else `count`.
   */
  lookUp(start: number, entries: this, slots: Int32Array, positions: Int32Array): number;
  addFrom(other: this, index: number): void;
  /** Keeps only the first `count` values. */
  truncate(count: number): void;
  /** Gives an empty list of the same kind. */
  another(): this;
}

/** Buffers start small, since a schema may have thousands of columns. */
const INITIAL_BYTES = 64;
const GOLDEN_RATIO = 0x9e3779b1 | 0;
const FNV_PRIME = 0x01000193;
const LENGTH_BYTES = 4;
const LONGEST_LOOPED_BYTES = 256;
/** A page that has grown past this ends with its record, and not with its batch. */
export const LONG_PAGE_BYTES: number = 8 * MB;
/** With its levels, a page stays under the 1 GiB that can be read again. */
const MOST_BYTES = 1000 * MB;
const ROOM_FOR_LENGTH = "\0".repeat(LENGTH_BYTES);

/** Gives an array that has a place at `index`, and the same content. */
export function withRoomAt(array: Int32Array, index: number): Int32Array {
  if (index < array.length) return array;
  const larger = new Int32Array(2 * index + 2);
  larger.set(array);
  return larger;
}

/** Numbers of one or two 32-bit words each. */
export class NumberValues implements PlainValues {
  readonly wordsEach: 1 | 2;
  count = 0;
  words: Int32Array = new Int32Array(INITIAL_BYTES / 4);
  floats: Float32Array = new Float32Array(this.words.buffer);
  doubles: Float64Array = new Float64Array(this.words.buffer);
  #bigints = new BigInt64Array(this.words.buffer);

  constructor(wordsEach: 1 | 2) {
    this.wordsEach = wordsEach;
  }

  get byteLength(): number {
    return this.count * this.wordsEach * 4;
  }

  get isLong(): boolean {
    return this.byteLength > LONG_PAGE_BYTES;
  }

  addInt32(value: number): void {
    if (this.count === this.words.length) this.#grow();
    this.words[this.count++] = value;
  }

  /** Takes a safe integer. */
  addInt64(value: number): void {
    if (this.count === this.doubles.length) this.#grow();
    const low = 2 * this.count++;
    this.words[low] = value;
    this.words[low + 1] = Math.floor(value / 2 ** 32);
  }

  addBigint(value: bigint): void {
    if (this.count === this.doubles.length) this.#grow();
    this.#bigints[this.count++] = value;
  }

  addFloat(value: number): void {
    if (this.count === this.words.length) this.#grow();
    this.floats[this.count++] = value;
  }

  addDouble(value: number): void {
    if (this.count === this.doubles.length) this.#grow();
    this.doubles[this.count++] = value;
  }

  /** Adds the stored values at `picks`. */
  addPicked({ view }: StoredValues, picks: Int32Array): void {
    const count = picks.length;
    while ((this.count + count) * this.wordsEach > this.words.length) this.#grow();
    const { words } = this;
    const first = this.count;
    this.count += count;
    if (this.wordsEach === 1) {
      for (let index = 0; index < count; index++) words[first + index] = view.getInt32(4 * picks[index], true);
      return;
    }
    for (let index = 0; index < count; index++) {
      const offset = 8 * picks[index];
      words[2 * (first + index)] = view.getInt32(offset, true);
      words[2 * (first + index) + 1] = view.getInt32(offset + 4, true);
    }
  }

  encoded(): Uint8Array {
    return new Uint8Array(this.words.buffer, 0, this.byteLength);
  }

  bytesAt(index: number): Uint8Array {
    return new Uint8Array(this.words.buffer, index * this.wordsEach * 4, this.wordsEach * 4);
  }

  hashAt(index: number): number {
    return hashOfWords(this.words[index * this.wordsEach], this.words[(index + 1) * this.wordsEach - 1]);
  }

  /** Compares bits, so -0 differs from 0. */
  lookUp(start: number, { words: known }: this, slots: Int32Array, positions: Int32Array): number {
    const { words, count } = this;
    // This is 0 for values of one word, and 1 for those of two.
    const wide = (this.wordsEach - 1) | 0;
    const mask = slots.length - 1;
    const shift = Math.clz32(mask);
    for (let index = start; index < count; index++) {
      const first = words[index << wide];
      const last = words[(index << wide) + wide];
      for (let slot = hashOfWords(first, last) >>> shift; ; slot = (slot + 1) & mask) {
        const position = slots[slot] - 1;
        if (position < 0) return index;
        positions[index] = position;
        if (known[position << wide] === first && known[(position << wide) + wide] === last) break;
      }
    }
    return count;
  }

  addFrom(other: this, index: number): void {
    const { wordsEach } = this;
    if (this.count * wordsEach === this.words.length) this.#grow();
    for (let word = 0; word < wordsEach; word++) {
      this.words[this.count * wordsEach + word] = other.words[index * wordsEach + word];
    }
    this.count++;
  }

  truncate(count: number): void {
    this.count = count;
  }

  another(): this {
    return new NumberValues(this.wordsEach) as this;
  }

  #grow(): void {
    this.words = withRoomAt(this.words, this.words.length);
    this.floats = new Float32Array(this.words.buffer);
    this.doubles = new Float64Array(this.words.buffer);
    this.#bigints = new BigInt64Array(this.words.buffer);
  }
}

/** Byte arrays, each after its length unless the column's length is fixed. */
export class ByteValues implements PlainValues {
  count = 0;
  bytes: Buffer = Buffer.allocUnsafe(INITIAL_BYTES);
  /** Value `n` lies from `offsets[n] + lengthBytes` to `offsets[n + 1]`. */
  offsets: Int32Array = new Int32Array(INITIAL_BYTES / 4);
  readonly lengthBytes: number;
  readonly #field: string;

  constructor(hasFixedLength: boolean, field: string) {
    this.lengthBytes = hasFixedLength ? 0 : LENGTH_BYTES;
    this.#field = field;
  }

  get byteLength(): number {
    return this.offsets[this.count];
  }

  get isLong(): boolean {
    return this.byteLength > LONG_PAGE_BYTES;
  }

  /** Takes many at once, because each call to Node's encoder costs more than a short string does. */
  addTexts(texts: readonly string[]): void {
    if (texts.length === 0) return;
    const joined = checkedText(texts.join(ROOM_FOR_LENGTH), this.#field);
    const joinedBytes = Buffer.byteLength(joined);
    const isAscii = joinedBytes === joined.length;
    let offset = this.byteLength;
    this.#reserve(offset + LENGTH_BYTES + joinedBytes, this.count + texts.length);
    const { bytes, offsets } = this;
    bytes.write(joined, offset + LENGTH_BYTES, isAscii ? "latin1" : "utf8");
    const first = this.count;
    for (let index = 0; index < texts.length; index++) {
      const characters = texts[index].length;
      const length = isAscii ? characters : utf8Length(bytes, offset + LENGTH_BYTES, characters);
      writeLength(bytes, offset, length);
      offset += LENGTH_BYTES + length;
      offsets[first + index + 1] = offset;
    }
    this.count += texts.length;
  }

  addBytes(value: Uint8Array): void {
    const offset = this.byteLength;
    const end = offset + this.lengthBytes + value.length;
    this.#reserve(end, this.count + 1);
    if (this.lengthBytes > 0) writeLength(this.bytes, offset, value.length);
    this.bytes.set(value, offset + this.lengthBytes);
    this.offsets[++this.count] = end;
  }

  /** Adds the stored values at `picks`. */
  addPicked({ bytes: stored, view: source, starts, ends }: StoredValues, picks: Int32Array): void {
    const count = picks.length;
    const { lengthBytes } = this;
    let offset = this.byteLength;
    let end = offset;
    for (let index = 0; index < count; index++) end += lengthBytes + ends[picks[index]] - starts[picks[index]];
    this.#reserve(end, this.count + count);
    const { bytes, offsets } = this;
    const target = viewOf(bytes);
    const first = this.count;
    this.count += count;
    for (let index = 0; index < count; index++) {
      const start = starts[picks[index]];
      const length = ends[picks[index]] - start;
      if (lengthBytes > 0) target.setInt32(offset, length, true);
      offset += lengthBytes;
      // A loop copies a short value faster than a call does.
      if (length > LONGEST_LOOPED_BYTES) {
        stored.copy(bytes, offset, start, start + length);
      } else if (length < 4) {
        for (let at = 0; at < length; at++) bytes[offset + at] = stored[start + at];
      } else {
        const last = length - 4;
        for (let at = 0; at < last; at += 4) target.setInt32(offset + at, source.getInt32(start + at, true), true);
        target.setInt32(offset + last, source.getInt32(start + last, true), true);
      }
      offset += length;
      offsets[first + index + 1] = offset;
    }
  }

  encoded(): Uint8Array {
    return this.bytes.subarray(0, this.byteLength);
  }

  bytesAt(index: number): Uint8Array {
    return this.bytes.subarray(this.offsets[index] + this.lengthBytes, this.offsets[index + 1]);
  }

  hashAt(index: number): number {
    return hashOfBytes(this.bytes, this.offsets[index] + this.lengthBytes, this.offsets[index + 1]);
  }

  lookUp(start: number, entries: this, slots: Int32Array, positions: Int32Array): number {
    const { bytes, offsets, lengthBytes, count } = this;
    const { bytes: known, offsets: knownOffsets } = entries;
    const mask = slots.length - 1;
    for (let index = start; index < count; index++) {
      const from = offsets[index] + lengthBytes;
      const end = offsets[index + 1];
      for (let slot = hashOfBytes(bytes, from, end) >>> Math.clz32(mask); ; slot = (slot + 1) & mask) {
        const position = slots[slot] - 1;
        if (position < 0) return index;
        const shift = knownOffsets[position] - offsets[index];
        if (knownOffsets[position + 1] !== end + shift) continue;
        let at = from;
        while (at < end && bytes[at] === known[at + shift]) at++;
        positions[index] = position;
        if (at === end) break;
      }
    }
    return count;
  }

  addFrom(other: this, index: number): void {
    const offset = this.byteLength;
    const start = other.offsets[index];
    const length = other.offsets[index + 1] - start;
    this.#reserve(offset + length, this.count + 1);
    for (let at = 0; at < length; at++) this.bytes[offset + at] = other.bytes[start + at];
    this.offsets[++this.count] = offset + length;
  }

  truncate(count: number): void {
    this.count = count;
  }

  another(): this {
    return new ByteValues(this.lengthBytes === 0, this.#field) as this;
  }

  #reserve(byteLength: number, count: number): void {
    this.offsets = withRoomAt(this.offsets, count);
    if (byteLength <= this.bytes.length) return;
    if (byteLength > MOST_BYTES) {
      throw unwritable(
        this.#field,
        "one record holds more in it than the 1,000 MiB of a Parquet page. Split the record.",
      );
    }
    const larger = Buffer.allocUnsafe(Math.min(MOST_BYTES, Math.max(byteLength, 2 * this.bytes.length)));
    larger.set(this.bytes);
    this.bytes = larger;
  }
}

/** The high bits of each hash are the well-mixed ones. */
function hashOfWords(first: number, last: number): number {
  return Math.imul(Math.imul(first, FNV_PRIME) + last + (last >>> 16), GOLDEN_RATIO);
}

function hashOfBytes(bytes: Uint8Array, start: number, end: number): number {
  let hash = 1;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes[at], FNV_PRIME);
  return Math.imul(hash, GOLDEN_RATIO);
}

function writeLength(bytes: Uint8Array, offset: number, length: number): void {
  bytes[offset] = length;
  bytes[offset + 1] = length >>> 8;
  bytes[offset + 2] = length >>> 16;
  bytes[offset + 3] = length >>> 24;
}

/** Counts the bytes of UTF-8 from `start` that stand for so many UTF-16 code units. */
function utf8Length(bytes: Uint8Array, start: number, codeUnits: number): number {
  let end = start;
  for (let left = codeUnits; left > 0; left--) {
    // A first byte begins with as many ones as its character has bytes, unless it is ASCII.
    const size = Math.clz32(~bytes[end] << 24) || 1;
    if (size === 4) left--;
    end += size;
  }
  return end - start;
}
