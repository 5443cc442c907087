import zlib from "node:zlib";
import type { ColumnMetaData, Compressors, DecodedArray, SchemaTree } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import { DEFAULT_PARSERS } from "hyparquet/src/convert.js";
import { decompressPage, readDataPage, readDataPageV2 } from "hyparquet/src/datapage.js";
import { readPlain } from "hyparquet/src/plain.js";
import { compressors, decompressLz4Raw } from "hyparquet-compressors";
import type { ByteStream } from "./byte-stream.ts";

/** One data page, decoded but not converted. A list of levels is empty where the schema allows only 0. */
export interface Page {
  readonly count: number;
  readonly definitionLevels: ArrayLike<number>;
  readonly repetitionLevels: ArrayLike<number>;
  /** Those that are not null; or their indexes, where there is a dictionary. */
  readonly values: DecodedArray;
  readonly dictionary?: DecodedArray;
}

type PageHeader = ReturnType<typeof parquetHeader>;

const USUAL_HEADER_BYTES = 1024;
/** A header may hold its page's least and greatest values. */
const LARGEST_HEADER_BYTES = 64 * 1024 * 1024;

const DECOMPRESSORS: Compressors = {
  ...compressors,
  // The library's LZ4 fails on an empty page, such as the dictionary of a column of nulls.
  LZ4_RAW: (input, length) => (length === 0 ? new Uint8Array(0) : decompressLz4Raw(input, length)),
  GZIP: (input, length) => zlib.gunzipSync(input, { maxOutputLength: length + 1 }),
  BROTLI: (input, length) => zlib.brotliDecompressSync(input, { maxOutputLength: length + 1 }),
};

/** The pages of one column chunk, one at a time. hyparquet's `parquetRead` would decode a whole row group at once. */
export async function* pagesOf(
  bytes: ByteStream,
  column: ColumnMetaData,
  schemaPath: SchemaTree[],
): AsyncGenerator<Page> {
  const { element: declared } = schemaPath[schemaPath.length - 1];
  // As plain bytes, because hyparquet loses the day of an INT96 whose time is negative.
  const isInt96 = column.type === "INT96";
  const type = isInt96 ? "FIXED_LEN_BYTE_ARRAY" : column.type;
  const element = isInt96 ? { ...declared, type, type_length: 12 } : declared;
  const { codec, path_in_schema: pathInSchema } = column;
  const decoder = {
    pathInSchema,
    type,
    element,
    schemaPath,
    codec,
    parsers: DEFAULT_PARSERS,
    compressors: DECOMPRESSORS,
  };
  let dictionary: DecodedArray | undefined;

  for (let remaining = Number(column.num_values); remaining > 0; ) {
    const header = await readHeader(bytes);
    const stored = await readBody(bytes, header);
    const expand = (): Uint8Array => decompressPage(stored, header.uncompressed_page_size, codec, DECOMPRESSORS);
    const { dictionary_page_header: forDictionary, data_page_header: v1, data_page_header_v2: v2 } = header;
    if (forDictionary) {
      dictionary = readPlain(
        { view: viewOf(expand()), offset: 0 },
        type,
        forDictionary.num_values,
        element.type_length,
      );
    }
    const data = v1 ?? v2;
    if (!data || data.num_values === 0) continue;
    if (data.num_values < 0 || data.num_values > remaining) throw new Error("a page has more values than its column");
    const { definitionLevels, repetitionLevels, dataPage } = v1
      ? readDataPage(expand(), v1, decoder)
      : readDataPageV2(stored, header, decoder);
    const usesDictionary = data.encoding.endsWith("_DICTIONARY");
    if (usesDictionary && !dictionary) throw new Error("a dictionary page is missing");
    remaining -= data.num_values;
    yield {
      count: data.num_values,
      definitionLevels: definitionLevels ?? [],
      repetitionLevels,
      values: dataPage,
      dictionary: usesDictionary ? dictionary : undefined,
    };
  }
}

function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** A header does not state its length, so more is offered until it parses with bytes to spare. */
async function readHeader(bytes: ByteStream): Promise<PageHeader> {
  for (let size = USUAL_HEADER_BYTES; ; size *= 16) {
    const head = await bytes.peek(size);
    const isAll = head.length < size || size >= LARGEST_HEADER_BYTES;
    const reader = { view: viewOf(head), offset: 0 };
    try {
      const header = parquetHeader(reader);
      if (reader.offset >= size && !isAll) continue;
      bytes.skip(reader.offset);
      return header;
    } catch (error) {
      if (isAll) throw error;
    }
  }
}

async function readBody(bytes: ByteStream, { compressed_page_size: size, crc }: PageHeader): Promise<Buffer> {
  const body = await bytes.peek(size);
  if (body.length !== size) throw new Error("a page is cut short");
  if (crc !== undefined && zlib.crc32(body) !== crc >>> 0) throw new Error("a page fails its checksum");
  bytes.skip(size);
  return body;
}
