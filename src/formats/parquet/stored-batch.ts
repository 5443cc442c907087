import { type Batch, type Batches, inBatches } from "../../core/batches.ts";
import { remembered } from "../../core/remembered.ts";
import { MB } from "../../core/units.ts";
import type { FileScan } from "../../plan/file-scan.ts";
import type { Field, LeafType } from "../../plan/save.ts";
import { carrying, type StoredRows } from "../carried-rows.ts";
import type { FileBytes } from "../read/file-bytes.ts";
import { type Assembler, assemblerFor, type LeafBatch } from "./assembly.ts";
import type { StoredValues } from "./encodings.ts";
import type { Footer } from "./footer.ts";
import { type Leaf, type Projection, projectionOf } from "./projection.ts";
import { leafElement, leafType } from "./schema.ts";
import { blanks, convertRun, type ValueRun } from "./value-runs.ts";

/** A batch of one column that is in no list or struct. */
export interface StoredColumn {
  readonly leaf: Leaf;
  /** It is 1 for each row that has a value, and 0 for each null. */
  readonly definitions: Int32Array;
  readonly hasNulls: boolean;
  readonly runs: readonly ValueRun[];
}

const NO_LEVELS = new Int32Array(0);
const MOST_CARRIED_BYTES = 8 * MB;

const longestEntries = new WeakMap<StoredValues, number>();

/** A batch of rows whose values a Parquet file with these `fields` stores as the same bytes. */
export class StoredBatch implements StoredRows {
  readonly fields: readonly Field[];
  readonly columns: readonly StoredColumn[];
  readonly #rows: number;
  readonly #assemble: Assembler;
  #records: Batch | undefined;

  constructor(fields: readonly Field[], columns: readonly StoredColumn[], rows: number, assemble: Assembler) {
    this.fields = fields;
    this.columns = columns;
    this.#rows = rows;
    this.#assemble = assemble;
  }

  records(): Batch {
    this.#records ??= this.#assemble(this.columns.map(converted), this.#rows);
    return this.#records;
  }
}

/** Makes the records that carry a batch's rows through the filters. It takes one column for each leaf of the file. */
export type CarrierMaker = (columns: readonly StoredColumn[], rows: number) => Batches;

/** Gives nothing unless a save could copy every value of `whole` as it is stored. */
export function carrierMaker(
  scan: FileScan,
  footer: Footer,
  file: FileBytes,
  whole: Projection,
): CarrierMaker | undefined {
  const { decimals = "exact", timestamps = "exact", onInvalidBytes } = scan.options;
  const changesValues = decimals !== "exact" || timestamps !== "exact" || onInvalidBytes === "replace";
  const fields = scan.fieldsBeforeSave && !changesValues ? copiedFields(whole) : undefined;
  if (!fields || file.partitionColumns.length > 0) return undefined;
  const filtered = projectionOf(footer, file, { ...scan, fields: scan.fieldsBeforeSave });
  const positions = filtered.leaves.map(({ column }) => whole.leaves.findIndex((leaf) => leaf.column === column));
  const [assembleFiltered, assembleWhole] = [assemblerFor(filtered), assemblerFor(whole)];
  return (columns, rows) => {
    const read = positions.map((position) => converted(columns[position]));
    const carriers = carrying(assembleFiltered(read, rows), new StoredBatch(fields, columns, rows, assembleWhole));
    return inBatches(carriers, mostCarriedRows(columns));
  };
}

/** A long value in a dictionary takes room again for each row that is saved, which a carrier's size does not show. */
function mostCarriedRows(columns: readonly StoredColumn[]): number {
  let rowBytes = 1;
  for (const { runs } of columns) {
    const dictionary = runs.find(({ indexes }) => indexes)?.stored;
    if (dictionary) rowBytes += remembered(longestEntries, dictionary, () => longestOf(dictionary));
  }
  return Math.ceil(MOST_CARRIED_BYTES / rowBytes);
}

function longestOf({ starts, ends }: StoredValues): number {
  return ends.reduce((longest, end, index) => Math.max(longest, end - starts[index]), 0);
}

function copiedFields({ record, source: { calendars } }: Projection): Field[] | undefined {
  if (calendars.date !== "gregorian" || calendars.timestamp !== "gregorian") return undefined;
  const fields: Field[] = [];
  for (const [name, shape] of record.fields) {
    const content = shape.kind === "optional" ? shape.content : shape;
    if (content.kind !== "leaf" || content.leaf.levels.definition > 1) return undefined;
    const type = leafType(content.leaf.element);
    if (!isStoredAlike(type, content.leaf)) return undefined;
    fields.push({ name, type });
  }
  return fields.length > 0 ? fields : undefined;
}

/** A save spells JSON anew. */
function isStoredAlike(type: LeafType, { element }: Leaf): boolean {
  const written = leafElement(type);
  const hasSameLength = written.type_length === undefined || written.type_length === element.type_length;
  return type.kind !== "json" && written.type === element.type && hasSameLength;
}

function converted({ leaf, definitions, runs }: StoredColumn): LeafBatch {
  const values = blanks(runs.reduce((sum, { count }) => sum + count, 0));
  let start = 0;
  for (const run of runs) {
    convertRun(run, leaf.values, values, start);
    start += run.count;
  }
  return { values, definitions, repetitions: NO_LEVELS };
}
