import { inspect } from "node:util";
import { packedArray } from "../codec/packed-array.ts";
import { type Batch, type LazyBatch, type Pair, recordsOf } from "../core/batches.ts";
import { HibanaError } from "../core/errors.ts";
import { PairColumns } from "../core/pair-columns.ts";
import { isSelfContained, markSelfContained } from "./pinned-strings.ts";

const PREVIEW_CHARS = 120;

export function asPair(record: unknown): Pair {
  if (Array.isArray(record) && record.length === 2) return record as Pair;
  throw notAPair(record);
}

/** Refuses a record that is not a pair. */
export function columnsOf(batch: Batch | LazyBatch): PairColumns {
  if (batch instanceof PairColumns) return batch;
  const records = recordsOf(batch);
  const [keys, values] = [packedArray(records.length), packedArray(records.length)];
  for (let index = 0; index < records.length; index++) {
    const pair = asPair(records[index]);
    keys[index] = keyOfPair(pair);
    values[index] = valueOfPair(pair);
  }
  const columns = new PairColumns(keys, values);
  return isSelfContained(batch) ? markSelfContained(columns) : columns;
}

/**
 * Faster than `pair[0]`. Once optimised code has indexed arrays with several kinds of elements, V8 converts every
 * array of numbers that it indexes to the most general kind, which takes some 200 ns. `at` leaves them as they are.
 */
export function keyOfPair(pair: Pair): unknown {
  return pair.at(0);
}

export function valueOfPair(pair: Pair): unknown {
  return pair.at(1);
}

/** Shows a value on one short line, for a message. */
export function preview(value: unknown): string {
  const text = inspect(value, {
    depth: 2,
    maxArrayLength: 6,
    maxStringLength: 80,
    breakLength: Infinity,
    compact: true,
  });
  return text.length > PREVIEW_CHARS ? `${text.slice(0, PREVIEW_CHARS)}...` : text;
}

function notAPair(record: unknown): HibanaError {
  const kind = Array.isArray(record) ? `an array of ${record.length}: ` : "";
  return new HibanaError(
    "BAD_VALUE",
    `This operation needs [key, value] pairs, but a record is ${kind}${preview(record)}. ` +
      "Make pairs first, with map or keyBy.",
  );
}
