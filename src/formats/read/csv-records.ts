import type { CsvOptions } from "../../plan/csv-options.ts";
import type { PartitionColumns } from "../../plan/file-scan.ts";
import type { CsvDialect } from "./csv-dialect.ts";
import { CsvParser, type CsvRecord, isBlank } from "./csv-parser.ts";
import { rowBuilder } from "./csv-rows.ts";
import { Misfit } from "./csv-values.ts";
import { invalidBytes, RecordFault, type RejectRecord, recordTooLong } from "./input-errors.ts";
import { type LineBlock, lineBlocks, linesOf, offsetOfLine } from "./line-blocks.ts";
import { decoderFor } from "./text-decoding.ts";
import type { OpenSplit } from "./text-layout.ts";

const UNCLOSED =
  'a quoted cell is never closed. The file may be cut short; if it writes quotes as \\", set escape: "\\\\".';

export interface CsvSplit extends OpenSplit {
  readonly dialect: CsvDialect;
  readonly startsInQuotes: boolean;
  readonly partitionColumns: PartitionColumns;
}

/** The rows that start in the split, the last of them to its end. */
export async function* csvRecords(
  split: CsvSplit,
  options: CsvOptions,
  reject: RejectRecord,
): AsyncGenerator<unknown[]> {
  const { bytes, layout, range, dialect } = split;
  const decoder = decoderFor(layout.encoding, options);
  const parser = new CsvParser(dialect.syntax, split.startsInQuotes);
  const buildRow = rowBuilder(dialect, options, split.partitionColumns);
  const notText = new Misfit(invalidBytes(layout.encoding));
  /** The record that goes on past the last block, if it started in this split. */
  let open: { record: CsvRecord; offset: number; lines: number; isText: boolean } | undefined;

  const checkLength = (record: CsvRecord, end: number): void => {
    if (open?.record === record && end - record.start > range.limitBytes) {
      throw recordTooLong(open.offset, range.limitBytes, "A quote may not be closed. ");
    }
  };

  const rowsOf = (block: LineBlock, isText: boolean): unknown[] => {
    const text = decoder.decode(block.bytes);
    const base = parser.position;
    const linesOfText = (start: number, end?: number): string[] => text.slice(start, end).split(dialect.syntax.newline);
    const offsetOf = (record: CsvRecord): number =>
      open?.record === record
        ? open.offset
        : offsetOfLine(block, layout.newline, linesOfText(0, record.start - base).length - 1);

    const rows: unknown[] = [];
    if (open) open.isText &&= isText;
    for (const record of parser.parse(text, block.offset < range.end ? undefined : 1)) {
      if (record.start < 0 || isPassedOver(record, dialect)) continue;
      checkLength(record, record.end);
      const row = (open?.record === record ? open.isText : isText) ? buildRow(record) : notText;
      if (!(row instanceof Misfit)) rows.push(row);
      else if (row.isAmbiguous) throw new RecordFault("BAD_INPUT", offsetOf(record), row.problem);
      else reject(row.problem, () => offsetOf(record));
    }

    const record = parser.openRecord;
    if (!record || record.start < 0) open = undefined;
    else if (open?.record === record) open.lines++;
    else open = { record, offset: offsetOf(record), lines: linesOfText(record.start - base, -1).length, isText };
    if (record) checkLength(record, parser.position);
    return rows;
  };

  for await (const block of lineBlocks(bytes, range, () => open !== undefined)) {
    if (decoder.accepts(block.bytes)) {
      yield rowsOf(block, true);
      continue;
    }
    for (const line of linesOf(block, layout.newline)) {
      if (line.offset < range.end || open) yield rowsOf(line, decoder.accepts(line.bytes));
    }
  }
  if (!open) return;
  // Skipping a cell that has swallowed later lines would drop any number of rows as one.
  const { offset, lines } = open;
  if (lines > 1) throw new RecordFault("BAD_INPUT", offset, UNCLOSED);
  reject(UNCLOSED, () => offset);
}

function isPassedOver(record: CsvRecord, { keepsEmptyRows, columns }: CsvDialect): boolean {
  if (!isBlank(record)) return false;
  return !keepsEmptyRows || (record.cells.length === 1 && (columns?.length ?? 1) > 1);
}
