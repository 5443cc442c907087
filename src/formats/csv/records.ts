import type { CsvOptions } from "../../plan/csv-options.ts";
import type { FieldNeeds } from "../../plan/field-needs.ts";
import type { PartitionColumns } from "../../plan/file-scan.ts";
import { invalidBytes, RecordFault, type RejectRecord, recordTooLong } from "../read/input-errors.ts";
import { type LineBlock, lineBlocks, linesOf, offsetOfLine } from "../read/line-blocks.ts";
import { loadWindow, missesTooOften, WINDOW_BYTES } from "../read/scan-window.ts";
import { decoderFor } from "../read/text-decoding.ts";
import type { OpenSplit } from "../read/text-layout.ts";
import type { CsvDialect } from "./dialect.ts";
import { indexOfOtherFields } from "./fields-line.ts";
import { CsvParser, type CsvRecord, isBlank, type LineState } from "./parser.ts";
import { OPEN_QUOTE_ADVICE, unclosedMisfit } from "./quote-faults.ts";
import { compileRowScanner, type RowScanner } from "./row-compiler.ts";
import { rowBuilder, rowFields } from "./rows.ts";
import { BACKSLASH } from "./syntax.ts";
import { Misfit } from "./values.ts";

const EMPTY_ROW =
  'every cell of the row is empty. If it is a row of missing values, as pandas or DuckDB writes one, set emptyRows: "keep"; ' +
  'if it is a gap, as a spreadsheet or an editor leaves one, set emptyRows: "skip".';
const OTHER_FIELDS =
  "this #Fields line names other columns than the first one. Cut the file in two at this line, or read its rows as " +
  "arrays, with header: false and no schema.";
const ENDS_ESCAPED = "the file ends with an escaped line end, so it may be cut short.";
/** In these, a byte below 128 is always the ASCII character. */
const SCANNED_ENCODINGS = ["utf-8", "windows-1252"];

export interface CsvSplit extends OpenSplit {
  readonly dialect: CsvDialect;
  readonly lineState: LineState;
  readonly partitionColumns: PartitionColumns;
}

