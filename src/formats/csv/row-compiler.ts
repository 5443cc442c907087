// Compiles a scanner for a file's dialect and columns. It checks every cell of a well-formed row, and builds only
// those that are needed. Text from a file enters the source only as numbers and as JSON strings.
import type { CsvOptions, CsvType } from "../../plan/csv-options.ts";
import type { FieldNeeds } from "../../plan/field-needs.ts";
import { CR, LF } from "../read/line-blocks.ts";
import { compiledReader, inGroups, omittedFields, partialConstructor } from "../read/row-maker.ts";
import { bytes, cursor } from "../read/scan-window.ts";
import {
  cellText,
  dateOfTime,
  mayBeBlank,
  readDay,
  readDecimal,
  readInteger,
  readTime,
  skipCell,
  skipNumber,
} from "./cells.ts";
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

/** The statement that gives the row a field with the value of this expression; or none, if it is not needed. */
type Store = (value: string) => string;

/** How a type's usual spelling is read from `from`, and how a value is made of the `number` that results. */
interface QuickReading {
  readonly read: string;
  readonly value: string;
  /** Gives the index after a value that is not needed, or -1, in less time than reading it takes. */
  readonly skip?: string;
}

const HELPERS = {
  ...{ bytes, cursor, Misfit },
  ...{ cellText, dateOfTime, mayBeBlank, readDay, readDecimal, readInteger, readTime, skipCell, skipNumber },
};
/** V8 keeps a wider row as a hash table, and a scanner then saves little. */
const MOST_FIELDS = 1000;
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
  if (fields.some(({ name }) => name === "__proto__")) return undefined;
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
  const names = fields.map(({ name }) => name);
  const omitted = omittedFields(names, needs);
  const kept = names.filter((name) => !omitted.includes(name));
  const nextCell = `if (bytes[at++] !== DELIMITER) return -1; ${syntax.skipsSpace ? "if (bytes[at] === 32) at++;" : ""}`;
  const steps = fields.map((field, index) => {
    const store: Store = (value) =>
      omitted.includes(field.name) ? "" : `row[${JSON.stringify(field.name)}] = ${value};`;
    if (field.added !== undefined) return store(addedValue(field, index));
    const quick = quickReading(field.type, dialect, options);
    return `${index > 0 ? nextCell : ""} ${cellSource(field, index, store, quick)}`;
  });
  const groups = inGroups(steps).map(
    (group, index) => `const cells${index} = (at, row, fields) => {
      let from = 0, end = 0, number = 0, value;
      ${group.join("\n")}
      return at;
    };`,
  );
  const spareCells = width - fields.filter(({ added }) => added === undefined).length;
  const dropsCr = syntax.newline === "\n" && (syntax.escapes !== "everywhere" || syntax.hasCrLf);
  return `
    const DELIMITER = ${syntax.delimiter.charCodeAt(0)};
    const NEWLINE = ${syntax.newline === "\n" ? LF : CR};
    const QUOTE = ${syntax.quote === false ? -1 : syntax.quote.charCodeAt(0)};
    const SPANS_LINES = ${syntax.multiLine && !syntax.skipsSpace && !mayHaveLiteralQuotes(syntax, options)};
    ${partialConstructor("Row", omitted, kept)}
    ${groups.join("\n")}
    return function scanRows(start, stop, rows, fields) {
      let rowStart = start;
      while (rowStart < cursor.blockEnd && !mayBeBlank(rowStart, DELIMITER, NEWLINE)) {
        ${syntax.comment === undefined ? "" : `if (bytes[rowStart] === ${syntax.comment.charCodeAt(0)}) break;`}
        const row = new Row();
        let at = rowStart;
        ${groups.map((_, index) => `at = cells${index}(at, row, fields); if (at < 0) break;`).join("\n")}
        for (let spare = ${spareCells}; spare > 0 && bytes[at] === DELIMITER; spare--) at++;
        ${dropsCr ? `if (bytes[at] === ${CR}) at++;` : ""}
        if (bytes[at] !== NEWLINE || at > stop) break;
        rows.push(row);
        rowStart = at + 1;
      }
      return rowStart;
    };`;
}

/** Each row gets a value of its own from a folder's name, since a date can be changed. */
function addedValue({ added, convert }: RowField, index: number): string {
  return convert && added !== null ? `fields[${index}].convert(fields[${index}].added)` : `fields[${index}].added`;
}

/** Moves `at` past the cell and stores its value, or returns -1. */
function cellSource({ type, convert }: RowField, index: number, store: Store, quick?: QuickReading): string {
  const skip = "end = skipCell(at, DELIMITER, QUOTE, SPANS_LINES); if (end < 0) return -1;";
  const text = "cellText(at, end, QUOTE)";
  const converted = `fields[${index}].convert(${text})`;
  if (type === "string") return `${skip} ${store(convert ? converted : text)} at = end;`;
  const general = `${skip} value = ${converted}; if (value instanceof Misfit) return -1; ${store("value")}`;
  if (!quick) return `${general} at = end;`;
  const endsCell = `(bytes[end] === DELIMITER || bytes[end] === ${LF} || bytes[end] === ${CR})`;
  const isSkipped = quick.skip !== undefined && store(quick.value) === "";
  return `from = bytes[at] === QUOTE ? at + 1 : at;
    ${isSkipped ? `end = ${quick.skip};` : `number = ${quick.read}; end = cursor.end;`}
    if (${isSkipped ? "end >= 0" : "number === number"} && (from === at || bytes[end++] === QUOTE) && ${endsCell}) {
      ${store(quick.value)}
    } else {
      ${general}
    }
    at = end;`;
}

function quickReading(type: CsvType, { spelling, syntax }: CsvDialect, options: CsvOptions): QuickReading | undefined {
  // A missing value may be written as a number or a date, such as -999.
  if (options.nullValues?.some((text) => /^-?\d/.test(text))) return undefined;
  const integer = { read: "readInteger(from)", value: "number", skip: "skipNumber(from, -1)" };
  switch (type) {
    case "integer":
      return integer;
    case "bigint":
      return { ...integer, value: "BigInt(number)" };
    case "number": {
      const mark = decimalMarkIn(spelling);
      if (mark === undefined || mark === syntax.delimiter) return integer;
      const markByte = mark.charCodeAt(0);
      return { read: `readDecimal(from, ${markByte})`, value: "number", skip: `skipNumber(from, ${markByte})` };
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
