import type { CsvOptions } from "../../plan/csv-options.ts";
import type { CsvRecord } from "./parser.ts";
import type { CsvSyntax } from "./syntax.ts";
import { Misfit } from "./values.ts";

// A stray quote can join any number of rows into one record. Such a record is never skipped, and never taken for a row.

const AS_TEXT = "If the file's quotes are plain text, set quote: false.";
const BY_LINE = "If no cell holds a line end, set multiLine: false, and only this line is malformed.";
const SPARK_ESCAPES = 'escape: "\\\\" and escapeUnquoted: false';
const INCHES = /[\d¼½¾] ?$/;

export const OPEN_QUOTE_ADVICE = `${AS_TEXT} ${BY_LINE}`;

const QUOTE_FAULTS = {
  open: "a quoted cell is not closed on its line.",
  loose: "text follows the quote that closes a cell.",
};
const JOINS_ROWS = new Misfit(
  `a quote opens a cell that takes in later lines, which look like rows. ${OPEN_QUOTE_ADVICE} ` +
    "If the cell does hold those lines, set quote: '\"'.",
  true,
);
export const HIDES_ROWS = new Misfit(`a quote is left open, and takes in later lines. ${OPEN_QUOTE_ADVICE}`, true);
const TWO_BACKSLASHES = new Misfit(
  `a quoted cell holds \\\\, which Spark writes for one backslash. For one, set ${SPARK_ESCAPES}; for two, set escape: '"'.`,
  true,
);

/** Files of commas and semicolons quote their cells. Others, such as TSV, often have no quoting at all. */
export function usuallyQuotes({ delimiter }: CsvSyntax): boolean {
  return /^[,;] ?$/.test(delimiter);
}

export function mayHaveLiteralQuotes(syntax: CsvSyntax, options: CsvOptions): boolean {
  return options.quote === undefined && options.escape === undefined && !usuallyQuotes(syntax);
}

/** What is wrong with a record that is still in quotes, after so many lines, at the end of the file. */
export function unclosedMisfit(record: CsvRecord, lines: number, syntax: CsvSyntax, options: CsvOptions): Misfit {
  const problem = "a quoted cell is never closed. The file may be cut short.";
  return quoteMisfit(problem, { ...record, spansLines: lines > 1 }, syntax, options);
}

function quoteMisfit(problem: string, record: CsvRecord, syntax: CsvSyntax, options: CsvOptions): Misfit {
  if (record.backslash && options.escape === undefined) {
    const remedy =
      syntax.escapes === "nowhere"
        ? `If a backslash escapes quotes here, set ${SPARK_ESCAPES}; if not, set escape: '"'.`
        : `If a backslash is plain text here, set escape: '"'; if not, set ${SPARK_ESCAPES}.`;
    return new Misfit(`${problem} ${remedy}`, true);
  }
  if (record.spansLines) return new Misfit(`${problem} The cell takes in later lines. ${OPEN_QUOTE_ADVICE}`, true);
  if (mayHaveLiteralQuotes(syntax, options)) {
    return new Misfit(`${problem} ${AS_TEXT} If they enclose cells, set quote: '"', and this row is malformed.`, true);
  }
  return new Misfit(`${problem} ${AS_TEXT}`);
}

/** What keeps a record with quoted cells from being read, if anything does. */
export function quoteChecker(
  syntax: CsvSyntax,
  doubtsBackslashes: boolean,
  options: CsvOptions,
): (record: CsvRecord) => Misfit | undefined {
  const trustsQuotes = options.quote !== undefined || options.escape !== undefined;
  const joinsRows = usuallyQuotes(syntax) ? endsAtInchMark : readsAsRows;
  return (record) => {
    if (record.quoteFault) return quoteMisfit(QUOTE_FAULTS[record.quoteFault], record, syntax, options);
    if (doubtsBackslashes && record.backslash === "doubled") return TWO_BACKSLASHES;
    if (doubtsBackslashes && record.backslash && record.spansLines) {
      return quoteMisfit("a quote after a backslash may or may not close its cell.", record, syntax, options);
    }
    return !trustsQuotes && record.spansLines && joinsRows(record, syntax) ? JOINS_ROWS : undefined;
  };
}

/** Whether the record's lines would be rows of one width if its quotes were text. */
function readsAsRows(record: CsvRecord, syntax: CsvSyntax): boolean {
  if (!record.cells.some((cell) => cell.includes(syntax.newline) && cell.includes(syntax.delimiter))) return false;
  // Literal quotes do not happen to enclose every cell, so a save quotes such a row throughout.
  if (record.quotedCells >= record.cells.filter((cell) => cell !== "").length) return false;
  const [first, ...later] = lineWidths(record, syntax);
  return later.some((width) => width > 1 && (width === first || width === record.cells.length));
}

/**
 * Where quotes usually enclose cells, one is doubted only if it could be an inch or a ditto mark, and every line is a
 * whole row. A delimiter before a space, as in an address, is punctuation.
 */
function endsAtInchMark(record: CsvRecord, syntax: CsvSyntax): boolean {
  const { delimiter, newline, skipsSpace } = syntax;
  const mayBeRows = (cell: string): boolean =>
    cell.includes(newline) && endsBeforeMark(cell, delimiter) && (skipsSpace || !cell.includes(`${delimiter} `));
  if (!record.cells.some(mayBeRows) || !readsAsRows(record, syntax)) return false;
  return new Set(lineWidths(record, syntax)).size === 1;
}

function endsBeforeMark(cell: string, delimiter: string): boolean {
  return INCHES.test(cell.slice(-2)) || cell.endsWith(delimiter) || cell.endsWith(`${delimiter} `);
}

/** Whether a reader might doubt the quotes that a save puts around this text. */
export function mayPassForRows(text: string, delimiter: string): boolean {
  return text.includes("\n") && text.includes(delimiter) && (delimiter !== "," || endsBeforeMark(text, delimiter));
}

/** Whether a later line of a malformed record is wide enough to be a row of so many cells. */
export function mayHideRows(record: CsvRecord, syntax: CsvSyntax, leastCells: number): boolean {
  return record.spansLines && lineWidths(record, syntax).some((width, line) => line > 0 && width >= leastCells);
}

function lineWidths({ cells }: CsvRecord, { delimiter, newline }: CsvSyntax): number[] {
  const lines = cells
    .join(delimiter)
    .split(newline)
    .filter((line, index) => index === 0 || line.trim() !== "");
  return lines.map((line) => line.split(delimiter).length);
}
