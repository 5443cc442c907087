/** `unpackBits` reads whole words, so it may look this far past its last value. */
const PADDING_BYTES = 16;
const WIDEST_BITS = 32;
/** A value this wide fits in one word, at whichever bit of a byte it starts. */
const ONE_WORD_BITS = 25;
const LONGEST_VARINT_BYTES = 10;

export function viewOf(bytes: ArrayBufferView): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function varintOf(value: number): Buffer {
  const bytes: number[] = [];
  let rest = value;
  for (; rest >= 0x80; rest >>>= 7) bytes.push((rest & 0x7f) | 0x80);
  return Buffer.from([...bytes, rest]);
}

export function tooFewBytes(): Error {
  return new Error("a page has too few bytes for its values");
}

/** A position in bytes that hold varints and bit-packed values. */
export class PackedBytes {
  readonly length: number;
  readonly view: DataView;
  offset = 0;

  constructor(bytes: Uint8Array) {
    const padded = Buffer.allocUnsafe(bytes.length + PADDING_BYTES).fill(0, bytes.length);
    padded.set(bytes);
    this.length = bytes.length;
    this.view = viewOf(padded);
  }

  /** Passes over some bytes, and gives their offset. */
  skip(count: number): number {
    if (!(this.offset + count <= this.length)) throw tooFewBytes();
    this.offset += count;
    return this.offset - count;
  }

  varint(): number {
    let value = 0;
    for (let scale = 1, index = 0; index < LONGEST_VARINT_BYTES; index++, scale *= 0x80) {
      const byte = this.view.getUint8(this.skip(1));
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    throw new Error("a page has a number that is too long");
  }
}

/** Fills `output` from `start` to `end` with values of up to 32 bits, which begin `stride` bits apart. */
export function unpackBits(
  view: DataView,
  firstBit: number,
  width: number,
  stride: number,
  output: Int32Array,
  start: number,
  end: number,
): void {
  const base = Math.floor(firstBit / 8) | 0;
  const mask = width === 0 ? 0 : (-1 >>> (WIDEST_BITS - width)) | 0;
  let bit = (firstBit % 8) | 0;
  if (width <= ONE_WORD_BITS) {
    for (let index = start; index < end; index++, bit += stride) {
      output[index] = (view.getInt32(base + (bit >>> 3), true) >> (bit & 7)) & mask;
    }
    return;
  }
  for (let index = start; index < end; index++, bit += stride) {
    const offset = base + (bit >>> 3);
    const low = view.getInt32(offset, true) >>> (bit & 7);
    // This shifts twice, because a shift by 32 does nothing.
    const high = (view.getUint8(offset + 4) << 1) << (31 - (bit & 7));
    output[index] = (low | high) & mask;
  }
}

/** Decodes Parquet's mix of repeated and bit-packed runs, which holds levels, dictionary indexes and booleans. */
export class RunDecoder {
  readonly #bytes: PackedBytes;
  readonly #width: number;
  readonly #pageValues: number;
  #leftInRun = 0;
  #isPacked = false;
  #repeatedValue = 0;
  #nextBit = 0;

  constructor(bytes: Uint8Array, width: number, pageValues: number) {
    if (!(width <= WIDEST_BITS)) throw new Error("a page's values are too wide");
    this.#bytes = new PackedBytes(bytes);
    this.#width = width;
    this.#pageValues = pageValues;
    if (width === 0) this.#leftInRun = pageValues;
  }

  /** Fills `output` from `start` to `end`, and counts the values that equal `counted`, if that is given. */
  read(output: Int32Array, start: number, end: number, counted = -1): number {
    const width = this.#width;
    let matches = 0;
    for (let at = start; at < end; ) {
      while (this.#leftInRun === 0) this.#startRun();
      const count = Math.min(this.#leftInRun, end - at);
      if (this.#isPacked) {
        unpackBits(this.#bytes.view, this.#nextBit, width, width, output, at, at + count);
        this.#nextBit += count * width;
        if (counted >= 0) matches += countEqual(output, at, at + count, counted);
      } else {
        output.fill(this.#repeatedValue, at, at + count);
        if (this.#repeatedValue === counted) matches += count;
      }
      this.#leftInRun -= count;
      at += count;
    }
    return matches;
  }

  #startRun(): void {
    const bytes = this.#bytes;
    const header = bytes.varint();
    this.#isPacked = header % 2 === 1;
    const count = Math.floor(header / 2) * (this.#isPacked ? 8 : 1);
    const runBytes = this.#isPacked ? (count * this.#width) / 8 : Math.ceil(this.#width / 8);
    // A packed run may be padded, but only with bytes that are there.
    if (bytes.offset + runBytes > bytes.length || (!this.#isPacked && count > this.#pageValues + 8)) {
      throw new Error("a run outlasts its page");
    }
    const offset = bytes.skip(runBytes);
    this.#nextBit = offset * 8;
    this.#repeatedValue = bytes.view.getInt32(offset, true) & (-1 >>> (WIDEST_BITS - this.#width));
    this.#leftInRun = Math.min(count, this.#pageValues) | 0;
  }
}

function countEqual(values: Int32Array, start: number, end: number, wanted: number): number {
  let count = 0;
  for (let index = start; index < end; index++) count += Number(values[index] === wanted);
  return count;
}
