import zlib from "node:zlib";
import type { ColumnMetaData, DecodedArray, SchemaTree } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import { getMaxDefinitionLevel, getMaxRepetitionLevel } from "hyparquet/src/schema.js";
import { MB } from "../../core/units.ts";
import type { ByteStream } from "../read/byte-stream.ts";
import { decodeValues, readerOf } from "./encodings.ts";
import { bodyV1, bodyV2, type ColumnShape, expand, type PageBody } from "./page-body.ts";

export interface Page extends PageBody {
  readonly dictionary?: DecodedArray;
}

type PageHeader = ReturnType<typeof parquetHeader>;

const USUAL_HEADER_BYTES = 1024;
/** A header may hold its page's least and greatest values. */
const LARGEST_HEADER_BYTES = 64 * MB;
const MOST_PAGE_VALUES = 2 ** 27;

/** The pages of one column chunk, one at a time. hyparquet's `parquetRead` would decode a whole row group at once. */
export async function* pagesOf(
  bytes: ByteStream,
  column: ColumnMetaData,
  schemaPath: SchemaTree[],
): AsyncGenerator<Page> {
  const shape = shapeOf(column, schemaPath);
  let dictionary: DecodedArray | undefined;

  for (let remaining = Number(column.num_values); remaining > 0; ) {
    const header = await readHeader(bytes);
    const stored = await readBody(bytes, header);
    const { dictionary_page_header: forDictionary, uncompressed_page_size: expandedBytes } = header;
    if (forDictionary) {
      dictionary = decodeValues(expand(stored, expandedBytes, shape.codec), "PLAIN", forDictionary.num_values, shape);
    }
    const data = header.data_page_header ?? header.data_page_header_v2;
    if (!data || data.num_values === 0) continue;
    if (!(data.num_values > 0 && data.num_values <= Math.min(remaining, MOST_PAGE_VALUES))) {
      throw new Error("a page has too many values");
    }
    const usesDictionary = data.encoding.endsWith("_DICTIONARY");
    if (usesDictionary && !dictionary) throw new Error("a dictionary page is missing");
    remaining -= data.num_values;
    const body =
      "num_rows" in data ? bodyV2(stored, expandedBytes, data, shape) : bodyV1(stored, expandedBytes, data, shape);
    yield { ...body, dictionary: usesDictionary ? dictionary : undefined };
  }
}

function shapeOf({ type, codec }: ColumnMetaData, schemaPath: SchemaTree[]): ColumnShape {
  // As plain bytes, because hyparquet loses the day of an INT96 whose time is negative.
  const isInt96 = type === "INT96";
  return {
    type: isInt96 ? "FIXED_LEN_BYTE_ARRAY" : type,
    length: isInt96 ? 12 : schemaPath[schemaPath.length - 1].element.type_length,
    codec,
    deepestDefinition: getMaxDefinitionLevel(schemaPath),
    deepestRepetition: getMaxRepetitionLevel(schemaPath),
  };
}

/** A header does not state its length, so more is offered until it parses with bytes to spare. */
async function readHeader(bytes: ByteStream): Promise<PageHeader> {
  for (let size = USUAL_HEADER_BYTES; ; size *= 16) {
    const head = await bytes.peek(size);
    const isAll = head.length < size || size >= LARGEST_HEADER_BYTES;
    const reader = readerOf(head);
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
