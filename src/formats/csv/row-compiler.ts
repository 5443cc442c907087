// Compiles a scanner for a file's dialect and columns. It checks every cell of a well-formed row, and builds only
// those that are needed. Text from a file enters the source only as numbers and as JSON strings.
import type { CsvOptions, CsvType } from "../../plan/csv-options.ts";
import type { FieldNeeds } from "../../plan/field-needs.ts";
import { CR, LF } from "../read/line-blocks.ts";
import { compiledReader, objectLiteral, omittedFields, partialConstructor } from "../read/row-maker.ts";
import { bytes, cursor } from "../read/scan-window.ts";
import { cellText, dateOfTime, mayBeBlank, readDay, readDecimal, readInteger, readTime, skipCell } from "./cells.ts";
import type { CsvDialect } from "./dialect.ts";
import { mayHaveLiteralQuotes } from "./quote-faults.ts";
import type { RowField } from "./rows.ts";
import { decimalMarkIn, Misfit } from "./values.ts";

/**
 * Adds the window's rows from `start` on, as long as they end by `stop`. Gives the start of the first line that it
 * leaves to the general parser.
 */
export type RowScanner = (start: number, stop: number, rows: unknown[]) => number;

type CompiledScanner = (start: number, stop: number, rows: unknown[], fields: readonly RowField[]) => number;

/** How a type's usual spelling is read from `from`, and how a value is made of the `number` that results. */
interface QuickReading {
  readonly read: string;
  readonly value: string;
}

