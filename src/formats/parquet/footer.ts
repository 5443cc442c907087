import type { CompressionCodec, DataReader, SchemaTree } from "hyparquet";
import { CompressionCodecs } from "hyparquet/src/constants.js";
import { parquetMetadata, parquetSchema } from "hyparquet/src/metadata.js";
import { deserializeTCompactProtocol, readVarInt, readZigZag } from "hyparquet/src/thrift.js";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { FileBytes } from "../read/file-bytes.ts";
import { badInput } from "../read/input-errors.ts";
import { varintOf, viewOf } from "./bit-packing.ts";

// hyparquet parses the schema. The row groups are parsed here, because hyparquet rounds their statistics, does not
// say where each lies in the footer, and keeps many times more of each than a reader needs.

export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

export interface Footer {
  readonly root: SchemaTree;
  readonly notes: ReadonlyMap<string, string>;
  readonly createdBy: string;
  /** For each leaf, whether the writer says that its statistics follow the order of its type. */
  readonly hasTypeOrder: readonly boolean[];
  readonly rowGroups: readonly RowGroup[];
  /** Where the footer starts in the file, and where its list of row groups lies. */
  readonly start: number;
  readonly list: ByteRange;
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

/** Where a footer describes some row groups in a row, so that a split need not fetch or parse the others. */
export interface FooterPart {
  readonly footerStart: number;
  readonly list: ByteRange;
  readonly descriptions: ByteRange;
  readonly firstIndex: number;
  readonly count: number;
}

type ThriftStruct = ReturnType<typeof deserializeTCompactProtocol>;

/** Holds the whole footer of most files. */
const FIRST_FETCH_BYTES = 64 * 1024;
/** A footer up to this size costs less to fetch whole than as the three ranges of a part. */
const LARGEST_SINGLE_FETCH_BYTES = 256 * 1024;
const TRAILER_BYTES = 8;
const LARGEST_FOOTER_BYTES = 256 * MB;

const THRIFT = { stop: 0, i32: 5, i64: 6, binary: 8, list: 9, struct: 12 };
/** A list of this many items or more has its length after its first byte. */
const LONG_LIST = 15;
const ROW_GROUPS_FIELD = 4;
const COLUMN_ORDERS_FIELD = 7;

export async function readFooter(file: FileBytes, firstFetchBytes: number = FIRST_FETCH_BYTES): Promise<Footer> {
  let tail = await file.read(Math.max(0, file.size - firstFetchBytes), file.size);
  const magic = tail.length < TRAILER_BYTES ? "" : tail.toString("latin1", tail.length - 4);
  if (magic === "PARE") throw badInput(file.path, "it is an encrypted Parquet file. Decrypt it first.");
  if (magic !== "PAR1") {
    throw badInput(file.path, "it does not end as a Parquet file does. It is cut short, or in another format.");
  }
  const footerBytes = tail.readUInt32LE(tail.length - TRAILER_BYTES) + TRAILER_BYTES;
  if (footerBytes > file.size) throw damaged(file, "its footer", new Error("longer than the file"));
  if (footerBytes > LARGEST_FOOTER_BYTES) {
    throw new HibanaError("TOO_LARGE", `${file.path} has a footer of over 256 MiB. Write it with larger row groups.`);
  }
  if (footerBytes > tail.length) tail = await file.read(file.size - footerBytes, file.size);
  return parseFooter(file, tail.subarray(-footerBytes), 0);
}

/** The footer as if the file had only these row groups. Its positions are not those of the file. */
export async function readFooterPart(file: FileBytes, part: FooterPart): Promise<Footer> {
  const { footerStart, list, descriptions } = part;
  const isSmall = file.size - footerStart <= LARGEST_SINGLE_FETCH_BYTES;
  const whole = isSmall ? await file.read(footerStart, file.size) : undefined;
  const read = (start: number, end: number): Buffer | Promise<Buffer> =>
    whole?.subarray(start - footerStart, end - footerStart) ?? file.read(start, end);
  const [head, groups, tail] = await Promise.all([
    read(footerStart, list.start),
    read(descriptions.start, descriptions.end),
    read(list.end, file.size),
  ]);
  return parseFooter(file, withRowGroups(head, part.count, groups, tail), part.firstIndex);
}

export function damaged(file: FileBytes, where: string, cause: unknown): HibanaError {
  return badInput(
    file.path,
    `${where} is damaged or not supported (${messageOf(cause)}). Write the file again.`,
    cause,
  );
}

/** A footer with another list of row groups between its `head` and `tail`. */
function withRowGroups(head: Buffer, count: number, groups: Buffer, tail: Buffer): Buffer {
  const footer = Buffer.concat([head, Buffer.of((LONG_LIST << 4) | THRIFT.struct), varintOf(count), groups, tail]);
  footer.writeUInt32LE(footer.length - TRAILER_BYTES, footer.length - TRAILER_BYTES);
  return footer;
}

function parseFooter(file: FileBytes, bytes: Buffer, firstIndex: number): Footer {
  const start = file.size - bytes.length;
  const rowGroups: RowGroup[] = [];
  const hasTypeOrder: boolean[] = [];
  try {
    const lists = walkLists(bytes, (field, item, range) => {
      if (field === COLUMN_ORDERS_FIELD) hasTypeOrder.push(item.field_1 !== undefined);
      if (field !== ROW_GROUPS_FIELD) return;
      rowGroups.push(rowGroupOf(item, firstIndex + rowGroups.length, shifted(range, start), file.size));
    });
    const list = lists.get(ROW_GROUPS_FIELD);
    if (!list) throw new Error("it has no list of row groups");
    const rest = withRowGroups(bytes.subarray(0, list.start), 0, Buffer.alloc(0), bytes.subarray(list.end));
    const metadata = parquetMetadata(rest, { geoparquet: false });
    const notes = new Map(metadata.key_value_metadata?.map(({ key, value }) => [key, value ?? ""]));
    const createdBy = metadata.created_by ?? "";
    return {
      root: parquetSchema(metadata),
      notes,
      createdBy,
      hasTypeOrder,
      rowGroups,
      start,
      list: shifted(list, start),
    };
  } catch (error) {
    throw damaged(file, "its footer", error);
  }
}

function shifted({ start, end }: ByteRange, by: number): ByteRange {
  return { start: start + by, end: end + by };
}

/** Visits the items of the footer's lists one at a time, and gives the range of each list by its field's number. */
function walkLists(
  bytes: Buffer,
  visit: (field: number, item: ThriftStruct, range: ByteRange) => void,
): Map<number, ByteRange> {
  const reader: DataReader = { view: viewOf(bytes), offset: 0 };
  const nextByte = (): number => reader.view.getUint8(reader.offset++);
  const lists = new Map<number, ByteRange>();
  for (let field = 0; field < COLUMN_ORDERS_FIELD || !lists.has(ROW_GROUPS_FIELD); ) {
    const header = nextByte();
    const type = header & 0x0f;
    if (type === THRIFT.stop) break;
    field = header >> 4 === 0 ? readZigZag(reader) : field + (header >> 4);
    const start = reader.offset;
    if (type === THRIFT.i32 || type === THRIFT.i64) {
      readVarInt(reader);
    } else if (type === THRIFT.binary) {
      const length = readVarInt(reader) >>> 0;
      reader.offset += length;
    } else if (type === THRIFT.list) {
      const shortCount = nextByte() >> 4;
      for (let count = shortCount === LONG_LIST ? readVarInt(reader) : shortCount; count > 0; count--) {
        const itemStart = reader.offset;
        visit(field, deserializeTCompactProtocol(reader), { start: itemStart, end: reader.offset });
      }
      lists.set(field, { start, end: reader.offset });
    } else {
      break;
    }
  }
  return lists;
}

function rowGroupOf(group: ThriftStruct, index: number, description: ByteRange, fileBytes: number): RowGroup {
  const chunks = (group.field_1 as ThriftStruct[]).map(({ field_1: otherFile, field_3: column }) =>
    column && !otherFile?.length ? chunkOf(column) : undefined,
  );
  const start = Math.min(chunks[0]?.start ?? 0, fileBytes - 1);
  return { index, rows: Number(group.field_3), start, chunks, description };
}

function chunkOf(column: ThriftStruct): ColumnChunk {
  const { field_4: codec, field_5: entries, field_6: expandedBytes, field_7: storedBytes } = column;
  const { field_9: dataOffset, field_11: dictionaryOffset, field_12: statistics } = column;
  // Writers give 0 for a page that is not there.
  const offsets = [dictionaryOffset, dataOffset].map(Number).filter((offset) => offset > 0);
  const start = offsets.length > 0 ? Math.min(...offsets) : 0;
  return {
    start,
    end: start + Number(storedBytes),
    codec: CompressionCodecs[codec],
    entries: Number(entries),
    expandedBytes: Number(expandedBytes),
    statistics: statistics && statisticsOf(statistics),
  };
}

function statisticsOf(statistics: ThriftStruct): Statistics {
  const { field_1: legacyMax, field_2: legacyMin, field_3: nulls, field_5: max, field_6: min } = statistics;
  const isLegacy = min === undefined && max === undefined;
  return {
    nulls: nulls === undefined ? undefined : Number(nulls),
    min: isLegacy ? legacyMin : min,
    max: isLegacy ? legacyMax : max,
    isMaxExact: statistics.field_7 === true,
    isLegacy,
  };
}
