import type { CsvOptions, CsvSchema, CsvType } from "../../plan/csv-options.ts";
import { type FileBytes, HEAD_BYTES } from "../read/file-bytes.ts";
import { badInput, invalidBytes, quoted, RecordFault, recordLimitBytes, recordTooLong } from "../read/input-errors.ts";
import { CR, LF, offsetOfLine } from "../read/line-blocks.ts";
import type { TextContent } from "../read/text-content.ts";
import { decoderFor } from "../read/text-decoding.ts";
import { absentColumnsOf, type CsvColumn, columnsOf } from "./columns.ts";
import { dateOrderOf } from "./dates.ts";
import { fieldsLineOf } from "./fields-line.ts";
import { headerBelowTitle, rowAboveHeader, sampleFromNames } from "./header.ts";
import { decimalMarkOf } from "./numbers.ts";
import { type CsvRecord, endsWithBackslash, filledWidth } from "./parser.ts";
import { OPEN_QUOTE_ADVICE, quoteChecker } from "./quote-faults.ts";
import {
  bestSample,
  type CsvHead,
  type CsvSample,
  CTRL_A,
  candidateSamples,
  refuseOtherDelimiter,
  rulesOut,
  sampleWith,
} from "./sample.ts";
import type { CsvSyntax } from "./syntax.ts";
import type { Spelling } from "./values.ts";

/** The columns of one file's rows. */
interface CsvShape {
  /** Nothing, when rows are arrays. */
  readonly columns?: readonly CsvColumn[];
  /** The schema's columns that only newer files have. */
  readonly absentColumns: readonly string[];
  /** The header's last cells, which have no name, and no value at the top of the file. */
  readonly unnamedColumns: number;
  /** The most cells in a row: more than there are columns, in a file whose lines end with a delimiter. */
  readonly width: number;
  /** No row at the top of the file has the header's width, so the header is at fault and not the rows. */
  readonly fitsNoRow: boolean;
  /** Where rows are arrays, the cells in a row at the top of the file that has no backslash to change the count. */
  readonly usualWidth?: number;
}

/** How one file is to be read. Plain data. */
export interface CsvDialect extends CsvShape {
  readonly syntax: CsvSyntax;
  readonly hasHeader: boolean;
  /** The names in a log's `#Fields` line. */
  readonly loggedFields?: readonly string[];
  /** Only the file's name suggests that a backslash escapes, so a cell whose value depends on that is refused. */
  readonly doubtsBackslashes: boolean;
  readonly emptyRows: "skip" | "keep" | "refuse";
  readonly spelling: Spelling;
}

export interface CsvLayout {
  readonly newline: number;
  readonly bodyStart: number;
  readonly csv: CsvDialect;
}

const SEPARATOR_LINE = /^("?)sep=([^\r\n"])"?[,;\t]*(?:[\r\n]+(.*)|$)/i;

export async function detectCsvLayout(content: TextContent, options: CsvOptions, file: FileBytes): Promise<CsvLayout> {
  const limitBytes = recordLimitBytes(options);
  for (let size = HEAD_BYTES; ; size = Math.min(size * 4, limitBytes + HEAD_BYTES)) {
    const bytes = await content.bytes.peek(size);
    const layout = layoutOf(bytes, bytes.length < size, content, options, file);
    if (layout) return layout;
    if (size > limitBytes) throw recordTooLong(0, limitBytes, `A quote may not be closed. ${OPEN_QUOTE_ADVICE} `);
  }
}