const HELPERS = {
  ...{ bytes, cursor, Misfit },
  ...{ cellText, dateOfTime, mayBeBlank, readDay, readDecimal, readInteger, readTime, skipCell },
};
/** V8 does not optimize a much longer function than this many columns make. */
const MOST_TYPED_COLUMNS = 150;
const MOST_FIELDS = 250;
/** One ASCII character that no number or ISO date holds, apart from a comma and a space. */
const PLAIN_DELIMITER = /^(?![-+.:\da-zA-Z\r\n\\])[\0-\x7f]$/;
const PLAIN_QUOTE = /^["'`]$/;

/** Nothing, for a file that only the general parser can read. */
export function compileRowScanner(
  dialect: CsvDialect,
  options: CsvOptions,
  fields: readonly RowField[],
  needs: FieldNeeds,
): RowScanner | undefined {
  const { delimiter, quote, comment = "#" } = dialect.syntax;
  if (!PLAIN_DELIMITER.test(delimiter) || (quote !== false && !PLAIN_QUOTE.test(quote))) return undefined;
  if (!(comment.charCodeAt(0) < 0x80) || !dialect.columns?.length || fields.length > MOST_FIELDS) return undefined;
  if (fields.filter(({ convert }) => convert).length > MOST_TYPED_COLUMNS) return undefined;
  // A folder's value that does not fit its type makes every row malformed.
  if (fields.some(({ added, convert }) => typeof added === "string" && convert?.(added) instanceof Misfit)) {
    return undefined;
  }
  const scan = compiledReader<CompiledScanner>(scannerSource(dialect, options, fields, needs), HELPERS);
  return (start, stop, rows) => scan(start, stop, rows, fields);
}

function scannerSource(
  dialect: CsvDialect,
  options: CsvOptions,
  fields: readonly RowField[],
  needs: FieldNeeds,
): string {
  const { syntax, width } = dialect;
  const omitted = omittedFields(
    fields.map(({ name }) => name),
    needs,
  );
  const isNeeded = fields.map(({ name }) => !omitted.includes(name));
  const cells = fields
    .filter(({ added }) => added === undefined)
    .map((field, index) => cellSource(field, index, isNeeded[index], quickReading(field.type, dialect, options)));
  const values = fields.map((field, index) => [field.name, valueSource(field, index)] as const);
  const kept = values.filter((_, index) => isNeeded[index]);
  const stores = kept.map(([name, value]) => `row[${JSON.stringify(name)}] = ${value};`);
  const nextCell = `if (bytes[at++] !== DELIMITER) break; ${syntax.skipsSpace ? "if (bytes[at] === 32) at++;" : ""}`;
  const dropsCr = syntax.newline === "\n" && (syntax.escapes !== "everywhere" || syntax.hasCrLf);
  return `
    const DELIMITER = ${syntax.delimiter.charCodeAt(0)};
    const NEWLINE = ${syntax.newline === "\n" ? LF : CR};
    const QUOTE = ${syntax.quote === false ? -1 : syntax.quote.charCodeAt(0)};
    const SPANS_LINES = ${syntax.multiLine && !mayHaveLiteralQuotes(syntax, options)};
    ${omitted.length > 0 ? partialConstructor("Partial", omitted) : ""}
    return function scanRows(start, stop, rows, fields) {
      let rowStart = start;
      while (rowStart < cursor.blockEnd && !mayBeBlank(rowStart, DELIMITER, NEWLINE)) {
        ${syntax.comment === undefined ? "" : `if (bytes[rowStart] === ${syntax.comment.charCodeAt(0)}) break;`}
        let at = rowStart, from = 0, end = 0, number = 0;
        ${cells.join(`\n${nextCell}\n`)}
        for (let spare = ${width - cells.length}; spare > 0 && bytes[at] === DELIMITER; spare--) at++;
        ${dropsCr ? `if (bytes[at] === ${CR}) at++;` : ""}
        if (bytes[at] !== NEWLINE || at > stop) break;
        ${omitted.length > 0 ? `const row = new Partial(); ${stores.join("\n")}` : `const row = ${objectLiteral(kept)};`}
        rows.push(row);
        rowStart = at + 1;
      }
      return rowStart;
    };`;
}

/** Each row gets a value of its own from a folder's name, since a date can be changed. */
function valueSource({ added, convert }: RowField, index: number): string {
  if (added === undefined) return `v${index}`;
  return convert && added !== null ? `fields[${index}].convert(fields[${index}].added)` : `fields[${index}].added`;
}

/** Moves `at` past the cell, and leaves its value in a variable if it is needed. */
function cellSource({ type, convert }: RowField, index: number, isNeeded: boolean, quick?: QuickReading): string {
  const skip = "end = skipCell(at, DELIMITER, QUOTE, SPANS_LINES); if (end < 0) break;";
  if (type === "string" && !isNeeded) return `${skip} at = end;`;
  const value = `v${index}`;
  const text = "cellText(at, end, QUOTE)";
  const general = convert
    ? `${skip} ${value} = fields[${index}].convert(${text}); if (${value} instanceof Misfit) break;`
    : `${skip} ${value} = ${text};`;
  if (!quick) return `let ${value}; ${general} at = end;`;
  return `let ${value};
    from = bytes[at] === QUOTE ? at + 1 : at;
    number = ${quick.read};
    end = cursor.end;
    if (number === number && (from === at || bytes[end++] === QUOTE) && (bytes[end] === DELIMITER || bytes[end] === ${LF} || bytes[end] === ${CR})) {
      ${isNeeded ? `${value} = ${quick.value};` : ""}
    } else {
      ${general}
    }
    at = end;`;
}

function quickReading(type: CsvType, { spelling, syntax }: CsvDialect, options: CsvOptions): QuickReading | undefined {
  // A missing value may be written as a number or a date, such as -999.
  if (options.nullValues?.some((text) => /^-?\d/.test(text))) return undefined;
  const integer = { read: "readInteger(from)", value: "number" };
  switch (type) {
    case "integer":
      return integer;
    case "bigint":
      return { ...integer, value: "BigInt(number)" };
    case "number": {
      const mark = decimalMarkIn(spelling);
      if (mark === undefined || mark === syntax.delimiter) return integer;
      return { read: `readDecimal(from, ${mark.charCodeAt(0)})`, value: "number" };
    }
    case "day":
      return { read: "readDay(from)", value: "new Date(number)" };
    case "date":
    case "timestamp(us)":
    case "timestamp(ns)":
      return { read: "readTime(from, DELIMITER)", value: "dateOfTime(number)" };
    default:
      return undefined;
  }
}
