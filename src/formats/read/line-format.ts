import type { Batches } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import type { FileFormat, ReadContext } from "../file-format.ts";
import { cutAt, type FileBytes, HEAD_BYTES } from "./file-bytes.ts";
import { MalformedRecord, type OnBadRecord, RecordFault, type RejectRecord, rejecter } from "./input-errors.ts";
import { CR, LF } from "./line-blocks.ts";
import { openText } from "./text-content.ts";
import {
  type LayoutRules,
  type OpenSplit,
  openSplit,
  openWhole,
  type TextLayout,
  type TextSplit,
} from "./text-layout.ts";

/** A format whose files are text, and can be cut at the start of a line. */
export interface LineFormat<Layout extends TextLayout> extends LayoutRules<Layout> {
  records(open: OpenSplit<Layout>, scan: FileScan, reject: RejectRecord, split: FileSplit): Batches;
}

/** A trial of skipping reads this many records from the top of a file. */
const TRIAL_RECORDS = 10_000;
/** Further in than this, counting the lines before a fault would delay the failure. */
const COUNTED_BYTES = 64 * MB;

/** The cutting and reading that text, CSV and JSON share. */
export function readByLines<Layout extends TextLayout>(format: LineFormat<Layout>): Pick<FileFormat, "cut" | "read"> {
  async function cut(
    scan: FileScan,
    whole: FileSplit,
    file: FileBytes,
    offsets: readonly number[],
  ): Promise<FileSplit[]> {
    const { bytes, layout } = await openWhole(format, scan, file, HEAD_BYTES).catch(async (error) => {
      throw await located(error, scan, file, format);
    });
    await bytes.close();
    return layout.isSplittable ? cutAt<TextSplit<Layout>>({ ...whole, layout }, offsets) : [whole];
  }

  async function* read(scan: FileScan, split: FileSplit, file: FileBytes, context: ReadContext): Batches {
    try {
      yield* records(scan, split, file, (record) => context.onBadRecord(record));
    } catch (error) {
      if (error instanceof MalformedRecord) error.message += await skipAdvice(scan, split, file);
      throw await located(error, scan, file, format);
    }
  }

  async function* records(
    scan: FileScan,
    split: TextSplit<Layout>,
    file: FileBytes,
    onBadRecord: OnBadRecord,
  ): Batches {
    const open = await openSplit(format, scan, split, file);
    try {
      yield* format.records(open, scan, rejecter(scan.options, file.path, onBadRecord), split);
    } finally {
      await open.bytes.close();
    }
  }

  /** Skipping is advised only after a trial, since it drops every record of a file read with the wrong options. */
  async function skipAdvice(scan: FileScan, split: FileSplit, file: FileBytes): Promise<string> {
    const skipping: FileScan = { ...scan, options: { ...scan.options, onBadRecord: "skip" } };
    const whole = { ...split, start: 0, end: split.fileBytes, layout: undefined };
    let [kept, dropped] = [0, 0];
    try {
      for await (const batch of records(skipping, whole, file, () => dropped++)) {
        kept += batch.length;
        if (kept + dropped >= TRIAL_RECORDS) break;
      }
    } catch {
      return " The file has a fault that cannot be passed over, so correct it or the options.";
    }
    if (kept >= dropped) return ' To drop such records, set onBadRecord: "skip".';
    const count = `${dropped} of the first ${kept + dropped} records are malformed`;
    return kept + dropped === 1 ? "" : ` ${count}, so check the file's format and the options.`;
  }

  return { cut, read };
}

/** Turns a `RecordFault` into an error that names the file and the position. Any other error is left as it is. */
export async function located(
  error: unknown,
  scan: FileScan,
  file: FileBytes,
  { needsUtf8 }: { readonly needsUtf8?: boolean } = {},
): Promise<unknown> {
  if (!(error instanceof RecordFault)) return error;
  const { offset } = error;
  const line = offset <= COUNTED_BYTES ? await lineAt(offset, scan, file, needsUtf8).catch(() => undefined) : undefined;
  const position = line === undefined ? `byte ${offset}` : `line ${line} (byte ${offset})`;
  return new HibanaError(error.code, `Cannot read ${file.path}, ${position}: ${error.message}`);
}

async function lineAt(offset: number, scan: FileScan, file: FileBytes, needsUtf8?: boolean): Promise<number> {
  const { bytes } = await openText(scan, file, offset, needsUtf8);
  let [lineFeeds, carriageReturns, remaining] = [0, 0, offset];
  for await (const chunk of bytes) {
    lineFeeds += count(chunk.subarray(0, remaining), LF);
    carriageReturns += count(chunk.subarray(0, remaining), CR);
    remaining -= chunk.length;
    if (remaining <= 0) break;
  }
  return 1 + Math.max(lineFeeds, carriageReturns);
}

function count(bytes: Buffer, byte: number): number {
  let total = 0;
  for (let index = 0; index < bytes.length; index++) if (bytes[index] === byte) total++;
  return total;
}
