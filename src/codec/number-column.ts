import { MB } from "../core/units.ts";
import { type ByteReader, corruptBlock } from "./byte-reader.ts";
import type { ByteWriter } from "./byte-writer.ts";
import { Tag } from "./column-tag.ts";
import { packedArray } from "./packed-array.ts";

const NAN_BITS = 0x7ff8_0000_0000_0000n;
const SCRATCH_BYTES = MB;

const scratch = new ArrayBuffer(SCRATCH_BYTES);
let scratchUsedBytes = 0;

/** Runs `write`, then takes back the columns that it made: fresh memory for each block would cost page faults. */
export function reusingNumberColumns(write: () => void): void {
  const usedBytes = scratchUsedBytes;
  try {
    write();
  } finally {
    scratchUsedBytes = usedBytes;
  }
}

/** Gives room for a column of numbers. The memory is not zeroed. */
export function numberColumn(length: number): Float64Array {
  if (scratchUsedBytes + length * 8 > SCRATCH_BYTES) return new Float64Array(length);
  const column = new Float64Array(scratch, scratchUsedBytes, length);
  scratchUsedBytes += length * 8;
  return column;
}

export function numberColumnOf<T>(values: readonly T[], numberOf: (value: T) => number): Float64Array {
  const column = numberColumn(values.length);
  for (let index = 0; index < values.length; index++) column[index] = numberOf(values[index]);
  return column;
}

/** The values as a column, if they are all numbers. */
export function asNumbers(values: readonly unknown[]): Float64Array | undefined {
  if (typeof values[0] !== "number") return undefined;
  const column = numberColumn(values.length);
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (typeof value !== "number") return undefined;
    column[index] = value;
  }
  return column;
}

/** Writes the narrowest column that holds these numbers exactly. */
export function writeNumbers(out: ByteWriter, values: Float64Array): void {
  let min = values[0] | 0;
  let max = min;
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    const integer = value | 0;
    if (integer !== value || (integer === 0 && 1 / value < 0)) {
      writeDoubles(out, values);
      return;
    }
    if (integer < min) min = integer;
    if (integer > max) max = integer;
  }
  writeIntegers(out, values, min, max);
}

function writeIntegers(out: ByteWriter, values: Float64Array, min: number, max: number): void {
  const count = values.length;
  if (min === max) {
    out.uint8(Tag.constantInteger);
    out.varint(((min << 1) ^ (min >> 31)) >>> 0);
  } else if (min >= 0 && max <= 0xff) {
    out.uint8(Tag.uint8);
    const start = out.claim(count);
    const bytes = out.bytes;
    for (let index = 0; index < count; index++) bytes[start + index] = values[index];
  } else if (min >= -0x8000 && max <= 0x7fff) {
    out.uint8(Tag.int16);
    const start = out.claim(count * 2);
    const view = out.view;
    for (let index = 0; index < count; index++) view.setInt16(start + index * 2, values[index], true);
  } else {
    out.uint8(Tag.int32);
    const start = out.claim(count * 4);
    const view = out.view;
    for (let index = 0; index < count; index++) view.setInt32(start + index * 4, values[index], true);
  }
}

function writeDoubles(out: ByteWriter, values: Float64Array): void {
  out.uint8(Tag.float64);
  const start = out.claim(values.length * 8);
  const view = out.view;
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    // NaN has many bit patterns, and equal records must give equal bytes.
    if (Number.isNaN(value)) view.setBigUint64(start + index * 8, NAN_BITS, true);
    else view.setFloat64(start + index * 8, value, true);
  }
}

/** Reads a column of integers, tag and all. */
export function readIntegers(input: ByteReader, count: number, tag: number = input.uint8()): number[] {
  const values = packedArray<number>(count, "integer");
  const view = input.view;
  if (tag === Tag.constantInteger) {
    const value = readConstant(input);
    for (let index = 0; index < count; index++) values[index] = value;
  } else if (tag === Tag.uint8) {
    const start = input.take(count);
    for (let index = 0; index < count; index++) values[index] = view.getUint8(start + index);
  } else if (tag === Tag.int16) {
    const start = input.take(count * 2);
    for (let index = 0; index < count; index++) values[index] = view.getInt16(start + index * 2, true);
  } else if (tag === Tag.int32) {
    const start = input.take(count * 4);
    for (let index = 0; index < count; index++) values[index] = view.getInt32(start + index * 4, true);
  } else {
    throw corruptBlock(`a column of integers has the tag ${tag}`);
  }
  return values;
}

/** Reads what follows the tag of a column whose integers are all equal. */
export function readConstant(input: ByteReader): number {
  const zigzag = input.varint();
  return (zigzag >>> 1) ^ -(zigzag & 1);
}

export function doublesAt(view: DataView, start: number, count: number): number[] {
  const values = packedArray<number>(count, "double");
  for (let index = 0; index < count; index++) values[index] = view.getFloat64(start + index * 8, true);
  return values;
}

/** Reads a column of fixed-width numbers, tag and all, cut into lists of these lengths. */
export function readNumberLists(input: ByteReader, lengths: readonly number[]): number[][] {
  const tag = input.uint8();
  const lists = packedArray<number[]>(lengths.length);
  for (let index = 0; index < lengths.length; index++) {
    const length = lengths[index];
    lists[index] =
      tag === Tag.float64 ? doublesAt(input.view, input.take(length * 8), length) : readIntegers(input, length, tag);
  }
  return lists;
}
