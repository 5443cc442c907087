import { type PackedBytes, tooFewBytes, unpackBits } from "./bit-packing.ts";

const WIDEST_DELTA_BITS = 64;
/** Deltas are unpacked this many at a time. */
const STEP = 256;
const lowDeltas = new Int32Array(STEP);
const highDeltas = new Int32Array(STEP);

/** Decodes `DELTA_BINARY_PACKED` integers. They are added as two halves of 32 bits, because bigints are slow. */
export class DeltaDecoder {
  readonly #bytes: PackedBytes;
  readonly #miniblocks: number;
  readonly #miniblockValues: number;
  /** The deltas that no miniblock so far has held. */
  #deltasAhead: number;
  #isAtFirst = true;
  #low: number;
  #high: number;
  #leastLow = 0;
  #leastHigh = 0;
  #widthOffset = 0;
  #widthsEnd = 0;
  #width = 0;
  #leftInMiniblock = 0;
  #nextBit = 0;

  constructor(bytes: PackedBytes) {
    const blockValues = bytes.varint();
    this.#bytes = bytes;
    this.#miniblocks = bytes.varint();
    this.#miniblockValues = blockValues / this.#miniblocks;
    if (blockValues === 0 || this.#miniblockValues % 8 !== 0) {
      throw new Error("a page's deltas have no proper block size");
    }
    this.#deltasAhead = bytes.varint() - 1;
    [this.#low, this.#high] = readZigZag(bytes);
  }

  /** The next `count` integers, as one word each or as two. */
  read(count: number, words: 1 | 2): Int32Array {
    const output = new Int32Array(count * words);
    let done = 0;
    if (this.#isAtFirst) {
      output.set([this.#low, this.#high].slice(0, words));
      this.#isAtFirst = false;
      done++;
    }
    while (done < count) {
      if (this.#leftInMiniblock === 0) this.#startMiniblock();
      const step = Math.min(count - done, this.#leftInMiniblock, STEP) | 0;
      const width = this.#width;
      unpackBits(this.#bytes.view, this.#nextBit, Math.min(width, 32), width, lowDeltas, 0, step);
      if (words === 1) this.#addNarrow(output, done, step);
      else this.#addWide(output, done, step);
      this.#nextBit += step * width;
      this.#leftInMiniblock -= step;
      done += step;
    }
    return output;
  }

  /** Moves the bytes on to whatever follows the integers. */
  skipAll(): void {
    while (this.#deltasAhead > 0) this.#startMiniblock();
  }

  #addNarrow(output: Int32Array, start: number, count: number): void {
    const least = this.#leastLow;
    let value = this.#low;
    for (let index = 0; index < count; index++) {
      value = (value + least + lowDeltas[index]) | 0;
      output[start + index] = value;
    }
    this.#low = value;
  }

  #addWide(output: Int32Array, start: number, count: number): void {
    unpackBits(this.#bytes.view, this.#nextBit + 32, Math.max(0, this.#width - 32), this.#width, highDeltas, 0, count);
    const leastLow = this.#leastLow;
    const leastHigh = this.#leastHigh;
    let low = this.#low;
    let high = this.#high;
    for (let index = 0; index < count; index++) {
      const sum = (low >>> 0) + (leastLow >>> 0) + (lowDeltas[index] >>> 0);
      low = sum | 0;
      high = (high + leastHigh + highDeltas[index] + ((sum / 2 ** 32) | 0)) | 0;
      output[2 * (start + index)] = low;
      output[2 * (start + index) + 1] = high;
    }
    this.#low = low;
    this.#high = high;
  }

  #startMiniblock(): void {
    const bytes = this.#bytes;
    if (this.#deltasAhead <= 0) throw tooFewBytes();
    if (this.#widthOffset === this.#widthsEnd) {
      [this.#leastLow, this.#leastHigh] = readZigZag(bytes);
      this.#widthOffset = bytes.skip(this.#miniblocks);
      this.#widthsEnd = bytes.offset;
    }
    this.#width = bytes.view.getUint8(this.#widthOffset++);
    if (this.#width > WIDEST_DELTA_BITS) throw new Error("a page's values are too wide");
    this.#leftInMiniblock = Math.min(this.#miniblockValues, this.#deltasAhead);
    this.#deltasAhead -= this.#leftInMiniblock;
    this.#nextBit = bytes.offset * 8;
    // Writers may leave out the padding after the last delta.
    if (bytes.offset + (this.#leftInMiniblock * this.#width) / 8 > bytes.length) throw tooFewBytes();
    bytes.offset += (this.#miniblockValues * this.#width) / 8;
  }
}

/** A signed varint of up to 64 bits, as its low and high words. */
function readZigZag(bytes: PackedBytes): [low: number, high: number] {
  let low = 0;
  let high = 0;
  for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
    byte = bytes.view.getUint8(bytes.skip(1));
    const bits = byte & 0x7f;
    if (shift < 32) low |= bits << shift;
    if (shift >= 28) high |= shift < 32 ? bits >>> (32 - shift) : bits << (shift - 32);
  }
  const sign = -(low & 1);
  return [((low >>> 1) | (high << 31)) ^ sign, (high >>> 1) ^ sign];
}
