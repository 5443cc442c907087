import { setMaxListeners } from "node:events";
import { BATCH_RECORDS, type Batches } from "../../core/batches.ts";
import type { ClassRegistry } from "../../core/class-registry.ts";
import { HibanaError } from "../../core/errors.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import { csvRecords } from "../csv/records.ts";
import { jsonRecords } from "../json/records.ts";
import { readObjectFile } from "../object/object-file.ts";
import { textRecords } from "../text/records.ts";
import { wholeBinary, wholeText } from "../text/whole-files.ts";
import { located } from "./fault-position.ts";
import { FileBytes } from "./file-bytes.ts";
import { MalformedRecord, rejecter } from "./input-errors.ts";
import { openExpanded } from "./text-content.ts";
import { openSplit, type TextSplit } from "./text-layout.ts";

export interface ReadContext {
  readonly store: ObjectStore;
  readonly classes: ClassRegistry;
  readonly signal: AbortSignal;
  /** Called before the first record of each split. */
  onFile(path: string): void;
  /** Called once for each record that `onBadRecord: "skip"` drops. */
  onBadRecord(): void;
}

/** A small file costs a round trip and little else, so several are fetched ahead of their turn. */
const SMALL_FILE_BYTES = 512 * 1024;
const FILES_AHEAD = 16;
/** A trial of skipping reads this many records from the top of a file. */
const TRIAL_RECORDS = 10_000;

/** The records of one partition. Leaving the loop early releases every file and request. */
export async function* readSplits(scan: FileScan, splits: readonly FileSplit[], context: ReadContext): Batches {
  const leaving = new AbortController();
  const signal = AbortSignal.any([context.signal, leaving.signal]);
  setMaxListeners(0, signal);
  const addsPath = scan.options.withPath && scan.format !== "wholeText" && scan.format !== "binary";
  const ahead: FileBytes[] = [];
  try {
    for (const [index, split] of splits.entries()) {
      for (const next of splits.slice(index + ahead.length, index + FILES_AHEAD)) {
        const file = new FileBytes(context.store, next, signal);
        if (next.fileBytes <= SMALL_FILE_BYTES && next.end - next.start === next.fileBytes) file.prefetch();
        ahead.push(file);
      }
      const file = ahead.shift() as FileBytes;
      context.onFile(split.path);
      try {
        for await (const records of readSplit(scan, split, file, context)) {
          for (let start = 0; start < records.length; start += BATCH_RECORDS) {
            context.signal.throwIfAborted();
            const batch = records.length <= BATCH_RECORDS ? records : records.slice(start, start + BATCH_RECORDS);
            const isLast = start + BATCH_RECORDS >= records.length;
            yield addsPath ? batch.map((record) => [split.path, record]) : batch;
            // The receiver owns the batch, and may have changed its length.
            if (isLast) break;
          }
        }
      } catch (error) {
        if (error instanceof MalformedRecord) error.message += await skipAdvice(scan, split, file, context);
        throw await located(error, scan, file);
      }
    }
  } finally {
    leaving.abort();
  }
}

/** Skipping is advised only after a trial, since it drops every record of a file that is read with the wrong options. */
async function skipAdvice(scan: FileScan, split: FileSplit, file: FileBytes, context: ReadContext): Promise<string> {
  const advice = ' To drop such records, set onBadRecord: "skip".';
  if (scan.format === "wholeText") return ' To drop such files, set onBadRecord: "skip".';
  const skipping: FileScan = { ...scan, options: { ...scan.options, onBadRecord: "skip" } };
  const whole: TextSplit = { ...split, start: 0, end: split.fileBytes, layout: undefined };
  let [kept, dropped] = [0, 0];
  try {
    for await (const records of readSplit(skipping, whole, file, { ...context, onBadRecord: () => dropped++ })) {
      kept += records.length;
      if (kept + dropped >= TRIAL_RECORDS) break;
    }
  } catch {
    return " The file has a fault that cannot be passed over, so correct it or the options.";
  }
  if (kept >= dropped) return advice;
  const count = `${dropped} of the first ${kept + dropped} records are malformed`;
  return kept + dropped === 1 ? "" : ` ${count}, so check the file's format and the options.`;
}

async function* readSplit(scan: FileScan, split: TextSplit, file: FileBytes, context: ReadContext): Batches {
  const { format, options } = scan;
  const { partitionColumns } = file;
  const reject = rejecter(options, () => context.onBadRecord());
  if (format === "binary") return yield* wholeBinary(file);
  if (format === "wholeText") return yield* wholeText(scan, file, reject);
  if (format === "object") return yield* objectRecords(file, context.classes);
  if (format === "parquet") {
    const { parquetRecords } = await import("../parquet/records.ts");
    return yield* parquetRecords(file, split, options);
  }
  const open = await openSplit(scan, split, file);
  try {
    const dialect = open.layout.csv;
    if (dialect) {
      const lineState = split.start > 0 ? split.lineState : "between";
      if (lineState === undefined) throw new HibanaError("BAD_ARGUMENT", `A split of ${file.path} was not probed.`);
      yield* csvRecords({ ...open, dialect, lineState, partitionColumns }, options, reject);
    } else {
      yield* format === "json"
        ? jsonRecords(open, options, partitionColumns, reject)
        : textRecords(open, options, reject);
    }
  } finally {
    await open.bytes.close();
  }
}

async function* objectRecords(file: FileBytes, classes: ClassRegistry): Batches {
  if (file.size === 0) return;
  const { bytes } = await openExpanded(file);
  try {
    yield* readObjectFile(bytes, file.path, classes);
  } finally {
    await bytes.close();
  }
}
