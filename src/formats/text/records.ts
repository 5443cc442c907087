import type { TextOptions } from "../../plan/file-options.ts";
import { invalidBytes, RecordFault, type RejectRecord } from "../read/input-errors.ts";
import { CR, LF, type LineBlock, lineBlocks, linesOf } from "../read/line-blocks.ts";
import { type Decoder, decoderFor } from "../read/text-decoding.ts";
import type { OpenSplit } from "../read/text-layout.ts";

const MIXED_LINE_ENDS =
  'the first lines end with CR alone, and this one with LF. Set lineEnd: "\\n" or lineEnd: "\\r" to say which ends a line.';

export interface DecodedLines {
  readonly block: LineBlock;
  /** Without their line ends. */
  readonly lines: string[];
}

/** The lines of a split. One with invalid bytes is rejected. */
export async function* decodedLines(
  { bytes, layout, range }: OpenSplit,
  options: TextOptions,
  reject: RejectRecord,
): AsyncGenerator<DecodedLines> {
  const decoder = decoderFor(layout.encoding, options);
  for await (const block of lineBlocks(bytes, range)) {
    if (layout.newline === CR && options.lineEnd === undefined && block.bytes.includes(LF)) {
      throw new RecordFault("BAD_INPUT", block.offset + block.bytes.indexOf(LF), MIXED_LINE_ENDS);
    }
    if (decoder.accepts(block.bytes)) {
      yield { block, lines: splitLines(block.bytes, decoder, layout.newline) };
      continue;
    }
    for (const line of linesOf(block, layout.newline)) {
      if (decoder.accepts(line.bytes)) yield { block: line, lines: splitLines(line.bytes, decoder, layout.newline) };
      else
        reject(
          invalidBytes(layout.encoding),
          () => line.offset,
          () => decoder.decode(line.bytes),
        );
    }
  }
}

function splitLines(bytes: Buffer, decoder: Decoder, newline: number): string[] {
  const lines = decoder.decode(bytes).split(String.fromCharCode(newline));
  const endedLines = lines.length - 1;
  if (lines[endedLines] === "") lines.pop();
  if (bytes.includes(CR)) {
    for (let index = 0; index < endedLines; index++) {
      if (lines[index].endsWith("\r")) lines[index] = lines[index].slice(0, -1);
    }
  }
  return lines;
}

export async function* textRecords(
  split: OpenSplit,
  options: TextOptions,
  reject: RejectRecord,
): AsyncGenerator<string[]> {
  for await (const { lines } of decodedLines(split, options, reject)) yield lines;
}
