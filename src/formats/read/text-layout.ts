import type { FileScan, FileSplit, ScanOptions } from "../../plan/file-scan.ts";
import { ByteStream } from "./byte-stream.ts";
import { type FileBytes, HEAD_BYTES } from "./file-bytes.ts";
import { recordLimitBytes } from "./input-errors.ts";
import { CR, LF, type LineRange } from "./line-blocks.ts";
import { refuseManifest } from "./manifests.ts";
import { openText, type TextContent } from "./text-content.ts";

/** What the top of a file says about the rest. Plain data. */
export interface TextLayout {
  readonly encoding: string;
  readonly newline: number;
  /** Where the first record may start: after a byte order mark, a title and a header. */
  readonly bodyStart: number;
  readonly isSplittable: boolean;
}

/** How one format works out a file's layout. */
export interface LayoutRules<Layout extends TextLayout> {
  /** Text in any other encoding is converted to UTF-8 before it is parsed. */
  readonly needsUtf8?: boolean;
  /** Whether a file may be a single line of any length, so that the search for a line end must stop early. */
  mayBeOneLine?(options: ScanOptions): boolean;
  /** Adds what the format needs to the layout that any text has. */
  layoutOf(layout: TextLayout, content: TextContent, scan: FileScan, file: FileBytes): Promise<Layout>;
}

/** The driver gives a layout to the splits of a file that it cuts. A whole file's reader finds its own. */
export interface TextSplit<Layout extends TextLayout> extends FileSplit {
  readonly layout?: Layout;
}

/** One split, ready to be cut into lines. Close `bytes` when done. */
export interface OpenSplit<Layout extends TextLayout = TextLayout> {
  readonly bytes: ByteStream;
  readonly layout: Layout;
  readonly range: LineRange;
}

/** A file's lines end with CR only if its top holds no LF. The top grows until it holds a line end. */
async function newlineOf(
  options: ScanOptions,
  { bytes }: TextContent,
  file: FileBytes,
  mayBeOneLine: boolean,
): Promise<number> {
  if (options.lineEnd !== undefined) return options.lineEnd.charCodeAt(0);
  if (file.isSavedPart) return LF;
  const mostBytes = mayBeOneLine ? 0 : recordLimitBytes(options);
  for (let size = HEAD_BYTES; ; size *= 2) {
    const head = await bytes.peek(size);
    if (head.includes(LF)) return LF;
    if (head.subarray(0, size - 1).includes(CR)) return CR;
    if (head.length < size || size > mostBytes) return LF;
  }
}

/** Reads from the top of the file, expecting to need no more than `likelyEnd` stored bytes. */
export async function openWhole<Layout extends TextLayout>(
  rules: LayoutRules<Layout>,
  scan: FileScan,
  file: FileBytes,
  likelyEnd?: number,
): Promise<OpenSplit<Layout>> {
  const content = await openText(scan, file, likelyEnd, rules.needsUtf8);
  try {
    const { encoding, bomBytes, isStored } = content;
    if (file.isFound && !scan.options.rawFiles) refuseManifest(await content.bytes.peek(HEAD_BYTES), file.path);
    const newline = await newlineOf(scan.options, content, file, rules.mayBeOneLine?.(scan.options) ?? false);
    const plain = { encoding, newline, bodyStart: bomBytes, isSplittable: isStored };
    const layout = await rules.layoutOf(plain, content, scan, file);
    content.bytes.skip(layout.bodyStart);
    return { bytes: content.bytes, layout, range: rangeOf(scan, layout, 0, Number.POSITIVE_INFINITY) };
  } catch (error) {
    await content.bytes.close();
    throw error;
  }
}

export async function openSplit<Layout extends TextLayout>(
  rules: LayoutRules<Layout>,
  scan: FileScan,
  split: TextSplit<Layout>,
  file: FileBytes,
): Promise<OpenSplit<Layout>> {
  const { layout } = split;
  if (!layout) return openWhole(rules, scan, file);
  const range = rangeOf(scan, layout, split.start, split.end);
  return { bytes: new ByteStream(file.chunks(range.offset, split.end)), layout, range };
}

function rangeOf(scan: FileScan, { bodyStart, newline }: TextLayout, start: number, end: number): LineRange {
  // The byte before a split says whether a line starts with it.
  const startsMidLine = start > bodyStart;
  const offset = startsMidLine ? start - 1 : bodyStart;
  return { offset, startsMidLine, end, newline, limitBytes: recordLimitBytes(scan.options) };
}
