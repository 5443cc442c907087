import { types } from "node:util";
import { encodeBlocks } from "../../codec/block-stream.ts";
import type { Batch } from "../../core/batches.ts";
import { NO_CLASSES } from "../../core/class-registry.ts";
import { dateAt, extraNanosecondsOf } from "../../core/precise-date.ts";
import { isRow } from "./field-errors.ts";

/** Gives blocks of records that a CSV or Parquet encoder writes as it would the originals. They need no classes. */
export function plainBlocks(records: Batch): Uint8Array {
  try {
    return encodeBlocks(records, NO_CLASSES);
  } catch {
    // Copying is slow, and few records need it.
    return encodeBlocks(records.map(plainCopy), NO_CLASSES);
  }
}

/** Keeps of an instance only what a save writes. The value has been checked for cycles. */
function plainCopy(value: unknown): unknown {
  if (Array.isArray(value)) return Array.from(value, plainCopy);
  if (isRow(value)) return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, plainCopy(field)]));
  if (types.isMap(value)) return new Map(Array.from(value, ([key, entry]) => [plainCopy(key), plainCopy(entry)]));
  if (types.isDate(value)) return dateAt(value.getTime(), extraNanosecondsOf(value));
  return types.isUint8Array(value) ? Buffer.from(value) : value;
}