/** Nothing, if the first record goes on past these bytes. */
function layoutOf(
  top: Buffer,
  isWholeFile: boolean,
  { encoding, bomBytes }: TextContent,
  options: CsvOptions,
  file: FileBytes,
): CsvLayout | undefined {
  const newline = options.lineEnd?.charCodeAt(0) ?? newlineOf(top, options);
  const lines = {
    bytes: top.subarray(bomBytes, isWholeFile ? undefined : top.lastIndexOf(newline) + 1),
    offset: bomBytes,
  };
  const separator = separatorOf(lines.bytes.toString("latin1", 0, 1024));
  const skipped = Math.max(options.skipLines ?? 0, separator ? 1 : 0);
  const decoder = decoderFor(encoding, options);
  const text = decoder.decode(lines.bytes.subarray(offsetOfLine(lines, newline, skipped) - bomBytes));
  const { path, isSavedPart } = file;
  const head: CsvHead = { path, text, isWholeFile, newline: String.fromCharCode(newline), isSavedPart, options };
  const lineOf = (index: number): number => skipped + text.slice(0, index).split(head.newline).length - 1;
  const offsetOf = (index: number): number =>
    index >= text.length ? bomBytes + lines.bytes.length : offsetOfLine(lines, newline, lineOf(index));

  const schema = ownSchema(options, file);
  const log = fieldsLineOf(head);
  const { syntax, records } = log
    ? sampleWith(head, log.syntax)
    : chooseSample(head, options.delimiter ?? separator, schema, lineOf);
  if (syntax.quote !== false && syntax.delimiter.includes(syntax.quote)) {
    throw badInput(
      path,
      `its delimiter, ${quoted(syntax.delimiter)}, holds the quote. Set another quote, or quote: false.`,
    );
  }
  if (records.length === 0 && !isWholeFile) {
    const isAllBlank = text.length > HEAD_BYTES / 2 && !/[^\s,;|]/.test(text);
    if (!isAllBlank || options.header !== false) return undefined;
  }
  const doubtsBackslashes =
    options.escape === undefined &&
    syntax.escapes === "inQuotes" &&
    !rulesOut(sampleWith(head, syntax), sampleWith(head, { ...syntax, escapes: "nowhere" }));
  const header = options.header === false || log ? undefined : records[0];
  if (header) {
    const misfit = quoteChecker(syntax, doubtsBackslashes, options)(header);
    if (misfit) throw new RecordFault("BAD_INPUT", offsetOf(header.start), `in the header, ${misfit.problem}`);
    if (!decoder.accepts(top.subarray(offsetOf(header.start), offsetOf(header.end)))) {
      throw new RecordFault("BAD_INPUT", offsetOf(header.start), invalidBytes(encoding));
    }
  }

  const rows = (options.schema ? sampleWith(head, syntax).records : records).filter(
    (record) => record.start >= (header?.end ?? 0),
  );
  const names = options.header === false ? undefined : (log?.names ?? header?.cells);
  const shape = shapeOf(names, rows, schema, head, file.knownColumns);
  const csv: CsvDialect = {
    ...shape,
    syntax,
    hasHeader: names !== undefined,
    loggedFields: log?.names,
    doubtsBackslashes,
    emptyRows: options.emptyRows ?? usualEmptyRows(syntax, isSavedPart),
    spelling: spellingOf(rows, shape, syntax, options),
  };
  return { newline, bodyStart: offsetOf(header?.end ?? log?.end ?? 0), csv };
}

