import zlib from "node:zlib";
import type { Encoding, SchemaElement } from "hyparquet";
import { parquetHeader } from "hyparquet/src/column.js";
import { MB } from "../../core/units.ts";
import type { ByteStream } from "../read/byte-stream.ts";
import { RunDecoder, viewOf } from "./bit-packing.ts";
import { type StoredValues, valueDecoder } from "./encodings.ts";
import { type Expander, expanderFor, PageBytes, UNCOMPRESSED } from "./page-bytes.ts";
import type { ColumnChunk } from "./row-groups.ts";

/** The number of optional or repeated fields on the way down to a field, and of repeated ones alone. */
export interface Levels {
  readonly definition: number;
  readonly repetition: number;
}

/** One data page, ready to be decoded a batch at a time. Levels are absent where the schema allows only 0. */
export interface Page {
  /** Each value, null or empty list is one entry. */
  readonly entries: number;
  readonly repetitions: RunDecoder | undefined;
  readonly definitions: RunDecoder | undefined;
  readonly encoding: Encoding;
  readonly values: PageBytes;
  /** Present if the values are indexes into it. */
  readonly dictionary: StoredValues | undefined;
}

type PageHeader = ReturnType<typeof parquetHeader>;

interface Sections {
  readonly repetitions: Buffer;
  readonly definitions: Buffer;
  readonly values: PageBytes;
}

const USUAL_HEADER_BYTES = 1024;
/** A header may hold its page's least and greatest values. */
const LARGEST_HEADER_BYTES = 64 * MB;
const MOST_PAGE_VALUES = 2 ** 27;

/** The data pages of one column chunk. */
export async function* pagesOf(
  bytes: ByteStream,
  chunk: ColumnChunk,
  element: SchemaElement,
  deepest: Levels,
): AsyncGenerator<Page> {
  const expand = await expanderFor(chunk.codec);
  let dictionary: StoredValues | undefined;

  for (let remaining = chunk.entries; remaining > 0; ) {
    const header = await readHeader(bytes);
    const stored = await readBody(bytes, header);
    const { dictionary_page_header: forDictionary, data_page_header_v2: version2 } = header;
    if (forDictionary) {
      const count = forDictionary.num_values;
      if (!(count >= 0 && count <= MOST_PAGE_VALUES)) throw new Error("a page has too many values");
      const page = new PageBytes(stored, header.uncompressed_page_size, expand);
      // Taking it in pieces would copy its start again for each piece.
      page.peek(page.remaining);
      dictionary = valueDecoder(page, "PLAIN", element, count)(count);
    }
    const data = header.data_page_header ?? version2;
    if (!data || data.num_values === 0) continue;
    const { num_values: entries, encoding } = data;
    if (!(entries > 0 && entries <= Math.min(remaining, MOST_PAGE_VALUES))) {
      throw new Error("a page has too many values");
    }
    const usesDictionary = encoding.endsWith("_DICTIONARY");
    if (usesDictionary && !dictionary) throw new Error("a dictionary page is missing");
    remaining -= entries;
    const sections = version2 ? sectionsV2(stored, header, expand) : sectionsV1(stored, header, expand, deepest);
    yield {
      entries,
      repetitions: levelDecoder(sections.repetitions, deepest.repetition, entries),
      definitions: levelDecoder(sections.definitions, deepest.definition, entries),
      encoding,
      values: sections.values,
      dictionary: usesDictionary ? dictionary : undefined,
    };
  }
}

/** Version 1 compresses the whole page, and puts its length before each list of levels. */
function sectionsV1(stored: Buffer, header: PageHeader, expand: Expander, deepest: Levels): Sections {
  const page = new PageBytes(stored, header.uncompressed_page_size, expand);
  const nextLevels = (level: number): Buffer => page.take(level === 0 ? 0 : page.take(4).readUInt32LE());
  return { repetitions: nextLevels(deepest.repetition), definitions: nextLevels(deepest.definition), values: page };
}

/** Version 2 compresses only the values. */
function sectionsV2(stored: Buffer, header: PageHeader, expand: Expander): Sections {
  const data = header.data_page_header_v2 as NonNullable<PageHeader["data_page_header_v2"]>;
  const repetitionsEnd = data.repetition_levels_byte_length;
  const levelsEnd = repetitionsEnd + data.definition_levels_byte_length;
  const rest = stored.subarray(levelsEnd);
  return {
    repetitions: stored.subarray(0, repetitionsEnd),
    definitions: stored.subarray(repetitionsEnd, levelsEnd),
    values: data.is_compressed
      ? new PageBytes(rest, header.uncompressed_page_size - levelsEnd, expand)
      : new PageBytes(rest, rest.length, UNCOMPRESSED),
  };
}

function levelDecoder(bytes: Buffer, deepest: number, entries: number): RunDecoder | undefined {
  return deepest === 0 ? undefined : new RunDecoder(bytes, 32 - Math.clz32(deepest), entries);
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
