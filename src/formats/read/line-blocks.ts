import { type Chunks, joined } from "./byte-stream.ts";
import { recordTooLong } from "./input-errors.ts";

export const LF = 0x0a;
export const CR = 0x0d;

/** Small enough that a block's strings die young. */
export const BLOCK_BYTES = 64 * 1024;

/** Whole lines, each with its line end unless it is the file's last. */
export interface LineBlock {
  readonly bytes: Buffer;
  readonly offset: number;
}

/** A split owns the lines that start inside it. */
export interface LineRange {
  /** Where the chunks begin. */
  readonly offset: number;
  /** Whether they begin in a line that an earlier split owns, if only at its line end. */
  readonly startsMidLine: boolean;
  readonly end: number;
  readonly newline: number;
  readonly limitBytes: number;
}

/**
 * Cuts chunks into blocks, from the range's first line on. No block holds lines from both sides of the range's end.
 * Blocks go on past the end only while `wantsMore` says so.
 */
export async function* lineBlocks(
  chunks: Chunks,
  range: LineRange,
  wantsMore: () => boolean = () => false,
): AsyncGenerator<LineBlock> {
  const { end, newline, limitBytes } = range;
  const blockBytes = Math.min(BLOCK_BYTES, limitBytes);
  let { offset, startsMidLine } = range;
  let partial: Buffer[] = [];
  let partialBytes = 0;
  if (offset >= end) return;

  for await (const chunk of chunks) {
    let at = 0;
    if (startsMidLine) {
      const lineEnd = chunk.indexOf(newline);
      startsMidLine = lineEnd < 0;
      at = startsMidLine ? chunk.length : lineEnd + 1;
      offset += at;
      if (offset >= end) return;
    }
    while (at < chunk.length) {
      const room = offset < end ? Math.min(blockBytes, end - offset) : blockBytes;
      const lastThatFits = partialBytes > 0 ? -1 : chunk.lastIndexOf(newline, at + room - 1);
      const lineEnd = lastThatFits >= at ? lastThatFits : chunk.indexOf(newline, at);
      const piece = chunk.subarray(at, lineEnd < 0 ? chunk.length : lineEnd + 1);
      at += piece.length;
      partial.push(piece);
      partialBytes += piece.length;
      if (partialBytes - (lineEnd < 0 ? 0 : 1) > limitBytes) throw recordTooLong(offset, limitBytes);
      if (lineEnd < 0) break;

      yield { bytes: joined(partial), offset };
      offset += partialBytes;
      partial = [];
      partialBytes = 0;
      if (offset >= end && !wantsMore()) return;
    }
  }
  if (partialBytes > 0) yield { bytes: joined(partial), offset };
}

export function* linesOf({ bytes, offset }: LineBlock, newline: number): Generator<LineBlock> {
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf(newline, start) + 1 || bytes.length;
    yield { bytes: bytes.subarray(start, end), offset: offset + start };
    start = end;
  }
}

/** Where the block's line with this index starts. */
export function offsetOfLine({ bytes, offset }: LineBlock, newline: number, index: number): number {
  let start = 0;
  for (let line = 0; line < index && start < bytes.length; line++)
    start = bytes.indexOf(newline, start) + 1 || bytes.length;
  return offset + start;
}
