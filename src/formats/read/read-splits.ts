import { setMaxListeners } from "node:events";
import { BATCH_RECORDS, type Batches } from "../../core/batches.ts";
import type { FileScan, FileSplit } from "../../plan/file-scan.ts";
import type { ReadContext } from "../file-format.ts";
import { formatOf } from "../formats.ts";
import { FileBytes } from "./file-bytes.ts";
import { checkFolderValues, folderTestOf } from "./folder-values.ts";

/** A small file costs a round trip and little else, so several are fetched ahead of their turn. */
const SMALL_FILE_BYTES = 512 * 1024;
const FILES_AHEAD = 16;

/** The records of one partition. Leaving the loop early releases every file and request. */
export async function* readSplits(scan: FileScan, planned: readonly FileSplit[], context: ReadContext): Batches {
  const leaving = new AbortController();
  const signal = AbortSignal.any([context.signal, leaving.signal]);
  setMaxListeners(0, signal);
  const format = formatOf(scan);
  const addsPath = scan.options.withPath && !format.givesWholeFiles;
  const isRuledOut = folderTestOf(scan);
  const splits = planned.filter(({ partitionColumns = [], start }) => {
    if (!isRuledOut?.(partitionColumns)) return true;
    if (start === 0) context.count("filesSkipped", 1);
    return false;
  });
  const ahead: FileBytes[] = [];
  try {
    for (const [index, split] of splits.entries()) {
      for (const next of splits.slice(index + ahead.length, index + FILES_AHEAD)) {
        const file = new FileBytes(context.store, next, signal, (bytes) => context.count("bytesRead", bytes));
        if (next.fileBytes <= SMALL_FILE_BYTES && next.end - next.start === next.fileBytes) file.prefetch();
        ahead.push(file);
      }
      const file = ahead.shift() as FileBytes;
      context.onFile(split.path);
      for await (const records of format.read(scan, split, file, context)) {
        checkFolderValues(scan, split, records);
        for (let start = 0; start < records.length; start += BATCH_RECORDS) {
          context.signal.throwIfAborted();
          const batch = records.length <= BATCH_RECORDS ? records : records.slice(start, start + BATCH_RECORDS);
          const isLast = start + BATCH_RECORDS >= records.length;
          yield addsPath ? batch.map((record) => [split.path, record]) : batch;
          // The receiver owns the batch, and may have changed its length.
          if (isLast) break;
        }
      }
    }
  } finally {
    leaving.abort();
  }
}
