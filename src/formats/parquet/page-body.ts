import zlib from "node:zlib";
import type { CompressionCodec, Compressors, DataPageHeader, DecodedArray, PageHeader } from "hyparquet";
import { decompressPage } from "hyparquet/src/datapage.js";
import { readVarInt } from "hyparquet/src/thrift.js";
import { compressors, decompressLz4Raw } from "hyparquet-compressors";
import { MB } from "../../core/units.ts";
import { decodeRuns, decodeValues, readerOf, type StoredType } from "./encodings.ts";

type DataPageHeaderV2 = NonNullable<PageHeader["data_page_header_v2"]>;

/** What all the pages of one column chunk share. */
export interface ColumnShape extends StoredType {
  readonly codec: CompressionCodec;
  readonly deepestDefinition: number;
  readonly deepestRepetition: number;
}

/** One data page, decoded but not converted. A list of levels is empty where the schema allows only 0. */
export interface PageBody {
  readonly count: number;
  readonly definitionLevels: ArrayLike<number>;
  readonly repetitionLevels: ArrayLike<number>;
  /** Those that are not null; or their indexes, where there is a dictionary. */
  readonly values: DecodedArray;
}

interface Sections {
  readonly repetitions: Uint8Array;
  readonly definitions: Uint8Array;
  readonly values: Uint8Array;
}

const LARGEST_PAGE_BYTES = 1024 * MB;

const DECOMPRESSORS: Compressors = {
  ...compressors,
  // The library's LZ4 fails on an empty page, such as the dictionary of a column of nulls.
  LZ4_RAW: (input, length) => (length === 0 ? new Uint8Array(0) : decompressLz4Raw(input, length)),
  GZIP: (input, length) => zlib.gunzipSync(input, { maxOutputLength: length + 1 }),
  BROTLI: (input, length) => zlib.brotliDecompressSync(input, { maxOutputLength: length + 1 }),
};

export function expand(stored: Uint8Array, expandedBytes: number, codec: CompressionCodec): Uint8Array {
  if (!(expandedBytes >= 0 && expandedBytes <= LARGEST_PAGE_BYTES)) throw new Error("a page is over 1 GiB");
  // Snappy's memory is sized by the header and filled by the data, and is never given back.
  if (codec === "SNAPPY" && readVarInt(readerOf(stored)) !== expandedBytes) throw new Error("a page has two sizes");
  return decompressPage(stored, expandedBytes, codec, DECOMPRESSORS);
}

/** Version 1 compresses the whole page, and puts its length before each list of levels. */
export function bodyV1(
  stored: Uint8Array,
  expandedBytes: number,
  header: DataPageHeader,
  shape: ColumnShape,
): PageBody {
  let rest = expand(stored, expandedBytes, shape.codec);
  const nextLevels = (deepest: number): Uint8Array => {
    const end = deepest === 0 ? 0 : 4 + readerOf(rest).view.getUint32(0, true);
    const levels = rest.subarray(4, end);
    rest = rest.subarray(end);
    return levels;
  };
  const [repetitions, definitions] = [nextLevels(shape.deepestRepetition), nextLevels(shape.deepestDefinition)];
  return decoded({ repetitions, definitions, values: rest }, header, shape);
}

/** Version 2 compresses only the values. */
export function bodyV2(
  stored: Uint8Array,
  expandedBytes: number,
  header: DataPageHeaderV2,
  shape: ColumnShape,
): PageBody {
  const repetitionsEnd = header.repetition_levels_byte_length;
  const levelsEnd = repetitionsEnd + header.definition_levels_byte_length;
  const isCompressed = header.is_compressed !== false && expandedBytes !== levelsEnd;
  const rest = stored.subarray(levelsEnd);
  const values = isCompressed ? expand(rest, expandedBytes - levelsEnd, shape.codec) : rest;
  const [repetitions, definitions] = [stored.subarray(0, repetitionsEnd), stored.subarray(repetitionsEnd, levelsEnd)];
  return decoded({ repetitions, definitions, values }, header, shape);
}

function decoded(sections: Sections, header: DataPageHeader | DataPageHeaderV2, shape: ColumnShape): PageBody {
  const count = header.num_values;
  const repetitionLevels = levelsOf(sections.repetitions, shape.deepestRepetition, count);
  const definitionLevels = levelsOf(sections.definitions, shape.deepestDefinition, count);
  let present = count;
  for (let index = 0; index < definitionLevels.length; index++) {
    if (definitionLevels[index] !== shape.deepestDefinition) present--;
  }
  const values = decodeValues(sections.values, header.encoding, present, shape);
  return { count, definitionLevels, repetitionLevels, values };
}

function levelsOf(bytes: Uint8Array, deepest: number, count: number): Uint8Array | Uint32Array {
  const levels = deepest > 0xff ? new Uint32Array(count) : new Uint8Array(deepest === 0 ? 0 : count);
  return decodeRuns(bytes, 32 - Math.clz32(deepest), levels);
}
