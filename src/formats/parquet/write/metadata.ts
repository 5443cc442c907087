// The structures of parquet.thrift. Each number before a colon is a field's id there.
import { crc32 } from "node:zlib";
import type { LogicalType, SchemaElement } from "hyparquet";
import {
  CompressionCodecs,
  ConvertedTypes,
  Encodings,
  FieldRepetitionTypes,
  PageTypes,
  ParquetTypes,
} from "hyparquet/src/constants.js";
import type { ParquetCompression } from "../../../plan/save.ts";
import type { Bounds } from "./bounds.ts";
import { binary, bool, i32, i64, list, struct, type Thrift } from "./thrift.ts";

export const MAGIC: Uint8Array = Buffer.from("PAR1");

/** Spark trusts the bounds of strings only from a writer that is named in this form. */
const CREATED_BY = "hibana version 1";
const CODECS = { none: "UNCOMPRESSED", snappy: "SNAPPY", gzip: "GZIP" } as const;
const LOGICAL_TYPE_IDS: Partial<Record<LogicalType["type"], number>> = {
  STRING: 1,
  MAP: 2,
  LIST: 3,
  ENUM: 4,
  DECIMAL: 5,
  DATE: 6,
  TIME: 7,
  TIMESTAMP: 8,
  JSON: 12,
  UUID: 14,
  FLOAT16: 15,
};
const TIME_UNIT_IDS = { MILLIS: 1, MICROS: 2, NANOS: 3 } as const;
const EMPTY = struct({});

export type ValueEncoding = "PLAIN" | "RLE_DICTIONARY";

/** One column's part of a row group. */
export interface ColumnChunk {
  /** The headers and bodies of its pages, in order. */
  readonly pieces: readonly Uint8Array[];
  readonly path: readonly string[];
  readonly element: SchemaElement;
  readonly compression: ParquetCompression;
  /** Nulls count as values. */
  readonly values: number;
  readonly nulls: number;
  readonly bounds: Bounds | undefined;
  readonly storedBytes: number;
  readonly expandedBytes: number;
  /** The stored size of the dictionary page, which comes first, or 0. */
  readonly dictionaryBytes: number;
}

export function pageHeader(
  kind: ValueEncoding | "dictionary",
  values: number,
  expandedBytes: number,
  body: Uint8Array,
): Uint8Array {
  const sizes = { 2: i32(expandedBytes), 3: i32(body.length), 4: i32(crc32(body) | 0) };
  if (kind === "dictionary") {
    const dictionary = struct({ 1: i32(values), 2: encoding("PLAIN") });
    return struct({ 1: i32(PageTypes.indexOf("DICTIONARY_PAGE")), ...sizes, 7: dictionary }).bytes;
  }
  const data = struct({ 1: i32(values), 2: encoding(kind), 3: encoding("RLE"), 4: encoding("RLE") });
  return struct({ 1: i32(PageTypes.indexOf("DATA_PAGE")), ...sizes, 5: data }).bytes;
}

/** Describes chunks that follow one another in the file, from `start`. */
export function rowGroup(chunks: readonly ColumnChunk[], rows: number, start: number): Thrift {
  const columns: Thrift[] = [];
  let [end, expandedBytes] = [start, 0];
  for (const chunk of chunks) {
    columns.push(struct({ 2: i64(end), 3: columnMetadata(chunk, end) }));
    end += chunk.storedBytes;
    expandedBytes += chunk.expandedBytes;
  }
  return struct({
    1: list("struct", columns),
    2: i64(expandedBytes),
    3: i64(rows),
    5: i64(start),
    6: i64(end - start),
  });
}

/** Gives all that follows the last row group. */
export function footer(schema: readonly SchemaElement[], rows: number, rowGroups: readonly Thrift[]): Uint8Array {
  // Readers ignore a column's bounds unless the footer says that they follow its type's order.
  const columnOrders = schema.filter(({ type }) => type !== undefined).map(() => struct({ 1: EMPTY }));
  const { bytes } = struct({
    1: i32(1),
    2: list("struct", schema.map(schemaElement)),
    3: i64(rows),
    4: list("struct", rowGroups),
    6: binary(CREATED_BY),
    7: list("struct", columnOrders),
  });
  const length = Buffer.alloc(4);
  length.writeUInt32LE(bytes.length);
  return Buffer.concat([bytes, length, MAGIC]);
}

function columnMetadata(chunk: ColumnChunk, start: number): Thrift {
  const { bounds, dictionaryBytes } = chunk;
  const encodings = [encoding("PLAIN"), encoding("RLE"), ...(dictionaryBytes > 0 ? [encoding("RLE_DICTIONARY")] : [])];
  const extremes = bounds && {
    5: binary(bounds.max),
    6: binary(bounds.min),
    7: bool(bounds.isMaxExact),
    8: bool(bounds.isMinExact),
  };
  return struct({
    1: member(ParquetTypes, chunk.element.type),
    2: list("i32", encodings),
    3: list("binary", chunk.path.map(binary)),
    4: member(CompressionCodecs, CODECS[chunk.compression]),
    5: i64(chunk.values),
    6: i64(chunk.expandedBytes),
    7: i64(chunk.storedBytes),
    9: i64(start + dictionaryBytes),
    11: dictionaryBytes > 0 ? i64(start) : undefined,
    12: struct({ 3: i64(chunk.nulls), ...extremes }),
  });
}

function schemaElement(element: SchemaElement): Thrift {
  return struct({
    1: member(ParquetTypes, element.type),
    2: optionalI32(element.type_length),
    3: member(FieldRepetitionTypes, element.repetition_type),
    4: binary(element.name),
    5: optionalI32(element.num_children),
    6: member(ConvertedTypes, element.converted_type),
    7: optionalI32(element.scale),
    8: optionalI32(element.precision),
    10: element.logical_type && logicalType(element.logical_type),
  });
}

function logicalType(logical: LogicalType): Thrift {
  const id = LOGICAL_TYPE_IDS[logical.type] as number;
  switch (logical.type) {
    case "DECIMAL":
      return struct({ [id]: struct({ 1: i32(logical.scale), 2: i32(logical.precision) }) });
    case "TIME":
    case "TIMESTAMP": {
      const unit = struct({ [TIME_UNIT_IDS[logical.unit]]: EMPTY });
      return struct({ [id]: struct({ 1: bool(logical.isAdjustedToUTC), 2: unit }) });
    }
    default:
      return struct({ [id]: EMPTY });
  }
}

function encoding(name: ValueEncoding | "RLE"): Thrift {
  return i32(Encodings.indexOf(name));
}

function member<T>(enumeration: readonly T[], name: T | undefined): Thrift | undefined {
  return name === undefined ? undefined : i32(enumeration.indexOf(name));
}

function optionalI32(value: number | undefined): Thrift | undefined {
  return value === undefined ? undefined : i32(value);
}
