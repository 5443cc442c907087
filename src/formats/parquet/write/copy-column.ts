// Adds the chosen rows of a stored column to a chunk of the same type, without making values of them.
import { isAscii, isUtf8 } from "node:buffer";
import { BATCH_RECORDS } from "../../../core/batches.ts";
import type { StoredValues } from "../encodings.ts";
import type { StoredColumn } from "../stored-batch.ts";
import type { ValueRun } from "../value-runs.ts";
import type { LeafValues } from "../values.ts";
import type { ColumnWriter } from "./column-writer.ts";
import { TextValues } from "./text-values.ts";

/** For the chosen rows that have a value: which of the batch's values that is. */
const ordinals = new Int32Array(BATCH_RECORDS);
const pickRoom = new Int32Array(BATCH_RECORDS);

/** `rows` are in order. */
export function copyColumn(column: StoredColumn, rows: Int32Array, writer: ColumnWriter): void {
  const chosen = column.hasNulls ? withoutNulls(column.definitions, rows, writer) : rows;
  let next = 0;
  let runStart = 0;
  for (const run of column.runs) {
    const picks = picksFrom(run, runStart, chosen.subarray(next));
    if (writer.values instanceof TextValues) copyTexts(run, picks, column.leaf.values, writer.values);
    else writer.values.addPicked(run.stored, picks);
    next += picks.length;
    runStart += run.count;
  }
}

/** Gives the ordinals of the rows that have a value, and adds the others to the writer as nulls. */
function withoutNulls(definitions: Int32Array, rows: Int32Array, writer: ColumnWriter): Int32Array {
  let count = 0;
  let valuesBefore = 0;
  for (let index = 0, row = 0; index < rows.length; index++) {
    for (; row < rows[index]; row++) valuesBefore += definitions[row];
    if (definitions[row] === 0) writer.addNull(0, count);
    else ordinals[count++] = valuesBefore;
  }
  return ordinals.subarray(0, count);
}

/** For the chosen values that are in the run, gives where in its stored values each lies. */
function picksFrom({ count, indexes }: ValueRun, runStart: number, chosen: Int32Array): Int32Array {
  let end = chosen.length;
  while (end > 0 && chosen[end - 1] >= runStart + count) end--;
  if (!indexes && runStart === 0) return chosen.subarray(0, end);
  const picks = pickRoom.subarray(0, end);
  if (indexes) for (let at = 0; at < end; at++) picks[at] = indexes[chosen[at] - runStart];
  else for (let at = 0; at < end; at++) picks[at] = chosen[at] - runStart;
  return picks;
}

function copyTexts(
  { stored, indexes, shared }: ValueRun,
  picks: Int32Array,
  { valueAt }: LeafValues,
  texts: TextValues,
): void {
  if (shared && !texts.isPlain) {
    texts.addShared(shared as readonly string[], picks);
  } else if (texts.isPlain && (shared || (!indexes && isAscii(stored.bytes)) || areUtf8(stored, picks))) {
    texts.addPicked(stored, picks);
  } else {
    // Converting refuses bytes that are not UTF-8.
    for (const pick of picks) texts.addText(valueAt(stored, pick) as string);
  }
}

function areUtf8(stored: StoredValues, picks: Int32Array): boolean {
  return picks.every((pick) => isUtf8(stored.bytesAt(pick)));
}
