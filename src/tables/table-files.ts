import { isDeepStrictEqual } from "node:util";
import { encodeBlock } from "../codec/block.ts";
import type { Batch, Pair } from "../core/batches.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { HibanaError, hasCode } from "../core/errors.ts";
import { bucketOfHash, hashKey } from "../core/key-hash.ts";
import { CopyWriter, readCopy } from "../formats/stored-copy.ts";
import { keyOfPair } from "../kernels/pair-check.ts";
import type { HashRange, TableFile, TableVersion } from "../plan/table.ts";
import type { ObjectStore } from "../storage/object-store.ts";
import { joinUrl } from "../storage/urls.ts";
import { KeyedTable } from "./keyed-table.ts";

// A file is blocks laid end to end. Each block of `[key, value]` pairs is followed by a block of their times, in which
// null says that the key is gone. docs/stored-formats.md has the format.

export interface FileContext {
  readonly store: ObjectStore;
  readonly classes: ClassRegistry;
  readonly signal: AbortSignal;
  checkCancelled(): Promise<void>;
}

export interface NewFile {
  readonly folder: string;
  readonly name: string;
  readonly range: HashRange;
  readonly baseTimeMs: number;
}

/** Once the files after one outweigh it this many times, they are all merged. Each entry is so rewritten log₃ n times. */
const MERGE_RATIO = 2;
/** Under this size, a file costs more to request than to write again. */
const LEAST_FILE_BYTES = 64 * 1024;
/** Once the files hold this many times what is in the table, a snapshot replaces them. */
const SNAPSHOT_RATIO = 3;

/**
 * The table that the files hold. `held` is a version that the worker has in memory, which spares it the files that the
 * two begin with. That may be a failed attempt's, so it is used only if the other files replace all else that it has.
 */
export async function loadTable(
  files: readonly TableFile[],
  version: TableVersion,
  context: FileContext,
  held?: KeyedTable,
): Promise<KeyedTable> {
  const shared = held && held.expiredUpToMs <= version.expiredUpToMs ? sharedFiles(held.files, files) : 0;
  const table = held && shared > 0 ? held : new KeyedTable();
  const mayHaveOrphans = shared < table.files.length;
  table.expireUpTo(version.expiredUpToMs);
  table.orphanFrom(shared);
  for (let home = shared; home < files.length; home++) await readFile(table, files[home], home, version, context);
  table.files = files;
  return mayHaveOrphans && table.hasOrphans() ? loadTable(files, version, context) : table;
}

/** Writes one file, if any is needed: the changes alone, or merged with the latest files, or a snapshot. */
export async function writeChanges(
  table: KeyedTable,
  changedBytes: number,
  { folder, name, range, baseTimeMs }: NewFile,
  context: FileContext,
): Promise<void> {
  const first = firstFileToReplace(table.files, changedBytes, table.contents.heapBytes);
  const entries = table.entriesToWrite(first);
  if (entries.length === 0) return table.noteWritten(first, entries, undefined);
  const writer = new CopyWriter(context.store, joinUrl(folder, name));
  try {
    for (const batch of table.batchesOf(entries, (entry) => entry)) {
      await context.checkCancelled();
      const pairs = batch.map((entry) => [table.keyAt(entry), table.valueAt(entry)]);
      const times = batch.map((entry) => (table.has(entry) ? table.timeAt(entry) - baseTimeMs : null));
      await writer.add(encodeBlock(pairs, context.classes, { barePairs: true }));
      await writer.add(encodeBlock(times, context.classes));
    }
    const { bytes, checksum } = await writer.finish();
    const heapBytes = table.sizeOf(entries);
    table.noteWritten(first, entries, { name, bytes, checksum, heapBytes, baseTimeMs, range, needsFilter: false });
  } finally {
    await writer.abandon();
  }
}

/** Keeps a partition to a few files, which hold at most a few times its entries, at a low cost for each change. */
export function firstFileToReplace(
  files: readonly Pick<TableFile, "heapBytes">[],
  changedBytes: number,
  tableBytes: number,
): number {
  const storedBytes = files.reduce((sum, { heapBytes }) => sum + heapBytes, changedBytes);
  if (storedBytes > SNAPSHOT_RATIO * tableBytes) return 0;
  let first = files.length;
  let laterBytes = changedBytes && Math.max(changedBytes, LEAST_FILE_BYTES);
  for (let position = files.length - 1; position >= 0 && changedBytes > 0; position--) {
    const bytes = Math.max(files[position].heapBytes, LEAST_FILE_BYTES);
    if (bytes * MERGE_RATIO <= laterBytes) first = position;
    laterBytes += bytes;
  }
  return first;
}

function sharedFiles(held: readonly TableFile[], wanted: readonly TableFile[]): number {
  const differs = held.findIndex((file, position) => !isDeepStrictEqual(file, wanted[position]));
  return differs === -1 ? held.length : differs;
}

async function readFile(
  table: KeyedTable,
  file: TableFile,
  home: number,
  { folder, remedy }: TableVersion,
  context: FileContext,
): Promise<void> {
  const url = joinUrl(folder, file.name);
  let pairs: Batch<Pair> | undefined;
  try {
    for await (const batch of readCopy({ ...file, url }, context)) {
      if (pairs) restoreAll(table, file, home, pairs, batch as Batch<number | null>);
      pairs = pairs ? undefined : (batch as Batch<Pair>);
      await context.checkCancelled();
    }
  } catch (error) {
    if (!hasCode(error, "NOT_FOUND", "CORRUPT")) throw error;
    throw new HibanaError("CORRUPT", `The file ${url} is missing or damaged. ${error.message} ${remedy}`);
  }
}

function restoreAll(
  table: KeyedTable,
  { range, needsFilter, baseTimeMs }: TableFile,
  home: number,
  pairs: Batch<Pair>,
  times: Batch<number | null>,
): void {
  for (let index = 0; index < pairs.length; index++) {
    if (needsFilter && bucketOfHash(hashKey(keyOfPair(pairs[index])), range.buckets) !== range.bucket) continue;
    const time = times[index];
    table.restore(pairs, index, time === null ? undefined : baseTimeMs + time, home);
  }
}
