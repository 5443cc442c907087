import { describeType } from "../../core/value-kind.ts";
import type { Field, FieldType, LeafType, SaveSpec } from "../../plan/save.ts";
import { decimalText } from "../write/decimals.ts";
import { checkedText, unwritable } from "../write/field-errors.ts";
import { type FileEncoder, lineEncoder } from "../write/file-encoder.ts";
import { rowReader, typeChecker } from "../write/fit-schema.ts";
import { misfitOf } from "../write/leaf-types.ts";
import { scalarText } from "../write/scalar-text.ts";
import { dayText } from "../write/times.ts";
import { quickLineFor } from "./quick-line.ts";
import { mayPassForRows } from "./quote-faults.ts";

type CsvDialect = NonNullable<SaveSpec["csv"]>;

/** Besides what must be quoted: what readers trim, take for a comment, or count when they guess the delimiter. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: Hive's delimiter is Ctrl-A
const NEEDS_QUOTES = /["\r\n,;\t|\x01]|^[\s#]|\s$|^$|^sep=/i;
/** What a reader could take for the delimiter of a file that has only one column. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: the unit separator is one
const DIVIDES_LONE_CELL = /[ ~^\x1f]|::/;
/** Between semicolons, such a number could also be whole, with a point between its thousands. */
const LIKE_THOUSANDS = /^-?[1-9]\d{0,2}\.\d{3}$/;
/** Spreadsheets also take the full-width signs. */
const FORMULA_START = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;
const NEGATIVE_NUMBER = /^-\d+(?:\.\d+)?$/;

export const PLAIN_CSV: CsvDialect = { delimiter: ",", header: true, forSpreadsheet: false };

/** The text of a value that has been checked and written once already. */
export class SpelledCell {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** RFC 4180. `null` is an empty cell and the empty string is `""`. */
export function csvEncoder(fields: readonly Field[] | undefined, dialect: CsvDialect): FileEncoder {
  const valuesOf = fields === undefined ? arrayRow : namedRow(fields, dialect);
  const lineOf = (values: unknown[], mayBeFirst: boolean): string => {
    const quotesAll = needsAllQuoted(values, mayBeFirst, dialect);
    let line = "";
    for (let column = 0; column < values.length; column++) {
      if (column > 0) line += dialect.delimiter;
      line += cell(values[column], fields?.[column].name ?? `[${column}]`, dialect, quotesAll);
    }
    // Readers doubt a blank line, and one of only delimiters.
    return line.length < Math.max(values.length, 1) ? `""${line}` : line;
  };
  const lineEnd = dialect.forSpreadsheet ? "\r\n" : "\n";
  const names = dialect.header ? (fields ?? []).map(({ name }) => name) : [];
  const preamble = (dialect.forSpreadsheet ? "\ufeff" : "") + (names.length > 0 ? lineOf(names, true) + lineEnd : "");
  const quickLine =
    fields &&
    quickLineFor(fields, dialect, (value, column) => {
      const { name, type } = fields[column];
      if (value instanceof SpelledCell) return cell(value, name, dialect, false);
      const misfit = misfitOf(value, type as LeafType);
      if (misfit !== undefined) throw unwritable(name, misfit);
      return cell(spelled(value, type, dialect.delimiter), name, dialect, false);
    });
  return lineEncoder(
    (record) => quickLine?.(record) ?? lineOf(valuesOf(record), names.length === 0),
    lineEnd,
    preamble,
  );
}

function arrayRow(record: unknown): unknown[] {
  if (Array.isArray(record)) return record;
  throw unwritable("", `it is ${describeType(record)}, and the other rows are arrays.`);
}

function namedRow(fields: readonly Field[], { delimiter }: CsvDialect): (record: unknown) => unknown[] {
  const read = rowReader(fields, "");
  const checks = fields.map(({ name, type }) => typeChecker(type, name));
  return (record) => {
    const values = Array.isArray(record) ? record : read(record);
    if (values.length !== fields.length) {
      throw unwritable("", `it has ${values.length} values, and the schema has ${fields.length} columns.`);
    }
    return values.map((value, column) => {
      if (value instanceof SpelledCell) return value;
      checks[column](value);
      return spelled(value, fields[column].type, delimiter);
    });
  };
}

/** Gives the text of a day or a decimal, which their types decide. Any other value is left as it is. */
function spelled(value: unknown, type: FieldType, delimiter: string): unknown {
  if (value === null || value === undefined) return value;
  if (type.kind === "day") return dayText(value as Date);
  return type.kind === "decimal" ? unambiguous(decimalText(value, type), delimiter) : value;
}

function unambiguous(number: string, delimiter: string): string {
  return delimiter === ";" && LIKE_THOUSANDS.test(number) ? `${number}0` : number;
}

/** Whether a reader that is given no options can be sure of the row only if all its cells are quoted. */
function needsAllQuoted(values: unknown[], mayBeFirst: boolean, { delimiter }: CsvDialect): boolean {
  if (values.length === 1) return mayBeFirst && typeof values[0] === "string" && DIVIDES_LONE_CELL.test(values[0]);
  // A cell that holds both looks like several rows of a file whose quotes are plain text.
  return values.some((value) => typeof value === "string" && mayPassForRows(value, delimiter));
}

function cell(value: unknown, field: string, { delimiter, forSpreadsheet }: CsvDialect, isQuoted: boolean): string {
  if (value === null || value === undefined) return "";
  let text = value instanceof SpelledCell ? value.text : scalarText(value, field);
  if (text === undefined) {
    throw unwritable(field, `a CSV cell cannot hold ${describeType(value)}. Make it a string, or save as Parquet.`);
  }
  if (typeof value === "string") {
    checkedText(text, field);
    if (forSpreadsheet && FORMULA_START.test(text) && !NEGATIVE_NUMBER.test(text)) text = `'${text}`;
  }
  if (typeof value === "number") text = unambiguous(text, delimiter);
  return isQuoted || NEEDS_QUOTES.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
}
