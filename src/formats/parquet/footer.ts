import type { SchemaTree } from "hyparquet";
import { parquetMetadata, parquetSchema } from "hyparquet/src/metadata.js";
import { LRUCache } from "lru-cache";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { FileBytes } from "../read/file-bytes.ts";
import { badInput } from "../read/input-errors.ts";
import { varintOf } from "./bit-packing.ts";
import { type ByteRange, type RowGroup, readRowGroup } from "./row-groups.ts";
import { LONG_LIST, THRIFT, ThriftReader } from "./thrift-reader.ts";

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

/** Where a footer describes some row groups in a row, so that a split need not fetch or parse the others. */
export interface FooterPart {
  readonly footerStart: number;
  readonly list: ByteRange;
  readonly descriptions: ByteRange;
  readonly firstIndex: number;
  readonly count: number;
}

/** The part of a footer that a table's files mostly share. */
type Heading = Pick<Footer, "root" | "notes" | "createdBy">;

/** Holds the whole footer of most files. */
const FIRST_FETCH_BYTES = 64 * 1024;
/** A footer up to this size costs less to fetch whole than as the three ranges of a part. */
const LARGEST_SINGLE_FETCH_BYTES = 256 * 1024;
const TRAILER_BYTES = 8;
const LARGEST_FOOTER_BYTES = 256 * MB;

const ROWS_FIELD = 3;
const ROW_GROUPS_FIELD = 4;
const COLUMN_ORDERS_FIELD = 7;
const TYPE_ORDER_FIELD = 1;

/** The keys are the bytes that each was parsed from. */
const headings = new LRUCache<string, Heading>({ maxSize: MB, sizeCalculation: (_, bytes) => bytes.length + 1 });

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
  const reader = new ThriftReader(bytes);
  const rowGroups: RowGroup[] = [];
  const hasTypeOrder: boolean[] = [];
  let list: ByteRange | undefined;
  let headingBytes = "";
  try {
    for (let field = reader.nextField(0); field !== 0; field = reader.nextField(field)) {
      const from = reader.offset;
      if (field === ROW_GROUPS_FIELD) {
        for (let left = reader.structCount(); left > 0; left--) {
          rowGroups.push(readRowGroup(reader, firstIndex + rowGroups.length, start, file.size));
        }
        list = { start: from, end: reader.offset };
      } else if (field === COLUMN_ORDERS_FIELD) {
        for (let left = reader.structCount(); left > 0; left--) hasTypeOrder.push(readIsTypeOrder(reader));
      } else {
        reader.skip();
        if (field !== ROWS_FIELD) headingBytes += `${field}:${bytes.toString("latin1", from, reader.offset)}`;
      }
    }
    if (!list) throw new Error("it has no list of row groups");
    const heading = headings.get(headingBytes) ?? parseHeading(bytes, list);
    headings.set(headingBytes, heading);
    const { root, notes, createdBy } = heading;
    const listInFile = { start: start + list.start, end: start + list.end };
    return { root, notes, createdBy, hasTypeOrder, rowGroups, start, list: listInFile };
  } catch (error) {
    throw damaged(file, "its footer", error);
  }
}

function readIsTypeOrder(reader: ThriftReader): boolean {
  let isTypeOrder = false;
  for (let field = reader.nextField(0); field !== 0; field = reader.nextField(field)) {
    isTypeOrder ||= field === TYPE_ORDER_FIELD;
    reader.skip();
  }
  return isTypeOrder;
}

/** hyparquet parses the footer without its row groups. */
function parseHeading(bytes: Buffer, list: ByteRange): Heading {
  const rest = withRowGroups(bytes.subarray(0, list.start), 0, Buffer.alloc(0), bytes.subarray(list.end));
  const metadata = parquetMetadata(rest, { geoparquet: false });
  const notes = new Map(metadata.key_value_metadata?.map(({ key, value }) => [key, value ?? ""]));
  return { root: parquetSchema(metadata), notes, createdBy: metadata.created_by ?? "" };
}
