// The row groups of a footer are parsed here, because hyparquet rounds their statistics, does not say where each lies
// in the footer, and keeps many times more of each than a reader needs. Fields have the numbers of parquet.thrift.
import type { CompressionCodec } from "hyparquet";
import { CompressionCodecs } from "hyparquet/src/constants.js";
import { THRIFT, type ThriftReader } from "./thrift-reader.ts";

export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

export interface RowGroup {
  readonly index: number;
  readonly rows: number;
  /** A split owns the row groups that start inside it. */
  readonly start: number;
  /** One for each leaf. It is absent if it is encrypted, or kept in another file. */
  readonly chunks: readonly (ColumnChunk | undefined)[];
  /** Where the footer describes it. */
  readonly description: ByteRange;
}

export interface ColumnChunk extends ByteRange {
  readonly codec: CompressionCodec;
  /** Each value, null or empty list is one entry. */
  readonly entries: number;
  readonly expandedBytes: number;
  readonly statistics: Statistics | undefined;
}

export interface Statistics {
  readonly nulls: number | undefined;
  readonly min: Uint8Array | undefined;
  readonly max: Uint8Array | undefined;
  readonly isMaxExact: boolean;
  /** The bounds are in the fields of old writers, which compared every type as signed. */
  readonly isLegacy: boolean;
}

const ROW_GROUP = { columns: 1, rows: 3 };
const COLUMN_CHUNK = { otherFile: 1, metadata: 3 };
const COLUMN = { codec: 4, entries: 5, expandedBytes: 6, storedBytes: 7, data: 9, dictionary: 11, statistics: 12 };
const STATISTICS = { legacyMax: 1, legacyMin: 2, nulls: 3, max: 5, min: 6, isMaxExact: 7 };

/** The reader's bytes start at `footerStart` in the file. */
export function readRowGroup(reader: ThriftReader, index: number, footerStart: number, fileBytes: number): RowGroup {
  const descriptionStart = footerStart + reader.offset;
  let chunks: (ColumnChunk | undefined)[] | undefined;
  let rows = Number.NaN;
  for (let field = reader.nextField(0); field !== 0; field = reader.nextField(field)) {
    if (field === ROW_GROUP.rows) {
      rows = reader.integer();
    } else if (field === ROW_GROUP.columns) {
      chunks = [];
      for (let left = reader.structCount(); left > 0; left--) chunks.push(readChunk(reader));
    } else {
      reader.skip();
    }
  }
  if (!chunks) throw new Error("a row group has no list of columns");
  if (!(rows >= 0)) throw new Error("a row group has no count of rows");
  const start = Math.min(chunks[0]?.start ?? 0, fileBytes - 1);
  return { index, rows, start, chunks, description: { start: descriptionStart, end: footerStart + reader.offset } };
}

function readChunk(reader: ThriftReader): ColumnChunk | undefined {
  let chunk: ColumnChunk | undefined;
  let isInOtherFile = false;
  for (let field = reader.nextField(0); field !== 0; field = reader.nextField(field)) {
    if (field === COLUMN_CHUNK.otherFile) isInOtherFile = reader.binary().length > 0;
    else if (field === COLUMN_CHUNK.metadata && reader.type === THRIFT.struct) chunk = readColumn(reader);
    else reader.skip();
  }
  return isInOtherFile ? undefined : chunk;
}

function readColumn(reader: ThriftReader): ColumnChunk {
  let codec = Number.NaN;
  let entries = Number.NaN;
  let expandedBytes = Number.NaN;
  let storedBytes = Number.NaN;
  let start = 0;
  let statistics: Statistics | undefined;
  for (let field = reader.nextField(0); field !== 0; field = reader.nextField(field)) {
    if (field === COLUMN.codec) codec = reader.integer();
    else if (field === COLUMN.entries) entries = reader.integer();
    else if (field === COLUMN.expandedBytes) expandedBytes = reader.integer();
    else if (field === COLUMN.storedBytes) storedBytes = reader.integer();
    else if (field === COLUMN.data || field === COLUMN.dictionary) start = earlierOffset(start, reader.integer());
    else if (field === COLUMN.statistics && reader.type === THRIFT.struct) statistics = readStatistics(reader);
    else reader.skip();
  }
  return { start, end: start + storedBytes, codec: CompressionCodecs[codec], entries, expandedBytes, statistics };
}

/** Writers give 0 for a page that is not there. */
function earlierOffset(known: number, offset: number): number {
  return offset > 0 && (known === 0 || offset < known) ? offset : known;
}

function readStatistics(reader: ThriftReader): Statistics {
  let nulls: number | undefined;
  let min: Uint8Array | undefined;
  let max: Uint8Array | undefined;
  let legacyMin: Uint8Array | undefined;
  let legacyMax: Uint8Array | undefined;
  let isMaxExact = false;
  for (let field = reader.nextField(0); field !== 0; field = reader.nextField(field)) {
    if (field === STATISTICS.nulls) nulls = reader.integer();
    else if (field === STATISTICS.min) min = reader.binary();
    else if (field === STATISTICS.max) max = reader.binary();
    else if (field === STATISTICS.legacyMin) legacyMin = reader.binary();
    else if (field === STATISTICS.legacyMax) legacyMax = reader.binary();
    else if (field === STATISTICS.isMaxExact && reader.type === THRIFT.true) isMaxExact = true;
    else reader.skip();
  }
  const isLegacy = min === undefined && max === undefined;
  return { nulls, min: isLegacy ? legacyMin : min, max: isLegacy ? legacyMax : max, isMaxExact, isLegacy };
}
