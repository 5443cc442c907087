// A column's values in the PLAIN encoding, outside the heap. Typed arrays give Parquet's byte order on every
// platform that Hibana runs on.
import { checkedText } from "../../write/field-errors.ts";

export interface PlainValues {
  readonly count: number;
  readonly byteLength: number;
  /** Gives all the values as a page holds them. It is not a copy. */
  encoded(): Uint8Array;
  /** Gives one value's bytes, without any length. It is not a copy. */
  bytesAt(index: number): Uint8Array;
  hashAt(index: number): number;
  isSame(index: number, other: this, otherIndex: number): boolean;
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
const ROOM_FOR_LENGTH = "\0".repeat(LENGTH_BYTES);
const MOST_WAITING_CHARACTERS = 256 * 1024;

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

  encoded(): Uint8Array {
    return new Uint8Array(this.words.buffer, 0, this.byteLength);
  }

  bytesAt(index: number): Uint8Array {
    return new Uint8Array(this.words.buffer, index * this.wordsEach * 4, this.wordsEach * 4);
  }

  hashAt(index: number): number {
    const { words } = this;
    const mixed = this.wordsEach === 1 ? words[index] : words[2 * index] ^ Math.imul(words[2 * index + 1], FNV_PRIME);
    return Math.imul(mixed, GOLDEN_RATIO);
  }

  /** Compares bits, so -0 differs from 0. */
  isSame(index: number, other: this, otherIndex: number): boolean {
    const { words } = this;
    if (this.wordsEach === 1) return words[index] === other.words[otherIndex];
    return words[2 * index] === other.words[2 * otherIndex] && words[2 * index + 1] === other.words[2 * otherIndex + 1];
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
  #waiting: string[] = [];
  #waitingCharacters = 0;

  constructor(hasFixedLength: boolean, field: string) {
    this.lengthBytes = hasFixedLength ? 0 : LENGTH_BYTES;
    this.#field = field;
  }

  get byteLength(): number {
    return this.offsets[this.count - this.#waiting.length];
  }

  /** The text waits for `encodeWaitingText`, because each call to Node's encoder costs more than a short string does. */
  addText(text: string): void {
    this.count++;
    this.#waiting.push(text);
    this.#waitingCharacters += text.length;
    if (this.#waitingCharacters > MOST_WAITING_CHARACTERS) this.encodeWaitingText();
  }

  /** It must be called between `addText` and any other method. */
  encodeWaitingText(): void {
    const texts = this.#waiting;
    if (texts.length === 0) return;
    const joined = checkedText(texts.join(ROOM_FOR_LENGTH), this.#field);
    const joinedBytes = Buffer.byteLength(joined);
    const isAscii = joinedBytes === joined.length;
    let offset = this.byteLength;
    this.#reserve(offset + LENGTH_BYTES + joinedBytes, this.count);
    const { bytes, offsets } = this;
    bytes.write(joined, offset + LENGTH_BYTES, isAscii ? "latin1" : "utf8");
    const first = this.count - texts.length;
    for (let index = 0; index < texts.length; index++) {
      const characters = texts[index].length;
      const length = isAscii ? characters : utf8Length(bytes, offset + LENGTH_BYTES, characters);
      writeLength(bytes, offset, length);
      offset += LENGTH_BYTES + length;
      offsets[first + index + 1] = offset;
    }
    this.#waiting = [];
    this.#waitingCharacters = 0;
  }

  addBytes(value: Uint8Array): void {
    const offset = this.byteLength;
    const end = offset + this.lengthBytes + value.length;
    this.#reserve(end, this.count + 1);
    if (this.lengthBytes > 0) writeLength(this.bytes, offset, value.length);
    this.bytes.set(value, offset + this.lengthBytes);
    this.offsets[++this.count] = end;
  }

  encoded(): Uint8Array {
    return this.bytes.subarray(0, this.byteLength);
  }

  bytesAt(index: number): Uint8Array {
    return this.bytes.subarray(this.offsets[index] + this.lengthBytes, this.offsets[index + 1]);
  }

  hashAt(index: number): number {
    const { bytes, offsets } = this;
    const end = offsets[index + 1];
    let hash = 1;
    for (let at = offsets[index] + this.lengthBytes; at < end; at++) hash = Math.imul(hash ^ bytes[at], FNV_PRIME);
    return Math.imul(hash, GOLDEN_RATIO);
  }

  isSame(index: number, other: this, otherIndex: number): boolean {
    const { bytes, offsets } = this;
    const start = offsets[index];
    const length = offsets[index + 1] - start;
    const otherStart = other.offsets[otherIndex];
    if (length !== other.offsets[otherIndex + 1] - otherStart) return false;
    const otherBytes = other.bytes;
    for (let at = this.lengthBytes; at < length; at++) {
      if (bytes[start + at] !== otherBytes[otherStart + at]) return false;
    }
    return true;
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
    const larger = Buffer.allocUnsafe(Math.max(byteLength, 2 * this.bytes.length));
    larger.set(this.bytes);
    this.bytes = larger;
  }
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
