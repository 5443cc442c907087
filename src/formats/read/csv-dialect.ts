import type { CsvOptions, CsvSchema, CsvType } from "../../plan/csv-options.ts";
import { type CsvColumn, columnsOf } from "./csv-columns.ts";
import { dateOrderOf } from "./csv-dates.ts";
import { decimalMarkOf } from "./csv-numbers.ts";
import type { CsvRecord, CsvSyntax } from "./csv-parser.ts";
import {
  bestSample,
  type CsvHead,
  type CsvSample,
  candidateSamples,
  filledWidth,
  headerBelowTitle,
  sampleFromNames,
  sampleWith,
} from "./csv-sample.ts";
import type { Spelling } from "./csv-values.ts";
import type { FileBytes } from "./file-bytes.ts";
import { badInput, invalidBytes, quoted, RecordFault, recordLimitBytes, recordTooLong } from "./input-errors.ts";
import { CR, LF, offsetOfLine } from "./line-blocks.ts";
import { HEAD_BYTES, type TextContent } from "./text-content.ts";
import { decoderFor } from "./text-decoding.ts";

/** How one file is to be read. Plain data. */
export interface CsvDialect {
  readonly syntax: CsvSyntax;
  /** Nothing, when rows are arrays. */
  readonly columns?: readonly CsvColumn[];
  /** The most cells in a row: more than there are columns, in a file whose lines end with a delimiter. */
  readonly width: number;
  readonly keepsEmptyRows: boolean;
  readonly spelling: Spelling;
}

export interface CsvLayout {
  readonly newline: number;
  readonly bodyStart: number;
  readonly csv: CsvDialect;
}

const SEPARATOR_LINE = /^"?sep=([^\r\n"])"?[,;\t]*(?:\r|\n|$)/i;

export const LOOSE_TEXT =
  'text follows the quote that closes a cell. A quote inside a quoted cell is doubled; if it is \\" here, set escape: "\\\\".';

