import { type ColumnMetaData, type FileMetaData, parquetMetadata, type RowGroup } from "hyparquet";
import { HibanaError, messageOf } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { FileBytes } from "../read/file-bytes.ts";
import { badInput } from "../read/input-errors.ts";

/** Holds the whole footer of most files. */
const FIRST_FETCH_BYTES = 64 * 1024;
const TRAILER_BYTES = 8;
const LARGEST_FOOTER_BYTES = 256 * MB;

export async function readFooter(file: FileBytes, firstFetchBytes: number = FIRST_FETCH_BYTES): Promise<FileMetaData> {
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
  try {
    return parquetMetadata(new Uint8Array(tail.subarray(-footerBytes)).buffer, { geoparquet: false });
  } catch (error) {
    throw damaged(file, "its footer", error);
  }
}

export function damaged(file: FileBytes, where: string, cause: unknown): HibanaError {
  return badInput(
    file.path,
    `${where} is damaged or not supported (${messageOf(cause)}). Write the file again.`,
    cause,
  );
}

export function chunkRange(column: ColumnMetaData): { start: number; end: number } {
  // Writers give 0 for a page that is not there.
  const offsets = [column.dictionary_page_offset, column.data_page_offset].map(Number).filter((offset) => offset > 0);
  const start = offsets.length > 0 ? Math.min(...offsets) : 0;
  return { start, end: start + Number(column.total_compressed_size) };
}

/** A split owns the row groups that start inside it. */
export function rowGroupStart(group: RowGroup, fileBytes: number): number {
  const column = group.columns[0]?.meta_data;
  return column ? Math.min(chunkRange(column).start, fileBytes - 1) : 0;
}

/** Moves each cut to the nearest start of a row group. */
export async function rowGroupCuts(file: FileBytes, cuts: readonly number[]): Promise<number[]> {
  const groups = (await readFooter(file)).row_groups.filter((group) => group.num_rows > 0n);
  const starts = groups.map((group) => rowGroupStart(group, file.size));
  if (starts.some((start, index) => index > 0 && start <= starts[index - 1])) return [];
  const edges = [0, ...starts.slice(1), file.size];
  const moved = new Set<number>();
  let index = 0;
  for (const cut of cuts) {
    while (index + 1 < edges.length && edges[index + 1] - cut < cut - edges[index]) index++;
    moved.add(edges[index]);
  }
  return [...moved].filter((cut) => cut > 0 && cut < file.size);
}
