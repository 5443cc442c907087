// The least and greatest values of a column chunk, by which readers skip it.
import type { LeafType } from "../../../plan/save.ts";
import { viewOf } from "../bit-packing.ts";
import { ByteValues, type NumberValues, type PlainValues } from "./plain-values.ts";

/** Longer bounds would swell the footer. */
const MAX_BOUND_BYTES = 64;
const SIGN_BIT = 1 << 31;

export interface Bounds {
  readonly min: Uint8Array;
  readonly max: Uint8Array;
  /** A bound that was shortened is not one of the values. */
  readonly isMinExact: boolean;
  readonly isMaxExact: boolean;
}

type Extremes = readonly [least: number, greatest: number];

/** Finds the bounds of the pages that it is shown. */
export class BoundsFinder {
  readonly #type: LeafType;
  /** The extremes of the pages so far, or `undefined` if the chunk has no bounds. */
  #candidates: PlainValues | undefined;

  constructor(type: LeafType, candidates: PlainValues) {
    this.#type = type;
    this.#candidates = isOrdered(type) ? candidates : undefined;
  }

  get byteLength(): number {
    return this.#candidates?.byteLength ?? 0;
  }

  add(values: PlainValues): void {
    if (this.#candidates === undefined || values.count === 0) return;
    const extremes = extremesOf(values, this.#type);
    if (extremes === undefined) this.#candidates = undefined;
    else for (const index of extremes) this.#candidates.addFrom(values, index);
  }

  bounds(): Bounds | undefined {
    const candidates = this.#candidates;
    if (candidates === undefined || candidates.count === 0) return undefined;
    const type = this.#type;
    const [min, max] = (extremesOf(candidates, type) as Extremes).map((index) =>
      Buffer.from(candidates.bytesAt(index)),
    );
    if (type.kind === "boolean") return exactBounds(min.subarray(0, 1), max.subarray(0, 1));
    if (type.kind === "number") return exactBounds(withZeroSign(min, 0x80), withZeroSign(max, 0));
    const isText = type.kind === "string" || type.kind === "enum";
    const upper = max.length > MAX_BOUND_BYTES ? shortUpperBound(max, isText) : max;
    if (upper === undefined) return undefined;
    const lower = prefixOf(min, isText);
    return { min: lower, max: upper, isMinExact: lower.length === min.length, isMaxExact: upper === max };
  }
}

/** Intervals have no order, and that of JSON text is of no use. A bound of a fixed length cannot be shortened. */
function isOrdered(type: LeafType): boolean {
  if (type.kind === "bytes") return (type.length ?? 0) <= MAX_BOUND_BYTES;
  if (type.kind === "number") return type.bits !== 16;
  return type.kind !== "interval" && type.kind !== "json";
}

function exactBounds(min: Uint8Array, max: Uint8Array): Bounds {
  return { min, max, isMinExact: true, isMaxExact: true };
}

/** The format asks for -0 as a lower bound and +0 as an upper one, whichever of them the column holds. */
function withZeroSign(float: Buffer, signBit: number): Buffer {
  const value = float.length === 4 ? float.readFloatLE() : float.readDoubleLE();
  return value === 0 ? float.fill(signBit, float.length - 1) : float;
}

/** Text is cut between characters. */
function prefixOf(value: Buffer, isText: boolean): Buffer {
  let end = MAX_BOUND_BYTES;
  while (isText && end < value.length && (value[end] & 0xc0) === 0x80) end--;
  return value.subarray(0, end);
}

/** Raises the last byte or character of a prefix that can be raised, if there is one. */
function shortUpperBound(value: Buffer, isText: boolean): Buffer | undefined {
  const prefix = prefixOf(value, isText);
  const units = isText ? Array.from(prefix.toString(), (character) => character.codePointAt(0) as number) : [...prefix];
  // The code points after U+D7FF are surrogates.
  const last = units.findLastIndex((unit) => (isText ? unit !== 0xd7ff && unit !== 0x10ffff : unit !== 0xff));
  if (last < 0) return undefined;
  const raised = [...units.slice(0, last), units[last] + 1];
  return isText ? Buffer.from(String.fromCodePoint(...raised)) : Buffer.from(raised);
}

function extremesOf(values: PlainValues, type: LeafType): Extremes | undefined {
  if (values instanceof ByteValues) return byteExtremes(values, type.kind === "decimal" ? 0x80 : 0);
  const numbers = values as NumberValues;
  if (type.kind === "number") return floatExtremes(type.bits === 32 ? numbers.floats : numbers.doubles, values.count);
  // With their first bit flipped, unsigned integers have the order of signed ones.
  const flip = "isSigned" in type && !type.isSigned ? SIGN_BIT : 0;
  return numbers.wordsEach === 1 ? int32Extremes(numbers, flip) : int64Extremes(numbers, flip);
}

/** Spark puts NaN above every number, and would skip a row group by bounds that leave it out. So NaN leaves none. */
function floatExtremes(floats: Float32Array | Float64Array, count: number): Extremes | undefined {
  let least = 0;
  let greatest = 0;
  for (let index = 0; index < count; index++) {
    const value = floats[index];
    if (Number.isNaN(value)) return undefined;
    if (value < floats[least]) least = index;
    else if (value > floats[greatest]) greatest = index;
  }
  return [least, greatest];
}

function int32Extremes({ words, count }: NumberValues, flip: number): Extremes {
  let least = 0;
  let greatest = 0;
  for (let index = 1; index < count; index++) {
    const value = words[index] ^ flip;
    if (value < (words[least] ^ flip)) least = index;
    else if (value > (words[greatest] ^ flip)) greatest = index;
  }
  return [least, greatest];
}

function int64Extremes({ words, count }: NumberValues, flip: number): Extremes {
  let least = 0;
  let leastHigh = words[1] ^ flip;
  let leastLow = words[0] ^ SIGN_BIT;
  let greatest = 0;
  let greatestHigh = leastHigh;
  let greatestLow = leastLow;
  for (let index = 1; index < count; index++) {
    const high = words[2 * index + 1] ^ flip;
    const low = words[2 * index] ^ SIGN_BIT;
    if (high > greatestHigh || (high === greatestHigh && low > greatestLow)) {
      greatest = index;
      greatestHigh = high;
      greatestLow = low;
    } else if (high < leastHigh || (high === leastHigh && low < leastLow)) {
      least = index;
      leastHigh = high;
      leastLow = low;
    }
  }
  return [least, greatest];
}

/** `flip` applies to each value's first byte, where a decimal has its sign. */
function byteExtremes(values: ByteValues, flip: number): Extremes {
  const view = viewOf(values.bytes);
  let least = 0;
  let greatest = 0;
  for (let index = 1; index < values.count; index++) {
    if (areBytesLess(values, view, index, least, flip)) least = index;
    else if (areBytesLess(values, view, greatest, index, flip)) greatest = index;
  }
  return [least, greatest];
}

function areBytesLess(
  { offsets, lengthBytes }: ByteValues,
  view: DataView,
  a: number,
  b: number,
  flip: number,
): boolean {
  const startA = offsets[a] + lengthBytes;
  const startB = offsets[b] + lengthBytes;
  const lengthA = offsets[a + 1] - startA;
  const lengthB = offsets[b + 1] - startB;
  const shorter = Math.min(lengthA, lengthB);
  let at = 0;
  // Values often start alike, so they are compared four bytes at a time.
  for (; flip === 0 && at + 4 <= shorter; at += 4) {
    const wordA = view.getInt32(startA + at) ^ SIGN_BIT;
    const wordB = view.getInt32(startB + at) ^ SIGN_BIT;
    if (wordA !== wordB) return wordA < wordB;
  }
  while (at < shorter && view.getUint8(startA + at) === view.getUint8(startB + at)) at++;
  if (at === shorter) return lengthA < lengthB;
  const sign = at === 0 ? flip : 0;
  return (view.getUint8(startA + at) ^ sign) < (view.getUint8(startB + at) ^ sign);
}