export async function detectCsvLayout(content: TextContent, options: CsvOptions, file: FileBytes): Promise<CsvLayout> {
  const limitBytes = recordLimitBytes(options);
  for (let size = HEAD_BYTES; ; size = Math.min(size * 4, limitBytes + HEAD_BYTES)) {
    const bytes = await content.bytes.peek(size);
    const layout = layoutOf(bytes, bytes.length < size, content, options, file);
    if (layout) return layout;
    if (size > limitBytes) throw recordTooLong(0, limitBytes, "A quote in the header may not be closed. ");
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
  const newline = newlineOf(top, options);
  const lines = {
    bytes: top.subarray(bomBytes, isWholeFile ? undefined : top.lastIndexOf(newline) + 1),
    offset: bomBytes,
  };
  const separator = file.isSavedPart ? undefined : SEPARATOR_LINE.exec(lines.bytes.toString("latin1", 0, 1024))?.[1];
  const skipped = Math.max(options.skipLines ?? 0, separator ? 1 : 0);
  const decoder = decoderFor(encoding, options);
  const text = decoder.decode(lines.bytes.subarray(offsetOfLine(lines, newline, skipped) - bomBytes));
  const { path, isSavedPart } = file;
  const head: CsvHead = { path, text, isWholeFile, newline: String.fromCharCode(newline), isSavedPart, options };
  const lineOf = (index: number): number => skipped + text.slice(0, index).split(head.newline).length - 1;
  const offsetOf = (index: number): number =>
    index >= text.length ? bomBytes + lines.bytes.length : offsetOfLine(lines, newline, lineOf(index));

  const schema = ownSchema(options, file);
  const { syntax, records } = chooseSample(head, options.delimiter ?? separator, schema, lineOf);
  if (records.length === 0 && !isWholeFile) {
    const isAllBlank = text.length > HEAD_BYTES / 2 && !/[^\s,;|]/.test(text);
    if (!isAllBlank) return undefined;
    if (options.header !== false) throw badInput(path, "it starts with thousands of blank rows. Set skipLines.");
  }
  const header = options.header === false ? undefined : records[0];
  if (header?.hasLooseText) throw new RecordFault("BAD_INPUT", offsetOf(header.start), `in the header, ${LOOSE_TEXT}`);
  if (header && !decoder.accepts(top.subarray(offsetOf(header.start), offsetOf(header.end)))) {
    throw new RecordFault("BAD_INPUT", offsetOf(header.start), invalidBytes(encoding));
  }

  const rows = (options.schema ? sampleWith(head, syntax).records : records).filter(
    (record) => record.start >= (header?.end ?? 0),
  );
  const { columns, width } = shapeOf(
    header,
    rows,
    options.header === false && !options.schema ? undefined : schema,
    head,
  );
  const keepsEmptyRows = (options.emptyRows ?? (isSavedPart ? "keep" : "skip")) === "keep";
  const spelling = spellingOf(rows, columns ?? [], syntax, head);
  return { newline, bodyStart: offsetOf(header?.end ?? 0), csv: { syntax, columns, width, keepsEmptyRows, spelling } };
}

/** Excel for Mac ends lines with CR, and breaks them inside cells with LF. */
function newlineOf(top: Buffer, options: CsvOptions): number {
  const quotedCell = options.escape === "\\" ? /"(?:[^"\\]|\\.?)*("|$)/gs : /"[^"]*("|$)/g;
  const outsideQuotes = top.toString("latin1", 0, HEAD_BYTES).replace(quotedCell, "cell").trimEnd();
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
  if (named) return named;
  const chosen = bestSample(head, samples);
  const mayHaveTitle = header && skipLines === undefined && !head.isSavedPart && chosen.records.length > 0;
  const realHeader = mayHaveTitle ? headerBelowTitle(chosen, samples) : undefined;
  if (!realHeader) return chosen;
  const [{ start, end }] = chosen.records;
  const above = lineOf(realHeader.start);
  throw badInput(
    head.path,
    `line ${lineOf(start) + 1}, ${quoted(head.text.slice(start, end).trim())}, looks like a title above a header on ` +
      `line ${above + 1}. Set skipLines: ${above}; or skipLines: 0, if it is the header.`,
  );
}

function shapeOf(
  header: CsvRecord | undefined,
  rows: readonly CsvRecord[],
  schema: CsvSchema | undefined,
  head: CsvHead,
): Pick<CsvDialect, "columns" | "width"> {
  if (!schema) return { width: Number.POSITIVE_INFINITY };
  const names = header?.cells ?? Object.keys(schema);
  // A delimiter at the end of every line, or columns that a spreadsheet only formatted, hold nothing.
  const named = rows.reduce((most, { cells }) => Math.max(most, filledWidth(cells)), filledWidth(names));
  const narrowest = rows.reduce((least, { cells }) => Math.min(least, cells.length), rows[0]?.cells.length ?? 0);
  const columns = columnsOf(head.isSavedPart ? names : names.slice(0, named), schema, head);
  return { columns, width: Math.max(names.length, narrowest) };
}

function spellingOf(
  rows: readonly CsvRecord[],
  columns: readonly CsvColumn[],
  syntax: CsvSyntax,
  { options, isSavedPart }: CsvHead,
): Spelling {
  const cellsOf = (...types: CsvType[]): string[] =>
    columns.flatMap(({ type }, index) =>
      types.includes(type) ? rows.map(({ cells }) => cells[index]?.trim() ?? "") : [],
    );
  const numbers = cellsOf("number", "integer", "bigint").filter((text) => /[.,]/.test(text));
  // Semicolons are the delimiter where the comma is the decimal mark, but an engine writes points with any delimiter.
  const pointIsUsual = (isSavedPart || syntax.delimiter !== ";") && !numbers.some((text) => text.includes(","));
  return {
    decimal: options.decimal ?? decimalMarkOf(numbers) ?? (pointIsUsual && numbers.length > 0 ? "." : undefined),
    pointIsUsual,
    dateOrder: options.dateOrder ?? dateOrderOf(cellsOf("date")),
    nullValues: options.nullValues,
  };
}
