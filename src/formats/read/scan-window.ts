// Compiled scanners read a copy of one block of lines. The copy ends with a line end and has room after it, so they
// can look at several bytes at once and never test for its end. A block is scanned without a pause, so one copy serves.
import { isAscii } from "node:buffer";
import { BLOCK_BYTES } from "./line-blocks.ts";

/** A larger block holds a very long line, and is left to the general parser. */
export const WINDOW_BYTES: number = 4 * BLOCK_BYTES;
const PADDING_BYTES = 32;
/** Scanners give up on a block once they have missed this many lines more than they have read. */
const MOST_EXCESS_MISSES = 8;

const memory = Buffer.alloc(WINDOW_BYTES + PADDING_BYTES);
export const bytes: Uint8Array = new Uint8Array(memory.buffer, memory.byteOffset, memory.length);
export const words: DataView = new DataView(memory.buffer, memory.byteOffset, memory.length);

/** A function that returns a value from the window leaves the index after that value in `end`. */
export const cursor: { end: number; blockEnd: number } = { end: 0, blockEnd: 0 };

/** Every whole number of this many digits is exact as a double, and so is its quotient by a power of ten, once rounded. */
export const EXACT_DIGITS = 15;
export const POWERS_OF_TEN: readonly number[] = Array.from({ length: EXACT_DIGITS + 1 }, (_, n) => Number(`1e${n}`));

/** One character for each byte. */
let characters = "";
let hasOnlySingleBytes = true;

/** The block is UTF-8, unless its text in an encoding of one byte a character is given. */
export function loadWindow(block: Buffer, newline: number, singleByteText?: string): void {
  bytes.set(block);
  bytes[block.length] = newline;
  cursor.blockEnd = block.length;
  characters = singleByteText ?? block.toString("latin1");
  hasOnlySingleBytes = singleByteText !== undefined || isAscii(block);
}

/** The result may be a slice that keeps the whole block's text alive. */
export function textBetween(start: number, end: number): string {
  if (!hasOnlySingleBytes) {
    for (let at = start; at < end; at++) if (bytes[at] >= 0x80) return memory.toString("utf8", start, end);
  }
  return characters.slice(start, end);
}

/** Which of a little-endian word's four bytes is the first to have its top bit set. */
export function firstMarkedByte(marks: number): number {
  return (31 - Math.clz32(marks & (~marks + 1))) >> 3;
}

export function isDigit(byte: number): boolean {
  return byte >= 0x30 && byte <= 0x39;
}

/** The index of the first byte from `start` on that is not a digit, found four bytes at a time. */
export function digitsEnd(start: number): number {
  for (let at = start; ; at += 4) {
    const digits = words.getInt32(at, true) ^ 0x30303030;
    const marks = ((digits + 0x76767676) | digits) & 0x80808080;
    if (marks !== 0) return at + firstMarkedByte(marks);
  }
}

/** Whether the rest of a block is quicker to parse in the general way than to try line by line. */
export function missesTooOften(misses: number, records: number): boolean {
  return misses > records - misses + MOST_EXCESS_MISSES;
}
