import { types } from "node:util";
import { BATCH_RECORDS, type Batch, type Batches, type Pair } from "../core/batches.ts";
import { HibanaError } from "../core/errors.ts";
import type { Merge } from "../kernels/merge-loop.ts";
import { preview } from "../kernels/pair-check.ts";
import {
  type FixedWindows,
  lastWindowEnd,
  lastWindowStart,
  type WindowAssignment,
  type Windowing,
} from "../plan/table.ts";
import { type KeyedTable, storable } from "./keyed-table.ts";

// A table of fixed windows has an entry for each `[key, start]`, and a table of sessions has one for each key. An
// entry's time is the end of its first window.

type Time = Date | number;
type Triple = [key: unknown, time: Time, value: unknown];
type Span = [startMs: number, endMs: number, value: unknown];

/** A key's open sessions in order of time, and where the first one started before the triples of `round` came. */
type Sessions = [spans: Span[], round: number, earlierStartMs: number];

const LATEST_DATE_MS = 8.64e15;

/**
 * Makes pairs of triples. For sessions they are `[key, [time, value]]`. For fixed windows they are
 * `[[key, start], value]`, which can be combined before they are shuffled. Each late triple, and the latest time, then
 * travel beside them under a string that no other pair has as its key.
 */
export async function* assignWindows(
  triples: Batches,
  { windowing, closedUpToMs, horizonMs }: WindowAssignment,
  partition: number,
): AsyncGenerator<Batch<Pair>> {
  let latestMs = Number.NEGATIVE_INFINITY;
  let lateTriples = 0;
  for await (const batch of triples) {
    let pairs: Batch<Pair> = [];
    for (const record of batch) {
      const timeMs = checkedTime(record, windowing);
      const [key, time, value] = record as Triple;
      if ("gapMs" in windowing) {
        pairs.push([key, [time, value]]);
        continue;
      }
      if (timeMs > latestMs && timeMs <= horizonMs) latestMs = timeMs;
      const { sizeMs, slideMs } = windowing;
      const earliestEndMs = Math.max(timeMs, closedUpToMs);
      let startMs = lastWindowStart(timeMs, windowing);
      if (startMs + sizeMs <= closedUpToMs) pairs.push([`late ${partition} ${lateTriples++}`, record]);
      for (; startMs + sizeMs > earliestEndMs; startMs -= slideMs) {
        if (pairs.push([[key, startMs], value]) < BATCH_RECORDS) continue;
        yield pairs;
        pairs = [];
      }
    }
    yield pairs;
  }
  if (latestMs > Number.NEGATIVE_INFINITY) yield [[`latest ${partition}`, latestMs]];
}

/** Adds to a table what `assignWindows` gave. */
export class WindowFiller {
  latestMs: number = Number.NEGATIVE_INFINITY;
  readonly #table: KeyedTable;
  readonly #merge: Merge;
  readonly #assignment: WindowAssignment & { readonly round: number };

  constructor(table: KeyedTable, merge: Merge, assignment: WindowAssignment & { readonly round: number }) {
    this.#table = table;
    this.#merge = merge;
    this.#assignment = assignment;
  }

  /** Gives the late triples. */
  add(pairs: Batch<Pair>): Batch {
    const { windowing } = this.#assignment;
    return "gapMs" in windowing ? this.#addToSessions(pairs, windowing.gapMs) : this.#addToFixed(pairs, windowing);
  }

  #addToFixed(pairs: Batch<Pair>, { sizeMs }: FixedWindows): Batch {
    const [table, merge] = [this.#table, this.#merge];
    const late: Batch = [];
    for (let index = 0; index < pairs.length; index++) {
      const [window, value] = pairs[index];
      if (Array.isArray(window)) {
        const entry = table.findOrAdd(pairs, index);
        table.set(entry, table.has(entry) ? merge(table.valueAt(entry), value) : value, window[1] + sizeMs);
      } else if (typeof value === "number") {
        this.latestMs = Math.max(this.latestMs, value);
      } else {
        late.push(value);
      }
    }
    return late;
  }

  /** A triple whose own window has closed is still in time if it overlaps a session that an earlier round left open. */
  #addToSessions(pairs: Batch<Pair>, gapMs: number): Batch {
    const table = this.#table;
    const { closedUpToMs, horizonMs, round } = this.#assignment;
    const late: Batch = [];
    for (let index = 0; index < pairs.length; index++) {
      const [key, [time, value]] = pairs[index] as [unknown, [Time, unknown]];
      const timeMs = millisecondsOf(time);
      if (timeMs > this.latestMs && timeMs <= horizonMs) this.latestMs = timeMs;
      const found = table.find(pairs, index);
      const sessions = table.has(found) ? (table.valueAt(found) as Sessions) : undefined;
      const earlierStartMs = startBefore(round, sessions);
      if (timeMs + gapMs <= Math.min(closedUpToMs, earlierStartMs)) {
        late.push([key, time, value]);
        continue;
      }
      const spans = sessions?.[0] ?? [];
      addSpan(spans, [timeMs, timeMs + gapMs, value], this.#merge);
      table.set(sessions ? found : table.findOrAdd(pairs, index), [spans, round, earlierStartMs], spans[0][1]);
    }
    return late;
  }
}