/** The rows that start in the split, the last of them to its end. */
export async function* csvRecords(
  split: CsvSplit,
  options: CsvOptions,
  reject: RejectRecord,
  fields: FieldNeeds = true,
): AsyncGenerator<unknown[]> {
  const { bytes, layout, range, dialect } = split;
  const decoder = decoderFor(layout.encoding, options);
  const parser = new CsvParser(dialect.syntax, split.lineState);
  const buildRow = rowBuilder(dialect, options, split.partitionColumns);
  const scanner = SCANNED_ENCODINGS.includes(layout.encoding)
    ? compileRowScanner(dialect, options, rowFields(dialect, options, split.partitionColumns), fields)
    : undefined;
  const notText = new Misfit(invalidBytes(layout.encoding));
  /** The record that goes on past the last block, if it started in this split. */
  let open: { record: CsvRecord; offset: number; lines: number; isText: boolean; text: string } | undefined;
  const readsOn = (): boolean => open !== undefined;

  const checkLength = (record: CsvRecord, end: number): void => {
    if (open?.record === record && end - record.start > range.limitBytes) {
      throw recordTooLong(open.offset, range.limitBytes, `A quote may not be closed. ${OPEN_QUOTE_ADVICE} `);
    }
  };

  const rowsOf = (block: LineBlock, isText: boolean, rows: unknown[] = []): unknown[] => {
    const text = decoder.decode(block.bytes);
    const base = parser.position;
    const linesOfText = (start: number, end?: number): string[] => text.slice(start, end).split(dialect.syntax.newline);
    // Each search goes on from the line of the last, since every row of a block may be bad.
    let last = { index: 0, offset: block.offset };
    const offsetAt = (index: number): number => {
      const lines = linesOfText(last.index, index);
      const rest = { bytes: block.bytes.subarray(last.offset - block.offset), offset: last.offset };
      const offset = offsetOfLine(rest, layout.newline, lines.length - 1);
      last = { index: index - lines[lines.length - 1].length, offset };
      return offset;
    };
    const textOf = (record: CsvRecord, end: number): string =>
      open?.record === record ? open.text + text.slice(0, end - base) : text.slice(record.start - base, end - base);
    const offsetOf = (record: CsvRecord): number =>
      open?.record === record ? open.offset : offsetAt(record.start - base);

    const otherFields = dialect.loggedFields && dialect.columns ? indexOfOtherFields(text, dialect.loggedFields) : -1;
    if (otherFields >= 0) throw new RecordFault("BAD_INPUT", offsetAt(otherFields), OTHER_FIELDS);

    if (open) open.isText &&= isText;
    for (const record of parser.parse(text, block.offset >= range.end && open ? 1 : undefined)) {
      const isEmpty = isBlank(record);
      if (record.start < 0 || (isEmpty && isPassedOver(record, dialect))) continue;
      if (isEmpty && dialect.emptyRows === "refuse") throw new RecordFault("BAD_INPUT", offsetOf(record), EMPTY_ROW);
      checkLength(record, record.end);
      let row = buildRow(record);
      const isFatal = row instanceof Misfit && row.isFatal;
      if (!(open?.record === record ? open.isText : isText) && !(isFatal && record.spansLines)) row = notText;
      if (!(row instanceof Misfit)) rows.push(row);
      else if (row.isFatal) throw new RecordFault("BAD_INPUT", offsetOf(record), row.problem);
      else
        reject(
          row.problem,
          () => offsetOf(record),
          () => textOf(record, record.end),
        );
    }

    const record = parser.openRecord;
    if (!record || record.start < 0) open = undefined;
    else if (open?.record === record) open = { ...open, lines: open.lines + 1, text: open.text + text };
    else {
      const lines = linesOfText(record.start - base, -1).length;
      open = { record, offset: offsetOf(record), lines, isText, text: textOf(record, parser.position) };
    }
    if (record) checkLength(record, parser.position);
    return rows;
  };

  /** The scanner reads the rows that it can, and `rowsOf` each line between them. */
  const scannedRowsOf = ({ bytes, offset }: LineBlock, scan: RowScanner): unknown[] => {
    loadWindow(bytes, layout.newline, layout.encoding === "utf-8" ? undefined : decoder.decode(bytes));
    // The scanner knows no escapes, so it stops before the row that holds the next backslash.
    let stop = dialect.syntax.escapes === "nowhere" ? bytes.length : -1;
    const rows: unknown[] = [];
    for (let at = 0, misses = 0; at < bytes.length; misses++) {
      if (stop < at) stop = bytes.indexOf(BACKSLASH, at);
      if (stop < 0) stop = bytes.length;
      if (parser.state === "between") at = scan(at, stop, rows);
      if (at >= bytes.length) break;
      const end = missesTooOften(misses, rows.length)
        ? bytes.length
        : bytes.indexOf(layout.newline, at) + 1 || bytes.length;
      rowsOf({ bytes: bytes.subarray(at, end), offset: offset + at }, true, rows);
      at = end;
    }
    return rows;
  };

  for await (const block of lineBlocks(bytes, range, readsOn)) {
    if (decoder.accepts(block.bytes)) {
      const isScanned = scanner && block.offset < range.end && block.bytes.length <= WINDOW_BYTES;
      yield isScanned ? scannedRowsOf(block, scanner) : rowsOf(block, true);
      continue;
    }
    for (const line of linesOf(block, layout.newline)) {
      if (line.offset < range.end || readsOn()) yield rowsOf(line, decoder.accepts(line.bytes));
    }
  }
  if (!open) return;
  const { record, offset, lines, text } = open;
  if (parser.state === "escaped")
    return reject(
      ENDS_ESCAPED,
      () => offset,
      () => text,
    );
  const misfit = unclosedMisfit(record, lines, dialect.syntax, options);
  if (misfit.isFatal) throw new RecordFault("BAD_INPUT", offset, misfit.problem);
  reject(
    misfit.problem,
    () => offset,
    () => text,
  );
}

/** Whether a blank record is not a row. An empty line can only be a row of a table that has one column. */
function isPassedOver({ cells }: CsvRecord, { emptyRows, columns, usualWidth = 1, width }: CsvDialect): boolean {
  if (emptyRows === "skip") return true;
  if (emptyRows === "keep") return cells.length === 1 && (columns?.length ?? 1) > 1;
  // A program that writes a row of missing values gives it the table's width.
  if (columns) return columns.length === 0 || cells.length < columns.length || cells.length > width;
  return cells.length === 1 && usualWidth > 1;
}
