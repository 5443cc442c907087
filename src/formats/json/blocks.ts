// Cuts JSON values apart without reading from the top of the file, however they are laid out or joined.
import type { ByteStream } from "../read/byte-stream.ts";
import { recordTooLong } from "../read/input-errors.ts";
import { BLOCK_BYTES, type LineBlock, type LineRange } from "../read/line-blocks.ts";
import { isSpace } from "./scanner.ts";

/** No string holds a line break, and one inside a value comes after one of `{[,:` or before one of `}],:`. */
const BEFORE_LINE_BREAK = /[^ \t\r\n{[,:](?=[ \t\r\n]*[\r\n][^ \t\r\n}\],:])/;
/** Inside a string, the quote of `}{"` would be the closing one, which only one of `}],:` can follow. */
const BEFORE_OBJECT = /\}(?=[ \t\r\n]*\{[ \t\r\n]*"[^ \t\r\n}\],:])/;
/** Matches a byte that, in valid JSON, can only be the last of a top-level value. It does not match every such byte. */
const VALUE_END = new RegExp(`${BEFORE_LINE_BREAK.source}|${BEFORE_OBJECT.source}`, "g");

const FIRST_SEARCH_BYTES = 1024;

/** Blocks of whole values. A split runs from the first value end at or after its start to the first after its end. */
export async function* valueBlocks(bytes: ByteStream, range: LineRange): AsyncGenerator<LineBlock> {
  let { offset, startsMidLine: isOthers } = range;
  while (offset < range.end) {
    const leastBytes = isOthers ? 1 : Math.min(BLOCK_BYTES, range.end - offset);
    const block = await blockOfAtLeast(leastBytes, bytes, offset, range.limitBytes);
    if (block.length === 0) return;
    bytes.skip(block.length);
    if (!isOthers) yield { bytes: block, offset };
    isOthers = false;
    offset += block.length;
  }
}

async function blockOfAtLeast(least: number, bytes: ByteStream, offset: number, limitBytes: number): Promise<Buffer> {
  const mostSearched = limitBytes + FIRST_SEARCH_BYTES;
  for (let searched = FIRST_SEARCH_BYTES; ; searched = Math.min(searched * 4, mostSearched)) {
    const window = await bytes.peek(least + searched);
    const found = window.toString("latin1", least - 1).search(VALUE_END);
    if (found >= 0) return window.subarray(0, least + found);
    if (window.length < least + searched) return window;
    if (searched === mostSearched) {
      const last = [...cutAtValueEnds({ bytes: window, offset })].at(-1);
      throw recordTooLong(last?.offset ?? offset, limitBytes);
    }
  }
}

export function cutAtValueEnds(block: LineBlock): Generator<LineBlock> {
  return cutAfter(VALUE_END, block);
}

/** The parts of a block, cut after each match of a one-byte pattern, without the white space around them. */
export function* cutAfter(pattern: RegExp, { bytes, offset }: LineBlock): Generator<LineBlock> {
  const ends = Array.from(bytes.toString("latin1").matchAll(pattern), ({ index }) => index + 1);
  let start = 0;
  for (const cut of [...ends, bytes.length]) {
    let end = cut;
    while (start < end && isSpace(bytes[start])) start++;
    while (start < end && isSpace(bytes[end - 1])) end--;
    if (start < end) yield { bytes: bytes.subarray(start, end), offset: offset + start };
    start = cut;
  }
}
