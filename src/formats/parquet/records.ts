import { parquetSchema, type RowGroup, type SchemaTree } from "hyparquet";
import { BATCH_BYTES, BATCH_RECORDS } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import type { ParquetOptions } from "../../plan/parquet-options.ts";
import type { FileBytes } from "../read/file-bytes.ts";
import { badInput, quoted, quotedList } from "../read/input-errors.ts";
import { rowMaker } from "../read/row-maker.ts";
import { type FieldReader, fieldReader, leafPaths } from "./assembly.ts";
import { calendarsOf } from "./calendar.ts";
import { chunkStreams } from "./chunks.ts";
import { chunkRange, damaged, readFooter, rowGroupStart } from "./footer.ts";
import { LeafCursor } from "./leaf.ts";
import type { ParquetSplit } from "./merge.ts";
import { pagesOf } from "./pages.ts";
import { rowTypeOf } from "./row-type.ts";
import type { ValueSource } from "./times.ts";
import { leafValues } from "./values.ts";
import { widener } from "./widening.ts";

/** A field of the records: one of the file's columns, or a folder's value. */
type Field = { readonly name: string; readonly node?: SchemaTree; readonly value?: string | null };

/** The rows of the row groups that start in the split. */
export async function* parquetRecords(
  file: FileBytes,
  split: ParquetSplit,
  options: ParquetOptions,
): AsyncGenerator<unknown[]> {
  if (file.size === 0) return;
  const metadata = await readFooter(file);
  let where = "its schema";
  try {
    const root = parquetSchema(metadata);
    const source = { path: file.path, options, calendars: calendarsOf(metadata, options) };
    const { mergedType } = split;
    const fields = fieldsOf(root, file, options, mergedType !== undefined);
    const widen = mergedType && widener(rowTypeOf(metadata, file, options), mergedType, file.path);
    for (const [index, group] of metadata.row_groups.entries()) {
      const start = rowGroupStart(group, file.size);
      where = `row group ${index} at byte ${start}`;
      if (start < split.start || start >= split.end || group.num_rows <= 0n) continue;
      for await (const rows of groupRows(file, group, root, fields, source)) yield widen ? rows.map(widen) : rows;
    }
  } catch (error) {
    throw error instanceof HibanaError || file.isAborted ? error : damaged(file, where, error);
  }
}

function fieldsOf(root: SchemaTree, file: FileBytes, { columns }: ParquetOptions, mayLackColumns: boolean): Field[] {
  const fields = new Map<string, Field>();
  for (const node of root.children) {
    const { name } = node.element;
    if (fields.has(name) && (columns?.includes(name) ?? true)) {
      throw badInput(file.path, `it has two columns named ${quoted(name)}. Leave them out with columns.`);
    }
    fields.set(name, { name, node });
  }
  for (const [name, value] of file.partitionColumns) {
    if (!fields.has(name)) fields.set(name, { name, value });
  }
  return [...new Set(columns ?? fields.keys())].flatMap((name) => {
    const field = fields.get(name);
    if (field || mayLackColumns) return field ?? [];
    throw badInput(
      file.path,
      `it has no column ${quoted(name)}. Choose columns from ${quotedList([...fields.keys()])}.`,
    );
  });
}

async function* groupRows(
  file: FileBytes,
  group: RowGroup,
  root: SchemaTree,
  fields: readonly Field[],
  source: ValueSource,
): AsyncGenerator<unknown[]> {
  const wanted = new Set(fields.map(({ node }) => node));
  const leaves = leafPaths(root, []).flatMap((path, index) => {
    if (path.length === 1 || !wanted.has(path[1])) return [];
    const { meta_data: column, file_path: elsewhere } = group.columns[index];
    if (!column || elsewhere) throw new Error("a column is encrypted, or kept in another file");
    return [{ path, column, node: path[path.length - 1] }];
  });
  const streams = chunkStreams(
    file,
    leaves.map(({ column }) => chunkRange(column)),
  );
  const cursors = new Map<SchemaTree, LeafCursor>();
  for (const [index, { path, column, node }] of leaves.entries()) {
    const isRepeated = path.slice(1).some(({ element }) => element.repetition_type === "REPEATED");
    const { convert } = leafValues(node.element, source);
    cursors.set(node, new LeafCursor(pagesOf(streams[index], column, path), convert, isRepeated));
  }
  const readers = fields.map(({ node, value }): FieldReader => (node ? fieldReader(node, cursors) : () => value));
  const makeRow = rowMaker(fields.map(({ name }) => name));

  const rowCount = Number(group.num_rows);
  const weight = leaves.reduce(
    (sum, { column }) => sum + Number(column.total_uncompressed_size + column.num_values),
    0,
  );
  const batchRows = Math.max(1, Math.min(BATCH_RECORDS, Math.floor((BATCH_BYTES * rowCount) / weight)));
  const cells: unknown[] = readers.map(() => null);
  for (let done = 0; done < rowCount; done += batchRows) {
    const count = Math.min(batchRows, rowCount - done);
    await Promise.all([...cursors.values()].map((cursor) => cursor.load(count)));
    const rows: unknown[] = [];
    try {
      while (rows.length < count) {
        for (let index = 0; index < readers.length; index++) cells[index] = readers[index]();
        rows.push(makeRow(cells));
      }
    } catch (error) {
      // A job that needs only the rows before a refused value, as `take` may, does not fail.
      if (error instanceof HibanaError && rows.length > 0) yield rows;
      throw error;
    }
    yield rows;
  }
}
