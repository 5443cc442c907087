import type { CsvOptions, CsvType } from "../../plan/csv-options.ts";
import type { PartitionColumns } from "../../plan/file-scan.ts";
import { quoted } from "../read/input-errors.ts";
import { rowMaker } from "../read/row-maker.ts";
import type { CsvDialect } from "./dialect.ts";
import { type CsvRecord, endsWithBackslash, filledWidth } from "./parser.ts";
import { HIDES_ROWS, mayHaveLiteralQuotes, mayHideRows, quoteChecker, usuallyQuotes } from "./quote-faults.ts";
import { type CellConverter, cellConverter, FOLDER_SPELLING, Misfit } from "./values.ts";

/** Gives the record's row, or a `Misfit`. */
export type RowBuilder = (record: CsvRecord) => unknown;

export interface RowField {
  readonly name: string;
  readonly type: CsvType;
  /** Nothing, where the value is the text as it stands. */
  readonly convert: CellConverter | undefined;
  /** The text of a field that the file has no column for: a folder's value, or null. */
  readonly added: string | null | undefined;
}

/** The fields of a row that is an object: the file's columns, then those that are added. */
export function rowFields(dialect: CsvDialect, options: CsvOptions, partitionColumns: PartitionColumns): RowField[] {
  const { columns = [], absentColumns, spelling } = dialect;
  const types = new Map(Object.entries(options.schema ?? {}));
  const fieldOf = (name: string, added?: string | null): RowField => {
    const type = types.get(name) ?? "string";
    const isInFile = added === undefined;
    const isPlainText = type === "string" && !(options.nullValues && isInFile);
    const convert = isPlainText ? undefined : cellConverter(type, isInFile ? spelling : FOLDER_SPELLING, options);
    return { name, type, convert, added };
  };
  const fromFolders = partitionColumns.filter(([name]) => !columns.some((column) => column.name === name));
  return [
    ...columns.map(({ name }) => fieldOf(name)),
    ...absentColumns.map((name) => fieldOf(name, null)),
    ...fromFolders.map(([name, value]) => fieldOf(name, value)),
  ];
}

export function rowBuilder(dialect: CsvDialect, options: CsvOptions, partitionColumns: PartitionColumns): RowBuilder {
  const { columns, syntax } = dialect;
  const checkQuotes = quoteChecker(syntax, dialect.doubtsBackslashes, options);
  const { nullValues } = options;
  if (!columns) {
    const values = partitionColumns.map(([, value]) => value);
    const dumpWidth = options.escape === undefined && !usuallyQuotes(syntax) ? dialect.usualWidth : undefined;
    return (record) => {
      const misfit = record.quotedCells > 0 ? checkQuotes(record) : undefined;
      if (misfit) return misfit;
      if (dumpWidth !== undefined && record.cells.length !== dumpWidth && record.cells.some(endsWithBackslash)) {
        return raggedRow(record, dumpWidth, dialect, options);
      }
      const cells = withNulls(record);
      return (nullValues ? cells.map((cell) => (nullValues.includes(cell as string) ? null : cell)) : cells).concat(
        values,
      );
    };
  }

  const fields = rowFields(dialect, options, partitionColumns);
  const addedFields = fields.slice(columns.length);
  const names = fields.map(({ name }) => name);
  const makeRow = rowMaker(names);
  const conversions = fields.flatMap(({ convert }, index) => (convert ? [{ index, convert }] : []));

  return (record) => {
    const misfit = record.quotedCells > 0 ? checkQuotes(record) : undefined;
    if (misfit) return misfit;
    if (record.cells.length !== columns.length) {
      const ragged = fitToWidth(record, columns.length, dialect, options);
      if (ragged) return ragged;
    }
    const cells = withNulls(record);
    for (const { added } of addedFields) cells.push(added);
    for (const { index, convert } of conversions) {
      const cell = cells[index] as string | null;
      if (cell === null) continue;
      const value = convert(cell);
      if (value instanceof Misfit) {
        // A cell that takes in other rows is the true cause, and skipping it would hide them.
        if (cell.includes(syntax.newline) && cell.includes(syntax.delimiter) && record.spansLines) return HIDES_ROWS;
        return new Misfit(`${quoted(cell)} in column ${quoted(names[index])} ${value.problem}`, value.isFatal);
      }
      cells[index] = value;
    }
    return makeRow(cells);
  };
}

function withNulls({ cells, nulls }: CsvRecord): unknown[] {
  const values: unknown[] = cells;
  if (nulls) for (const index of nulls) values[index] = null;
  return values;
}

/** Gives the record this many cells, if that loses nothing and the file or the options allow it; or says why not. */
function fitToWidth(record: CsvRecord, count: number, dialect: CsvDialect, options: CsvOptions): Misfit | undefined {
  const { cells } = record;
  const { syntax, width, unnamedColumns } = dialect;
  const pads = options.onShortRow === "pad";
  const fits = cells.length < count ? pads : cells.length <= width && filledWidth(cells) <= count;
  if ((!fits || cells.length < count) && mayHideRows(record, syntax, count)) return HIDES_ROWS;
  if (!fits && cells.length === count + unnamedColumns) {
    const name = `_c${filledWidth(cells) - 1}`;
    const problem = "the row has a value in a column that has no name, and is empty at the top of the file.";
    return new Misfit(`${problem} To read it, add ${name}: "string" to the schema.`, true);
  }
  if (!fits) return raggedRow(record, count, dialect, options);
  while (cells.length < count) cells.push("");
  cells.length = count;
  return undefined;
}

function raggedRow(record: CsvRecord, expected: number, dialect: CsvDialect, options: CsvOptions): Misfit {
  const { syntax, fitsNoRow } = dialect;
  const count = record.cells.length;
  const cells = count === 1 ? "1 cell" : `${count} cells`;
  const problem = `the row has ${cells}, not ${expected}, with delimiter: ${quoted(syntax.delimiter)}.`;
  const doubtsQuotes = record.quotedCells > 0 && mayHaveLiteralQuotes(syntax, options);
  if (count < expected && doubtsQuotes && record.cells.some((cell) => cell.includes(syntax.delimiter))) {
    const remedy = `If the file's quotes are plain text, set quote: false; if they enclose cells, set quote: '"'.`;
    return new Misfit(`${problem} ${remedy}`, true);
  }
  if (options.escape === undefined && record.cells.some(endsWithBackslash)) {
    const remedy = `If a backslash escapes the next character, as in a database dump, set escape: "\\\\"; if not, set escape: '"'.`;
    return new Misfit(`${problem} ${remedy}`, true);
  }
  const asArrays = `set header: false${options.schema ? " and no schema" : ""}`;
  const remedy =
    count < expected
      ? 'If its last cells are meant to be empty, set onShortRow: "pad".'
      : `A cell that holds the delimiter needs quotes. To read rows of any length as arrays, ${asArrays}.`;
  return new Misfit(
    `${problem} ${fitsNoRow ? "Nor does any row at the top of the file fit. " : ""}${remedy}`,
    fitsNoRow,
  );
}
