import type { Batch, Pair } from "../core/batches.ts";
import { HibanaError } from "../core/errors.ts";
import { isPromiseLike } from "../core/promise-like.ts";
import { estimateBytes } from "../core/size-estimate.ts";
import { ABSENT, KeyTable } from "../kernels/key-table.ts";
import { outputBatches } from "../kernels/output-batches.ts";
import { columnsOf } from "../kernels/pair-check.ts";
import { unpinned } from "../kernels/pinned-strings.ts";
import type { Copy } from "../kernels/record-copy.ts";
import type { TableContents, TableFile } from "../plan/table.ts";

/** What an entry takes besides its key and its value: a slot of the hash table, and one of each array. */
const ENTRY_BYTES = 72;
const NO_FILE = -1;
/** The home of an entry whose file is not among those of the version that is being loaded. */
const ORPHANED = -2;
/** The time of an entry whose key is absent. Every comparison with it is false. */
const NO_TIME = Number.NaN;

/**
 * One partition of a table, in memory. Each key has an entry with a value and a time. An entry outlives the removal of
 * its key, since the next file must say that the key is gone.
 */
export class KeyedTable {
  /** The files that the entries came from, or were written to. */
  files: readonly TableFile[] = [];
  #keys = new KeyTable(0);
  /** The batch whose keys are being looked up. */
  #searched?: { readonly pairs: Batch; readonly keys: readonly unknown[] };
  #values: unknown[] = [];
  #times: number[] = [];
  #sizes: number[] = [];
  /** For each entry, the position of the latest file that holds it. */
  #homes: number[] = [];
  #isChanged: boolean[] = [];
  #changed: number[] = [];
  #count = 0;
  #heapBytes = 0;
  #earliestMs = Number.POSITIVE_INFINITY;
  #expiredUpToMs = Number.NEGATIVE_INFINITY;