/** The delimiter that a first line such as `sep=;` gives. In quotes, that could also be the name of a lone column. */
function separatorOf(top: string): string | undefined {
  const [, quote, separator, nextLine = ""] = SEPARATOR_LINE.exec(top) ?? [];
  return quote && !nextLine.replace(/"[^"]*("|$)/g, "").includes(separator) ? undefined : separator;
}

/**
 * A spreadsheet writes rows of only delimiters where nothing was typed, and a program where every value is null.
 * Programs also write Excel's byte order mark and line ends, so only a save or a database's dump can be told apart.
 */
function usualEmptyRows({ delimiter, escapes }: CsvSyntax, isSavedPart: boolean): CsvDialect["emptyRows"] {
  return isSavedPart || delimiter === CTRL_A || escapes === "everywhere" ? "keep" : "refuse";
}

/** Excel for Mac ends lines with CR, and breaks them inside cells with LF. */
function newlineOf(top: Buffer, { quote = '"', escape: escapeMark, escapeUnquoted = true }: CsvOptions): number {
  const text = top.toString("latin1", 0, HEAD_BYTES);
  const unescaped = escapeMark === "\\" ? text.replace(escapeUnquoted ? /\\./gs : /\\[^\r\n]/g, "cell") : text;
  const parts = quote === false ? [unescaped] : unescaped.split(quote);
  const outsideQuotes = parts
    .map((part, index) => (index % 2 === 0 ? part : "cell"))
    .join("")
    .trimEnd();
  if (/[\r\n]/.test(outsideQuotes)) return outsideQuotes.includes("\n") ? LF : CR;
  return top.includes(LF) || !top.includes(CR) ? LF : CR;
}

/** The schema, less the columns that come from the file's folders. */
function ownSchema({ schema = {} }: CsvOptions, file: FileBytes): CsvSchema {
  const fromFolders = new Set(file.partitionColumns.map(([name]) => name));
  return Object.fromEntries(Object.entries(schema).filter(([name]) => !fromFolders.has(name)));
}

function chooseSample(
  head: CsvHead,
  delimiter: string | undefined,
  schema: CsvSchema,
  lineOf: (index: number) => number,
): CsvSample {
  const { header = true, skipLines } = head.options;
  const samples = candidateSamples(head, delimiter);
  const names = header ? Object.keys(schema) : [];
  const named = names.length > 0 ? sampleFromNames(samples, names) : undefined;
  if (named && skipLines === undefined) refuseRowAbove(head, named, schema, lineOf);
  if (named) return named;
  const chosen = bestSample(head, samples);
  const mayHaveTitle = header && skipLines === undefined && !head.isSavedPart && chosen.records.length > 0;
  const realHeader = mayHaveTitle ? headerBelowTitle(chosen, samples) : undefined;
  if (!realHeader && delimiter === undefined) refuseOtherDelimiter(head, chosen, samples);
  if (!realHeader) return chosen;
  const [{ start, end }] = chosen.records;
  const above = lineOf(realHeader.start);
  throw badInput(
    head.path,
    `line ${lineOf(start) + 1}, ${quoted(head.text.slice(start, end).trim())}, looks like a title or group names above a header on ` +
      `line ${above + 1}. Set skipLines: ${above}; or skipLines: 0, if it is the header.`,
  );
}

/** What lies above the header is passed over, so it must not be data. */
function refuseRowAbove(head: CsvHead, table: CsvSample, schema: CsvSchema, lineOf: (index: number) => number): void {
  const [header] = table.records;
  const { records } = sampleWith({ ...head, text: head.text.slice(0, header.start) }, table.syntax);
  const row = rowAboveHeader(records, header, schema, head.options);
  if (row === undefined) return;
  const above = lineOf(header.start);
  throw badInput(
    head.path,
    `line ${lineOf(row.start) + 1}, ${quoted(head.text.slice(row.start, row.end).trim())}, could be a title or a row, and ` +
      `the header is on line ${above + 1}. If what is above the header is not data, set skipLines: ${above}. Otherwise move the header to the top.`,
  );
}

function shapeOf(
  header: readonly string[] | undefined,
  rows: readonly CsvRecord[],
  schema: CsvSchema,
  head: CsvHead,
  knownColumns: readonly string[] | undefined,
): CsvShape {
  if (head.options.header === false && !head.options.schema) {
    const usualWidth = rows.findLast(({ cells }) => cells.length > 1 && !cells.some(endsWithBackslash))?.cells.length;
    return { absentColumns: [], unnamedColumns: 0, width: Number.POSITIVE_INFINITY, fitsNoRow: false, usualWidth };
  }
  const cells = header ?? Object.keys(schema);
  // A delimiter at the end of every line, or columns that a spreadsheet only formatted, hold nothing.
  const named = cells.findLastIndex((_, index) => Object.hasOwn(schema, `_c${index}`)) + 1;
  const used = rows.reduce((most, row) => Math.max(most, filledWidth(row.cells)), Math.max(named, filledWidth(cells)));
  const names = head.isSavedPart ? cells : cells.slice(0, used);
  const narrowest = rows.reduce((least, row) => Math.min(least, row.cells.length), rows[0]?.cells.length ?? 0);
  const width = Math.max(cells.length, narrowest);
  const absentColumns = absentColumnsOf(names, schema, knownColumns);
  const present = Object.fromEntries(Object.entries(schema).filter(([name]) => !absentColumns.includes(name)));
  const leastCells = head.options.onShortRow === "pad" ? 0 : names.length;
  const fits = (row: CsvRecord): boolean => row.cells.length >= leastCells && filledWidth(row.cells) <= names.length;
  return {
    columns: columnsOf(names, present, head),
    absentColumns,
    unnamedColumns: cells.length - names.length,
    width,
    fitsNoRow: rows.length > 1 && !rows.some(fits),
  };
}

function spellingOf(
  records: readonly CsvRecord[],
  { columns = [], width }: CsvShape,
  syntax: CsvSyntax,
  options: CsvOptions,
): Spelling {
  // The cells of a malformed row may belong to other columns, so they prove nothing.
  const leastCells = options.onShortRow === "pad" ? 0 : columns.length;
  const rows = records.filter(
    ({ cells, quoteFault }) => !quoteFault && cells.length >= leastCells && cells.length <= width,
  );
  const cellsOf = (...types: CsvType[]): string[] =>
    columns
      .flatMap(({ type }, index) => (types.includes(type) ? rows.map(({ cells }) => cells[index]?.trim() ?? "") : []))
      .filter((text) => !options.nullValues?.includes(text));
  const numbers = cellsOf("number", "integer", "bigint").filter((text) => /[.,]/.test(text));
  return {
    decimal: options.decimal ?? decimalMarkOf(numbers),
    // Semicolons are the delimiter where the comma is the decimal mark.
    pointIsUsual: !syntax.delimiter.startsWith(";") && !numbers.some((text) => text.includes(",")),
    dateOrder: options.dateOrder ?? dateOrderOf(cellsOf("date", "day", "timestamp(us)", "timestamp(ns)")),
  };
}
