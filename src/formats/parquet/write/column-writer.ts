import type { SchemaElement } from "hyparquet";
import { ByteWriter } from "../../../codec/byte-writer.ts";
import { MB } from "../../../core/units.ts";
import type { LeafType, ParquetCompression } from "../../../plan/save.ts";
import { BoundsFinder } from "./bounds.ts";
import { type Compressor, compressorFor } from "./compressors.ts";
import { Dictionary, type PageEncoder, positionBits } from "./dictionary.ts";
import { type ColumnChunk, pageHeader, type ValueEncoding } from "./metadata.ts";
import { ByteValues, NumberValues, withRoomAt } from "./plain-values.ts";
import { bitWidthOf, packBits, writeRun, writeRuns } from "./run-lengths.ts";
import { TextValues } from "./text-values.ts";

const PAGE_VALUES = 16_384;
const PAGE_BYTES = MB / 2;

/** A column at the end of a path through the schema. */
export interface LeafColumn {
  readonly type: LeafType;
  /** The field's name in messages. */
  readonly field: string;
  readonly path: readonly string[];
  readonly element: SchemaElement;
  readonly maxDefinition: number;
  readonly maxRepetition: number;
}

export type PageValues = NumberValues | ByteValues | TextValues;

/** Makes the pages of one column chunk. A value is added straight to `values`, so only a null costs a level. */
export class ColumnWriter {
  /** The values of the page that is being filled. */
  readonly values: PageValues;
  readonly #leaf: LeafColumn;
  readonly #compression: ParquetCompression;
  readonly #compress: Compressor;
  readonly #encoder: PageEncoder;
  readonly #bounds: BoundsFinder;
  /** How far each of the page's definition levels is below the deepest. It is 0 for a value, and past its end. */
  #shortfalls: Int32Array = new Int32Array(0);
  #repetitions: Int32Array = new Int32Array(0);
  #pageNulls = 0;
  readonly #pieces: Uint8Array[] = [];
  readonly #totals = { values: 0, nulls: 0, storedBytes: 0, expandedBytes: 0 };

  constructor(leaf: LeafColumn, compression: ParquetCompression) {
    const values = emptyValues(leaf);
    this.values = values;
    this.#leaf = leaf;
    this.#compression = compression;
    this.#compress = compressorFor(compression);
    // Some readers fail on booleans in any encoding but PLAIN.
    this.#encoder = values instanceof TextValues ? values : new Dictionary(values, leaf.type.kind !== "boolean");
    this.#bounds = new BoundsFinder(leaf.type, this.#encoder.entries.another());
  }

  /** The memory that the chunk takes. */
  get heldBytes(): number {
    const levels = this.#shortfalls.byteLength + this.#repetitions.byteLength;
    return levels + this.#encoder.heldBytes + this.#bounds.byteLength + this.#totals.storedBytes;
  }

  /** In a list or a map, this comes before each value or null. */
  addRepetition(level: number): void {
    const index = this.values.count + this.#pageNulls;
    this.#repetitions = withRoomAt(this.#repetitions, index);
    this.#repetitions[index] = level;
  }

  /** The null follows `laterValues` values that are still to be added. */
  addNull(definition: number, laterValues: number = 0): void {
    const index = this.values.count + laterValues + this.#pageNulls++;
    this.#shortfalls = withRoomAt(this.#shortfalls, index);
    this.#shortfalls[index] = this.#leaf.maxDefinition - definition;
  }

  /** Follows each batch, so that a page always ends with a whole record. */
  endBatch(): void {
    const { values } = this;
    if (values instanceof TextValues) values.takeWaiting();
    if (values.count + this.#pageNulls >= PAGE_VALUES || values.byteLength >= PAGE_BYTES) this.#writeDataPage();
  }

  finish(): ColumnChunk {
    if (this.values.count + this.#pageNulls > 0) this.#writeDataPage();
    const { entries } = this.#encoder;
    this.#bounds.add(entries);
    const dataBytes = this.#totals.storedBytes;
    if (entries.count > 0) this.#pieces.unshift(...this.#page("dictionary", entries.count, entries.encoded()));
    return {
      ...this.#totals,
      pieces: this.#pieces,
      path: this.#leaf.path,
      element: this.#leaf.element,
      compression: this.#compression,
      bounds: this.#bounds.bounds(),
      dictionaryBytes: this.#totals.storedBytes - dataBytes,
    };
  }

  #writeDataPage(): void {
    const count = this.values.count + this.#pageNulls;
    ByteWriter.borrow((body) => {
      this.#writeLevels(body, count);
      const encoding = this.#writeValues(body);
      this.#pieces.push(...this.#page(encoding, count, body.written()));
    });
    this.#totals.values += count;
    this.#totals.nulls += this.#pageNulls;
    this.#pageNulls = 0;
    this.#encoder.clearPage();
  }

  #writeLevels(body: ByteWriter, count: number): void {
    const { maxDefinition, maxRepetition } = this.#leaf;
    if (maxRepetition > 0) withLength(body, () => writeRuns(body, this.#repetitions, count, bitWidthOf(maxRepetition)));
    const bitWidth = bitWidthOf(maxDefinition);
    if (this.#pageNulls === 0) {
      withLength(body, () => writeRun(body, maxDefinition, count, bitWidth));
      return;
    }
    const levels = withRoomAt(this.#shortfalls, count - 1);
    for (let index = 0; index < count; index++) levels[index] = maxDefinition - levels[index];
    withLength(body, () => writeRuns(body, levels, count, bitWidth));
    this.#shortfalls = levels.fill(0);
  }

  #writeValues(body: ByteWriter): ValueEncoding {
    const values = this.#encoder.encodePage();
    if (values instanceof Int32Array) {
      const bitWidth = positionBits(this.#encoder.entries);
      body.uint8(bitWidth);
      writeRuns(body, values, this.values.count, bitWidth);
      return "RLE_DICTIONARY";
    }
    this.#bounds.add(values);
    if (this.#leaf.type.kind === "boolean") packBits(body, (values as NumberValues).words, 0, values.count, 1);
    else body.append(values.encoded());
    return "PLAIN";
  }

  /** Gives a page's header and body, and counts their sizes. */
  #page(kind: ValueEncoding | "dictionary", count: number, expanded: Uint8Array): Uint8Array[] {
    const body = this.#compress(expanded);
    const header = pageHeader(kind, count, expanded.length, body);
    this.#totals.storedBytes += header.length + body.length;
    this.#totals.expandedBytes += header.length + expanded.length;
    return [header, body];
  }
}

function emptyValues({ type: { kind }, element: { type }, field }: LeafColumn): PageValues {
  if (kind === "string" || kind === "enum" || kind === "json") return new TextValues(field);
  if (type === "BYTE_ARRAY" || type === "FIXED_LEN_BYTE_ARRAY") return new ByteValues(type !== "BYTE_ARRAY", field);
  return new NumberValues(type === "INT64" || type === "DOUBLE" ? 2 : 1);
}

/** Puts the length of what `write` writes before it. */
function withLength(output: ByteWriter, write: () => void): void {
  const offset = output.claim(4);
  write();
  output.view.setUint32(offset, output.length - offset - 4, true);
}