/** Removes the windows that end at or before the time, and gives `{ key, start, end, value }` for each. */
export function closeWindows(table: KeyedTable, windowing: Windowing, upToMs: number): Iterable<Batch> {
  const due = table.dueBy(upToMs).sort((a, b) => table.timeAt(a) - table.timeAt(b));
  return windowBatches(table, due, (entry) => {
    const [key, spans] = windowsAt(table, entry, windowing);
    const open = spans.filter(([, endMs]) => endMs > upToMs);
    if (open.length === 0) table.remove(entry);
    else table.set(entry, (table.valueAt(entry) as Sessions).with(0, open), open[0][1]);
    return spans.slice(0, spans.length - open.length).map((span) => ({ key, ...windowOf(span) }));
  });
}

/** Gives `[key, { start, end, value }]` for each window. */
export function openWindows(table: KeyedTable, windowing: Windowing): Iterable<Batch> {
  return windowBatches(table, table.presentEntries(), (entry) => {
    const [key, spans] = windowsAt(table, entry, windowing);
    return spans.map((span) => [key, windowOf(span)]);
  });
}

function* windowBatches(table: KeyedTable, entries: number[], recordsOf: (entry: number) => Batch): Generator<Batch> {
  for (const lists of table.batchesOf(entries, recordsOf)) {
    const records = lists.flat();
    for (let start = 0; start < records.length; start += BATCH_RECORDS) {
      yield records.slice(start, start + BATCH_RECORDS);
    }
  }
}

function windowsAt(table: KeyedTable, entry: number, windowing: Windowing): [key: unknown, spans: Span[]] {
  if ("gapMs" in windowing) return [table.keyAt(entry), (table.valueAt(entry) as Sessions)[0]];
  const [key, startMs] = table.keyAt(entry) as [unknown, number];
  return [key, [[startMs, startMs + windowing.sizeMs, table.valueAt(entry)]]];
}

function windowOf([startMs, endMs, value]: Span): object {
  return { start: new Date(startMs), end: new Date(endMs), value };
}

function startBefore(round: number, sessions: Sessions | undefined): number {
  if (!sessions) return Number.POSITIVE_INFINITY;
  const [spans, lastRound, earlierStartMs] = sessions;
  return lastRound === round ? earlierStartMs : spans[0][0];
}

/** No session is shorter than the new span, so that overlaps two at most. */
function addSpan(spans: Span[], added: Span, merge: Merge): void {
  const [startMs, endMs] = added;
  const first = firstEndingAfter(spans, startMs);
  let end = first;
  while (end < spans.length && spans[end][0] < endMs) end++;
  if (end === first) {
    spans.splice(first, 0, added);
    return;
  }
  const span = spans[first];
  const join = ([laterStartMs, laterEndMs, value]: Span): void => {
    span[2] = storable(laterStartMs < span[0] ? merge(value, span[2]) : merge(span[2], value));
    span[0] = Math.min(span[0], laterStartMs);
    span[1] = Math.max(span[1], laterEndMs);
  };
  join(added);
  if (end > first + 1) join(spans.splice(first + 1, 1)[0]);
}

function firstEndingAfter(spans: readonly Span[], timeMs: number): number {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (spans[middle][1] > timeMs) high = middle;
    else low = middle + 1;
  }
  return low;
}

function millisecondsOf(time: unknown): number {
  if (typeof time === "number") return Math.floor(time);
  return types.isDate(time) ? time.getTime() : Number.NaN;
}

function checkedTime(record: unknown, windowing: Windowing): number {
  if (!Array.isArray(record) || record.length !== 3) {
    throw new HibanaError(
      "BAD_VALUE",
      `Windows need [key, time, value] triples, but a record is ${preview(record)}. Make triples first, with map.`,
    );
  }
  const timeMs = millisecondsOf(record[1]);
  if (lastWindowEnd(Math.abs(timeMs), windowing) <= LATEST_DATE_MS) return timeMs;
  throw new HibanaError(
    "BAD_VALUE",
    `The time in the triple ${preview(record)} must be a valid Date, or milliseconds since 1970. ` +
      "Convert it in a map, as with new Date(text), and filter out the records that have none.",
  );
}
