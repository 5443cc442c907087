import { gzipSync } from "node:zlib";
import { ByteWriter, ParquetWriter } from "hyparquet-writer";
import type { Batch } from "../../core/batches.ts";
import { estimateBytes } from "../../core/size-estimate.ts";
import type { Field, FieldType, ParquetCompression } from "../../plan/save.ts";
import type { FileEncoder } from "../write/file-encoder.ts";
import { rowReader } from "../write/fit-schema.ts";
import { withDescendants } from "../write/leaf-types.ts";
import { addPageChecksums } from "./checksums.ts";
import { type ColumnNotes, type Converter, converter } from "./columns.ts";
import { type SchemaElement, schemaElements } from "./schema.ts";

const CODECS = { none: "UNCOMPRESSED", snappy: "SNAPPY", gzip: "GZIP" } as const;
const ROW_GROUP_ROWS = 250_000;
const SLOT_BYTES = 8;

interface Column extends ColumnNotes {
  readonly name: string;
  /** The kinds of type in the column, at any depth. */
  readonly kinds: ReadonlySet<FieldType["kind"]>;
  data: unknown[];
}

/** Holds one row group at a time: `rowGroupBytes` of records, as they weigh on the heap. */
export class ParquetEncoder implements FileEncoder {
  readonly #output = new ByteWriter();
  readonly #schema: SchemaElement[];
  readonly #writer: ParquetWriter;
  readonly #valuesOf: (record: unknown) => unknown[];
  readonly #columns: Column[];
  readonly #converters: Converter[];
  readonly #rowGroupBytes: number;
  #rows = 0;
  #bytes = 0;

  constructor(fields: readonly Field[], compression: ParquetCompression, rowGroupBytes: number) {
    this.#schema = schemaElements(fields);
    this.#writer = new ParquetWriter({
      writer: this.#output,
      schema: this.#schema.map(withJsonAsText),
      codec: CODECS[compression],
      compressors: { GZIP: (page) => gzipSync(page) },
    });
    this.#valuesOf = rowReader(fields, "");
    this.#columns = fields.map(({ name, type }) => ({
      name,
      kinds: new Set(withDescendants(type).map(({ kind }) => kind)),
      data: [],
      hasNegativeZero: false,
      hasNaN: false,
    }));
    this.#converters = fields.map(({ name, type }, index) => converter(type, name, this.#columns[index]));
    this.#rowGroupBytes = rowGroupBytes;
  }

  start(): Uint8Array {
    return this.#takeOutput();
  }

  encode(records: Batch): Uint8Array {
    const columns = this.#columns;
    for (const record of records) {
      const values = this.#valuesOf(record);
      for (let index = 0; index < columns.length; index++) {
        columns[index].data.push(this.#converters[index](values[index]));
      }
    }
    this.#rows += records.length;
    // A sparse record is small, but takes a slot in every column.
    this.#bytes += Math.max(estimateBytes(records), records.length * columns.length * SLOT_BYTES);
    if (this.#rows >= ROW_GROUP_ROWS || this.#bytes >= this.#rowGroupBytes) this.#writeRowGroup();
    return this.#takeOutput();
  }

  end(): Uint8Array {
    if (this.#rows > 0) this.#writeRowGroup();
    this.#writer.schema = this.#schema;
    this.#writer.finish();
    return this.#takeOutput();
  }

  #writeRowGroup(): void {
    const columnData = this.#columns.map(({ name, kinds, data, hasNegativeZero, hasNaN }) => ({
      name,
      data,
      // The library's dictionaries take -0 for 0. It would write booleans as RLE, which some readers fail on.
      encoding: hasNegativeZero || kinds.has("boolean") ? ("PLAIN" as const) : undefined,
      // Spark puts NaN above every number, and would skip a row group by bounds that leave it out.
      // Intervals have no order, and the bounds of JSON would be whole documents.
      statistics: !hasNaN && !kinds.has("interval") && !kinds.has("json"),
      offsetIndex: false,
    }));
    this.#writer.write({ columnData, rowGroupSize: this.#rows });
    addPageChecksums(this.#output, this.#writer.row_groups[this.#writer.row_groups.length - 1]);
    for (const column of this.#columns) column.data = [];
    this.#rows = 0;
    this.#bytes = 0;
  }

  /** The library counts file offsets apart from its place in the buffer, so the buffer can be emptied. */
  #takeOutput(): Uint8Array {
    const bytes = new Uint8Array(this.#output.getBuffer());
    this.#output.index = 0;
    return bytes;
  }
}

/** The library would make JSON text itself, and round bigints. So only the footer says that a column is JSON. */
function withJsonAsText(element: SchemaElement): SchemaElement {
  return element.converted_type === "JSON" ? { ...element, converted_type: "UTF8" } : element;
}
