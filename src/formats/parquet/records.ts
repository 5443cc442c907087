import { BATCH_BYTES, BATCH_RECORDS } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import type { FileScan } from "../../plan/file-scan.ts";
import { rulesOut } from "../../plan/row-condition.ts";
import type { ReadContext } from "../file-format.ts";
import type { FileBytes } from "../read/file-bytes.ts";
import { assemblerFor } from "./assembly.ts";
import { ChunkFetcher } from "./chunks.ts";
import { damaged } from "./footer.ts";
import { LeafReader } from "./leaf-reader.ts";
import { pagesOf } from "./pages.ts";
import type { Leaf } from "./projection.ts";
import type { ColumnChunk, RowGroup } from "./row-groups.ts";
import { select } from "./selection.ts";
import type { ParquetSplit } from "./splits.ts";
import { knownOfRows } from "./statistics.ts";
import { carrierMaker } from "./stored-batch.ts";

/** The scan's conditions are tried on this many batches at once. */
const BATCHES_IN_SPAN = 8;

/** The rows of the row groups that start in the split, less some that the scan's conditions rule out. */
export async function* parquetRecords(
  scan: FileScan,
  split: ParquetSplit,
  file: FileBytes,
  context: ReadContext,
): AsyncGenerator<unknown[]> {
  if (file.size === 0) return;
  const { footer, projection, groups, skippedGroups } = await select(scan, split, file);
  context.count("rowGroupsSkipped", skippedGroups);
  if (groups.length === 0) return;
  const { leaves } = projection;
  let current = groups[0];
  try {
    const chunks = groups.map((group) => {
      current = group;
      return chunksOf(group, leaves);
    });
    const fetcher = new ChunkFetcher(file, chunks);
    const readers = leaves.map((leaf) => new LeafReader(leaf));
    const assemble = assemblerFor(projection);
    const makeCarriers = split.mergedType ? undefined : carrierMaker(scan, footer, file, projection);
    const wantedForm = makeCarriers ? "stored" : "values";
    const readerOf = new Map(leaves.map((leaf, position) => [leaf, readers[position]]));
    // Where the filters rule out row groups, the rows are likely to be in order, so they may rule out spans too.
    const isRuledOut = (group: RowGroup, rows: number): boolean =>
      skippedGroups > 0 &&
      rulesOut(
        scan.conditions ?? [],
        knownOfRows(group, footer, projection, (leaf) => readerOf.get(leaf)?.extremesAhead(rows)),
      );
    for (const [index, group] of groups.entries()) {
      current = group;
      context.count("rowGroupsRead", 1);
      for (const [position, bytes] of fetcher.open(index).entries()) {
        const { element, levels } = leaves[position];
        readers[position].open(pagesOf(bytes, chunks[index][position], element, levels));
      }
      const batchRows = batchRowsOf(group, chunks[index]);
      const spanRows = BATCHES_IN_SPAN * batchRows;
      let isWanted = true;
      for (let done = 0; done < group.rows; done += batchRows) {
        const rows = Math.min(batchRows, group.rows - done);
        // The first batch opens the pages that the others are judged by.
        if (done % spanRows === batchRows) isWanted = !isRuledOut(group, Math.min(spanRows, group.rows - done));
        await Promise.all(readers.map((reader) => reader.load(rows, isWanted ? wantedForm : "nothing")));
        const [refusal] = readers.flatMap(({ refusal }) => refusal ?? []).sort((a, b) => a.row - b.row);
        // A job that needs only the rows before a refused value, as `take` may, does not fail.
        const wholeRows = isWanted ? (refusal?.row ?? rows) : 0;
        if (wholeRows > 0 && makeCarriers) {
          const columns = readers.map((reader) => reader.stored());
          yield* makeCarriers(columns, rows);
        } else if (wholeRows > 0) {
          yield assemble(readers, wholeRows);
        }
        if (refusal) throw refusal.error;
        // A job that takes only its first rows has left by now.
        if (done === 0) fetcher.fetchAfter(index);
      }
    }
  } catch (error) {
    if (error instanceof HibanaError || file.isAborted) throw error;
    throw damaged(file, `row group ${current.index} at byte ${current.start}`, error);
  }
}

function chunksOf({ chunks, rows }: RowGroup, leaves: readonly Leaf[]): ColumnChunk[] {
  // Where no column is read, nothing else would notice a damaged count of rows.
  if (chunks.length > 0 && chunks.every((chunk) => chunk && chunk.entries < rows)) {
    throw new Error("a column has fewer rows than its row group");
  }
  return leaves.map(({ column }) => {
    const chunk = chunks[column];
    if (!chunk) throw new Error("a column is encrypted, or kept in another file");
    return chunk;
  });
}

function batchRowsOf({ rows }: RowGroup, chunks: readonly ColumnChunk[]): number {
  const weight = chunks.reduce((sum, { expandedBytes, entries }) => sum + expandedBytes + entries, 0);
  return Math.max(1, Math.min(BATCH_RECORDS, Math.floor((BATCH_BYTES * rows) / weight)));
}
