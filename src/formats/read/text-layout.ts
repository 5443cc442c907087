import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import { ByteStream } from "./byte-stream.ts";
import { type CsvDialect, detectCsvLayout } from "./csv-dialect.ts";
import type { LineState } from "./csv-parser.ts";
import type { FileBytes } from "./file-bytes.ts";
import { recordLimitBytes } from "./input-errors.ts";
import { detectJsonLayout, type JsonLayout } from "./json-layout.ts";
import { CR, LF, type LineRange } from "./line-blocks.ts";
import { HEAD_BYTES, openText, type TextContent } from "./text-content.ts";

/** What the top of a file says about the rest. Plain data. */
export interface TextLayout {
  readonly encoding: string;
  readonly newline: number;
  /** Where the first record may start: after a byte order mark, a title and a header. */
  readonly bodyStart: number;
  readonly isSplittable: boolean;
  readonly csv?: CsvDialect;
  readonly json?: JsonLayout;
}

/** The driver gives a layout to the splits of a file that it cuts. A whole file's reader finds its own. */
export interface TextSplit extends FileSplit {
  readonly layout?: TextLayout;
  /** From `applyProbes`, for a CSV split after a file's first. */
  readonly lineState?: LineState;
}

/** One split, ready to be cut into lines. Close `bytes` when done. */
export interface OpenSplit {
  readonly bytes: ByteStream;
  readonly layout: TextLayout;
  readonly range: LineRange;
}

async function detectLayout(scan: FileScan, content: TextContent, file: FileBytes): Promise<TextLayout> {
  const head = await content.bytes.peek(HEAD_BYTES);
  const hasOnlyCr = !head.includes(LF) && head.subarray(0, HEAD_BYTES - 1).includes(CR);
  const newline = hasOnlyCr && !file.isSavedPart ? CR : LF;
  const layout = { encoding: content.encoding, newline, bodyStart: content.bomBytes, isSplittable: content.isStored };
  if (scan.format === "csv") return { ...layout, ...(await detectCsvLayout(content, scan.options, file)) };
  if (scan.format !== "json") return layout;
  const json = scan.options.layout ?? (await detectJsonLayout(content, file));
  return { ...layout, json, isSplittable: layout.isSplittable && json === "lines" };
}

/** Reads from the top of the file, expecting to need no more than `likelyEnd` stored bytes. */
export async function openWhole(scan: FileScan, file: FileBytes, likelyEnd?: number): Promise<OpenSplit> {
  const content = await openText(scan, file, likelyEnd);
  try {
    const layout = await detectLayout(scan, content, file);
    content.bytes.skip(layout.bodyStart);
    return { bytes: content.bytes, layout, range: rangeOf(scan, layout, 0, Number.POSITIVE_INFINITY) };
  } catch (error) {
    await content.bytes.close();
    throw error;
  }
}

export async function openSplit(scan: FileScan, split: TextSplit, file: FileBytes): Promise<OpenSplit> {
  const { layout } = split;
  if (!layout) return openWhole(scan, file);
  const range = rangeOf(scan, layout, split.start, split.end);
  return { bytes: new ByteStream(file.chunks(range.offset, split.end)), layout, range };
}

function rangeOf(scan: FileScan, { bodyStart, newline }: TextLayout, start: number, end: number): LineRange {
  // The byte before a split says whether a line starts with it.
  const startsMidLine = start > bodyStart;
  const offset = startsMidLine ? start - 1 : bodyStart;
  return { offset, startsMidLine, end, newline, limitBytes: recordLimitBytes(scan.options) };
}