  /** The size is that of the last `measureChanges`. */
  get contents(): TableContents {
    return { keys: this.#count, heapBytes: this.#heapBytes, earliestMs: this.#count ? this.#earliestMs : undefined };
  }

  /** With the entries of absent keys. */
  get heldBytes(): number {
    return this.#heapBytes + (this.#times.length - this.#count) * ENTRY_BYTES;
  }

  get expiredUpToMs(): number {
    return this.#expiredUpToMs;
  }

  /** The entries that have been set or removed since the last file was written, in order of first change. */
  get changed(): readonly number[] {
    return this.#changed;
  }

  /** The entry for the key of `pairs[index]`, or `ABSENT`. Go through each batch in order. */
  find(pairs: Batch, index: number): number {
    return this.#keys.entryAt(this.#keysOf(pairs), index, false);
  }

  /** Like `find`, but makes an entry if there is none. Its key is absent until it is set. */
  findOrAdd(pairs: Batch, index: number): number {
    const entry = this.#keys.entryAt(this.#keysOf(pairs), index, true);
    if (entry < this.#times.length) return entry;
    this.#values.push(undefined);
    this.#times.push(NO_TIME);
    this.#sizes.push(0);
    this.#homes.push(NO_FILE);
    this.#isChanged.push(false);
    return entry;
  }

  has(entry: number): boolean {
    return entry !== ABSENT && !Number.isNaN(this.#times[entry]);
  }

  keyAt(entry: number): unknown {
    return this.#keys.keys[entry];
  }

  valueAt(entry: number): unknown {
    return this.#values[entry];
  }

  timeAt(entry: number): number {
    return this.#times[entry];
  }

  set(entry: number, value: unknown, timeMs: number): void {
    this.#put(entry, storable(value), timeMs);
    this.#noteChange(entry);
  }

  remove(entry: number): void {
    this.#clear(entry);
    this.#noteChange(entry);
  }

  /** The entries whose time is at or before this one. The caller must remove each, or give it a later time. */
  dueBy(timeMs: number): number[] {
    if (!(this.#earliestMs <= timeMs)) return [];
    const due: number[] = [];
    const times = this.#times;
    let earliestMs = Number.POSITIVE_INFINITY;
    for (let entry = 0; entry < times.length; entry++) {
      if (times[entry] <= timeMs) due.push(entry);
      else if (times[entry] < earliestMs) earliestMs = times[entry];
    }
    this.#earliestMs = earliestMs;
    return due;
  }

  /** No file needs to say that these keys are gone, since their times do. */
  expireUpTo(timeMs: number): void {
    this.#expiredUpToMs = timeMs;
    for (const entry of this.dueBy(timeMs)) {
      this.#clear(entry);
      this.#homes[entry] = NO_FILE;
    }
  }

  /** Takes an entry from the file at position `home`. With no time, the file says that the key is gone. */
  restore(pairs: Batch<Pair>, index: number, timeMs: number | undefined, home: number): void {
    if (timeMs !== undefined && timeMs <= this.#expiredUpToMs) return;
    const entry = timeMs === undefined ? this.find(pairs, index) : this.findOrAdd(pairs, index);
    if (entry === ABSENT) return;
    this.#homes[entry] = home;
    if (timeMs === undefined) this.#clear(entry);
    else this.#put(entry, unpinned(pairs[index][1]), timeMs);
    this.#measure(entry);
  }

  /**
   * Measures the changed entries, and gives their size. Each is copied first: a function may have put one object under
   * two keys, or may still hold it, and a table that is kept must be just what its files would give.
   */
  measureChanges(copy: Copy): number {
    let bytes = 0;
    for (const entry of this.#changed) {
      this.#values[entry] = unpinned(copy(this.#values[entry]));
      bytes += this.#measure(entry);
    }
    return bytes;
  }

  /** The entries that a new file must hold, if it is to replace the files from position `first` on. */
  entriesToWrite(first: number): readonly number[] {
    const homes = this.#homes;
    // A removal is worth writing only if an older file may hold the key.
    const isWorthWriting = (entry: number): boolean => this.has(entry) || (first > 0 && homes[entry] !== NO_FILE);
    if (first === this.files.length) return this.#changed.filter(isWorthWriting);
    return this.#entriesWhere((entry) => (homes[entry] >= first || this.#isChanged[entry]) && isWorthWriting(entry));
  }

  /** Notes that `file`, with these entries, has replaced the files from position `first` on. */
  noteWritten(first: number, entries: readonly number[], file: TableFile | undefined): void {
    if (first === 0) this.#homes.fill(NO_FILE);
    for (const entry of entries) this.#homes[entry] = first;
    for (const entry of this.#changed) this.#isChanged[entry] = false;
    this.#changed = [];
    this.files = [...this.files.slice(0, first), ...(file ? [file] : [])];
    if (first === 0 && this.#times.length > 2 * this.#count) this.#dropAbsentKeys();
  }

  /** Marks the entries of the files from position `first` on, so that `hasOrphans` can tell if each was replaced. */
  orphanFrom(first: number): void {
    if (first < this.files.length) this.#homes = this.#homes.map((home) => (home >= first ? ORPHANED : home));
    this.files = this.files.slice(0, first);
  }

  hasOrphans(): boolean {
    return this.#homes.includes(ORPHANED);
  }

  presentEntries(): number[] {
    return this.#entriesWhere((entry) => this.has(entry));
  }

  /** A record for each of the entries, in batches of bounded size. */
  batchesOf<T>(entries: readonly number[], recordOf: (entry: number) => T): Iterable<Batch<T>> {
    return outputBatches(
      entries.length,
      (index) => recordOf(entries[index]),
      (_, index) => this.#sizes[entries[index]],
    );
  }

  sizeOf(entries: readonly number[]): number {
    return entries.reduce((sum, entry) => sum + this.#sizes[entry], 0);
  }

  #put(entry: number, value: unknown, timeMs: number): void {
    if (!this.has(entry)) {
      this.#count++;
      this.#heapBytes += this.#sizes[entry];
    }
    this.#values[entry] = value;
    this.#times[entry] = timeMs;
    if (timeMs < this.#earliestMs) this.#earliestMs = timeMs;
  }

  #clear(entry: number): void {
    if (!this.has(entry)) return;
    this.#count--;
    this.#heapBytes -= this.#sizes[entry];
    this.#values[entry] = undefined;
    this.#times[entry] = NO_TIME;
  }

  #measure(entry: number): number {
    const bytes = ENTRY_BYTES + estimateBytes(this.keyAt(entry)) + estimateBytes(this.#values[entry]);
    if (this.has(entry)) this.#heapBytes += bytes - this.#sizes[entry];
    this.#sizes[entry] = bytes;
    return bytes;
  }

  #noteChange(entry: number): void {
    if (this.#isChanged[entry]) return;
    this.#isChanged[entry] = true;
    this.#changed.push(entry);
  }

  #entriesWhere(isWanted: (entry: number) => boolean): number[] {
    const entries: number[] = [];
    for (let entry = 0; entry < this.#times.length; entry++) if (isWanted(entry)) entries.push(entry);
    return entries;
  }

  #keysOf(pairs: Batch): readonly unknown[] {
    if (this.#searched?.pairs !== pairs) this.#searched = { pairs, keys: columnsOf(pairs).keys };
    return this.#searched.keys;
  }

  /** A `KeyTable` cannot forget a key, so a new one takes its place. */
  #dropAbsentKeys(): void {
    const kept = this.presentEntries();
    const keys = new KeyTable(0);
    const keptKeys = kept.map((entry) => this.keyAt(entry));
    for (let index = 0; index < keptKeys.length; index++) keys.entryAt(keptKeys, index, true);
    const keptOf = <T>(column: readonly T[]): T[] => kept.map((entry) => column[entry]);
    this.#keys = keys;
    this.#values = keptOf(this.#values);
    this.#times = keptOf(this.#times);
    this.#sizes = keptOf(this.#sizes);
    this.#homes = keptOf(this.#homes);
    this.#isChanged = keptOf(this.#isChanged);
  }
}

/** Refuses what an async function returned. */
export function storable(value: unknown): unknown {
  if (typeof value !== "object" || !isPromiseLike(value)) return value;
  // Nobody will await it, and an unhandled rejection would hide this error.
  Promise.resolve(value).catch(() => {});
  throw new HibanaError(
    "BAD_VALUE",
    "A function that updates a key's value returned a promise. Do the async work in a map before it.",
  );
}
