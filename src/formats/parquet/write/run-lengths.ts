// Parquet's hybrid of run lengths and bit packing, for levels and for positions in a dictionary.
import type { ByteWriter } from "../../../codec/byte-writer.ts";

/** Values are packed in groups of this many. */
const GROUP = 8;

/** Gives the bits that the numbers from 0 to `largest` need. */
export function bitWidthOf(largest: number): number {
  return 32 - Math.clz32(largest);
}

/** Writes the first `count` values, which have at most 24 bits. */
export function writeRuns(output: ByteWriter, values: Int32Array, count: number, bitWidth: number): void {
  let unwritten = 0;
  for (let start = 0; start + GROUP <= count; ) {
    let end = start + 1;
    while (end < count && values[end] === values[start]) end++;
    if (end - start < GROUP) {
      start += GROUP;
      continue;
    }
    writePacked(output, values, unwritten, start, bitWidth);
    writeRun(output, values[start], end - start, bitWidth);
    start = end;
    unwritten = end;
  }
  writePacked(output, values, unwritten, count, bitWidth);
}

export function writeRun(output: ByteWriter, value: number, length: number, bitWidth: number): void {
  output.varint(length * 2);
  for (let bit = 0; bit < bitWidth; bit += 8) output.uint8((value >>> bit) & 0xff);
}

function writePacked(output: ByteWriter, values: Int32Array, start: number, end: number, bitWidth: number): void {
  if (start === end) return;
  output.varint(Math.ceil((end - start) / GROUP) * 2 + 1);
  packBits(output, values, start, end, bitWidth);
}

/** Packs values from the lowest bit up, and fills the last group with zeros. */
export function packBits(output: ByteWriter, values: Int32Array, start: number, end: number, bitWidth: number): void {
  let offset = output.claim(Math.ceil((end - start) / GROUP) * bitWidth);
  const { bytes } = output;
  let waiting = 0;
  let waitingBits = 0;
  for (let index = start; index < end; index++) {
    waiting |= values[index] << waitingBits;
    for (waitingBits += bitWidth; waitingBits >= 8; waitingBits -= 8) {
      bytes[offset++] = waiting;
      waiting >>>= 8;
    }
  }
  for (; offset < output.length; waiting = 0) bytes[offset++] = waiting;
}
