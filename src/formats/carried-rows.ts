// A save of rows that were only filtered need not build them. The reader then gives records with just the filters'
// fields, each of which also carries the place of its whole row. A writer copies those rows as they are stored, or
// else asks for the whole records.
import type { Batch } from "../core/batches.ts";

/** Some rows of a file, as they are stored. */
export interface StoredRows {
  /** Builds them all. */
  records(): Batch;
}

/** Some of those rows, in order. */
export interface CarriedRows {
  readonly source: StoredRows;
  readonly rows: Int32Array;
}

const SOURCE: unique symbol = Symbol("source");
const ROW: unique symbol = Symbol("row");

interface Carrier {
  [SOURCE]?: StoredRows;
  [ROW]: number;
}

/** `records` has one record for each of the rows. */
export function carrying(records: Batch, source: StoredRows): Batch {
  for (let row = 0; row < records.length; row++) {
    const record = records[row] as Carrier;
    record[SOURCE] = source;
    record[ROW] = row;
  }
  return records;
}

/** Gives nothing unless all the records carry rows of one source. */
export function carriedRowsOf(records: Batch): CarriedRows | undefined {
  const source = sourceOf(records[0]);
  // Filters keep records in order, so the ones between have the same source.
  if (source === undefined || source !== sourceOf(records.at(-1))) return undefined;
  const rows = new Int32Array(records.length);
  for (let index = 0; index < rows.length; index++) rows[index] = (records[index] as Carrier)[ROW];
  return { source, rows };
}

/** Puts its whole row in the place of each record that carries one. */
export function wholeRecords(records: Batch): Batch {
  let source: StoredRows | undefined;
  let whole: Batch = [];
  return records.map((record) => {
    const own = sourceOf(record);
    if (own === undefined) return record;
    if (own !== source) [source, whole] = [own, own.records()];
    return whole[(record as Carrier)[ROW]];
  });
}

function sourceOf(record: unknown): StoredRows | undefined {
  return (record as Carrier | undefined)?.[SOURCE];
}
