import { isDeepStrictEqual } from "node:util";
import type { SchemaElement } from "hyparquet";
import { BATCH_RECORDS, type Batch } from "../../core/batches.ts";
import type { Field, LeafType, ParquetCompression } from "../../plan/save.ts";
import type { CarriedRows } from "../carried-rows.ts";
import type { FileEncoder } from "../write/file-encoder.ts";
import { schemaElements } from "./schema.ts";
import { StoredBatch } from "./stored-batch.ts";
import { isInRange } from "./stored-ranges.ts";
import { ColumnWriter } from "./write/column-writer.ts";
import { copyColumn } from "./write/copy-column.ts";
import { footer, MAGIC, rowGroup } from "./write/metadata.ts";
import { type Shredder, shredderFor } from "./write/shredder.ts";
import type { Thrift } from "./write/thrift.ts";

const ROW_GROUP_ROWS = 250_000;

/** Holds one row group at a time, as compressed pages. It takes about `rowGroupBytes` of memory at most. */
export class ParquetEncoder implements FileEncoder {
  readonly #fields: readonly Field[];
  /** The fields of the last input that was found to have the same. */
  #copiedFields: readonly Field[] | undefined;
  readonly #schema: SchemaElement[];
  readonly #shredder: Shredder;
  readonly #compression: ParquetCompression;
  readonly #rowGroupBytes: number;
  readonly #rowGroups: Thrift[] = [];
  #columns: ColumnWriter[] = [];
  #groupRows = 0;
  #fileRows = 0;
  #fileBytes = MAGIC.length;

  constructor(fields: readonly Field[], compression: ParquetCompression, rowGroupBytes: number) {
    this.#fields = fields;
    this.#schema = schemaElements(fields);
    this.#shredder = shredderFor(fields);
    this.#compression = compression;
    this.#rowGroupBytes = rowGroupBytes;
  }

  start(): Uint8Array {
    return MAGIC;
  }

  encode(records: Batch): Uint8Array[] {
    const finished: Uint8Array[][] = [];
    for (let start = 0; start < records.length; ) {
      const taken = this.#shredder.shred(records.slice(start, start + BATCH_RECORDS), this.#openColumns());
      finished.push(this.#endBatch(taken));
      start += taken;
    }
    return finished.flat();
  }

  copy({ source, rows }: CarriedRows): Uint8Array[] | undefined {
    if (!(source instanceof StoredBatch)) return undefined;
    if (source.fields !== this.#copiedFields && !isDeepStrictEqual(source.fields, this.#fields)) return undefined;
    this.#copiedFields = source.fields;
    if (!source.columns.every((column, index) => isInRange(column, source.fields[index].type as LeafType)))
      return undefined;
    for (const [index, writer] of this.#openColumns().entries()) copyColumn(source.columns[index], rows, writer);
    return this.#endBatch(rows.length);
  }

  end(): Uint8Array[] {
    const lastGroup = this.#groupRows > 0 ? this.#finishRowGroup() : [];
    return [...lastGroup, footer(this.#schema, this.#fileRows, this.#rowGroups)];
  }

  #openColumns(): ColumnWriter[] {
    if (this.#groupRows === 0) {
      this.#columns = this.#shredder.leaves.map((leaf) => new ColumnWriter(leaf, this.#compression));
    }
    return this.#columns;
  }

  /** Gives the row group, if these rows have filled it. */
  #endBatch(rows: number): Uint8Array[] {
    this.#groupRows += rows;
    let heldBytes = 0;
    for (const column of this.#columns) {
      column.endBatch();
      heldBytes += column.heldBytes;
    }
    // A store may copy a finished row group, so for a moment it is held twice.
    const isFull = this.#groupRows >= ROW_GROUP_ROWS || 2 * heldBytes >= this.#rowGroupBytes;
    return isFull ? this.#finishRowGroup() : [];
  }

  #finishRowGroup(): Uint8Array[] {
    const chunks = this.#columns.splice(0).map((column) => column.finish());
    const pieces = chunks.flatMap((chunk) => chunk.pieces);
    this.#rowGroups.push(rowGroup(chunks, this.#groupRows, this.#fileBytes));
    for (const piece of pieces) this.#fileBytes += piece.length;
    this.#fileRows += this.#groupRows;
    this.#groupRows = 0;
    return pieces;
  }
}
