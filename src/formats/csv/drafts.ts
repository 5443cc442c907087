// Reads a draft back. The ordinary reader would not do, since it tidies what people's files hold.
import { StringDecoder } from "node:string_decoder";
import type { Batches } from "../../core/batches.ts";
import type { DraftColumns, Field, FieldType, SaveSpec } from "../../plan/save.ts";
import type { DraftFile, DraftFormat } from "../file-format.ts";
import { decimalText } from "../write/decimals.ts";
import { isRow } from "../write/field-errors.ts";
import { PLAIN_CSV, SpelledCell } from "./encoder.ts";

export const CSV_DRAFTS: DraftFormat = {
  columnsOf(fields, sketch) {
    const sketches = new Map(sketch.fields);
    const decimals = (fields ?? []).filter(({ type }) => type.kind === "decimal").map(({ name }) => name);
    const textDecimals = decimals.filter((name) => sketches.get(name)?.scalars.includes("string"));
    // The cell 9.50 does not show whether it was a string or a number.
    return textDecimals.some((name) => sketches.get(name)?.scalars.length !== 1) ? undefined : { fields, textDecimals };
  },
  // A row of nothing but nulls is written as if its first cell were the empty string.
  givesBack: (records) => records.every((record) => hasValue(record) || !isRow(record)),
  read: draftRecords,
};

function hasValue(record: unknown): boolean {
  const row = record as Record<string, unknown>;
  for (const name in row) if (row[name] !== null && row[name] !== undefined && Object.hasOwn(row, name)) return true;
  return false;
}

async function* draftRecords({ chunks, columns }: DraftFile, spec: SaveSpec): Batches {
  const { delimiter, header, forSpreadsheet } = spec.csv ?? PLAIN_CSV;
  const { fields } = columns;
  const settled = new Map(spec.fields?.map(({ name, type }) => [name, type]));
  const readers = (fields ?? []).map((field) => cellReader(field, settled.get(field.name), columns, forSpreadsheet));
  let isHeaderNext = header && fields !== undefined;
  for await (const rows of rowsOf(chunks(), delimiter, forSpreadsheet ? "\ufeff".length : 0)) {
    if (isHeaderNext && rows.shift()) isHeaderNext = false;
    yield rows.map((cells) =>
      Object.fromEntries(
        (fields ?? []).map(({ name }, at) => [name, cells[at] === "" ? null : readers[at](unquoted(cells[at]))]),
      ),
    );
  }
}

/** Gives a value that the settled column spells as it would have spelled the original. */
function cellReader(
  { name, type }: Field,
  settled: FieldType | undefined,
  { textDecimals }: DraftColumns,
  forSpreadsheet: boolean,
): (text: string) => unknown {
  if (type.kind !== settled?.kind) {
    if (type.kind === "day" || settled?.kind === "day") return (text) => new Date(text);
    if (type.kind !== "decimal") return (text) => text;
    return textDecimals.includes(name) ? (text) => decimalText(text, type) : numberOf;
  }
  const mayBeText = type.kind === "any" || type.kind === "string";
  // For a spreadsheet, text that starts with a sign already has its apostrophe, and a number must not get one.
  return (text) => (mayBeText && !(forSpreadsheet && /^[-+]/.test(text)) ? text : new SpelledCell(text));
}

/** A decimal that was not a string was a bigint, or the number that prints as it. */
function numberOf(text: string): number | bigint {
  const number = Number(text);
  return Math.abs(number) > Number.MAX_SAFE_INTEGER ? BigInt(text.split(".")[0]) : number;
}

function unquoted(cell: string): string {
  return cell.startsWith('"') ? cell.slice(1, -1).replaceAll('""', '"') : cell;
}

/** Gives each chunk's rows, as cells with their quotes. It passes over the first `skipped` characters. */
async function* rowsOf(
  chunks: AsyncIterable<Uint8Array>,
  delimiter: string,
  skipped: number,
): AsyncGenerator<string[][]> {
  const decoder = new StringDecoder();
  let cells: string[] = [];
  let cell = "";
  let isQuoted = false;
  let start = skipped;
  for await (const chunk of chunks) {
    const text = decoder.write(chunk);
    const rows: string[][] = [];
    for (let at = start; at < text.length; at++) {
      if (text[at] === '"') isQuoted = !isQuoted;
      const endsRow = text[at] === "\n";
      if (isQuoted || !(endsRow || text.startsWith(delimiter, at))) continue;
      cell += text.slice(start, at);
      cells.push(endsRow && cell.endsWith("\r") ? cell.slice(0, -1) : cell);
      cell = "";
      start = at + (endsRow ? 1 : delimiter.length);
      if (endsRow) {
        rows.push(cells);
        cells = [];
      }
    }
    cell += text.slice(start);
    start = Math.max(0, start - text.length);
    yield rows;
  }
}
