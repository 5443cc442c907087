import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import { type CsvDialect, detectCsvLayout } from "../csv/dialect.ts";
import type { LineState } from "../csv/parser.ts";
import { detectJsonLayout, type JsonLayout } from "../json/layout.ts";
import { ByteStream } from "./byte-stream.ts";
import { type FileBytes, HEAD_BYTES } from "./file-bytes.ts";
import { recordLimitBytes } from "./input-errors.ts";
import { CR, LF, type LineRange } from "./line-blocks.ts";
import { openText, type TextContent } from "./text-content.ts";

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

/** A file's lines end with CR only if its top holds no LF. The top grows until it holds a line end. */
async function newlineOf({ format, options }: FileScan, { bytes }: TextContent, file: FileBytes): Promise<number> {
  if (options.lineEnd !== undefined) return options.lineEnd.charCodeAt(0);
  if (file.isSavedPart) return LF;
  // Only JSON that is read by lines needs the answer, and other JSON may be one line of any length.
  const mostBytes = format === "json" && options.layout !== "lines" ? 0 : recordLimitBytes(options);
  for (let size = HEAD_BYTES; ; size *= 2) {
    const head = await bytes.peek(size);
    if (head.includes(LF)) return LF;
    if (head.subarray(0, size - 1).includes(CR)) return CR;
    if (head.length < size || size > mostBytes) return LF;
  }
}

async function detectLayout(scan: FileScan, content: TextContent, file: FileBytes): Promise<TextLayout> {
  const newline = await newlineOf(scan, content, file);
  const layout = { encoding: content.encoding, newline, bodyStart: content.bomBytes, isSplittable: content.isStored };
  if (scan.format === "csv") return { ...layout, ...(await detectCsvLayout(content, scan.options, file)) };
  if (scan.format !== "json") return layout;
  const json = scan.options.layout ?? (await detectJsonLayout(content, file, recordLimitBytes(scan.options)));
  return { ...layout, json, isSplittable: layout.isSplittable && json !== "array" };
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
