import type { CsvOptions, CsvSchema } from "../../plan/csv-options.ts";
import { type CsvRecord, filledWidth, isEmptyCell } from "./parser.ts";
import { type CsvSample, evenness, isSpaced } from "./sample.ts";
import { cellConverter, Misfit } from "./values.ts";

const MOST_TITLE_RECORDS = 20;
const NUMERIC = /^[-+]?\d[\d.,]*$/;

export function comparableName(name: string): string {
  return name.trim().normalize().toLowerCase();
}

/** The first record that holds all these names: with a schema, that is the header, whatever lies above it. */
export function sampleFromNames(samples: readonly CsvSample[], names: readonly string[]): CsvSample | undefined {
  const holdsNames = ({ cells }: CsvRecord): boolean => {
    const present = new Set(cells.map(comparableName));
    return names.every((name) => present.has(comparableName(name)));
  };
  const tables = samples.flatMap((sample) => {
    const top = sample.records.slice(0, MOST_TITLE_RECORDS);
    const index = top.findIndex((record) => filledWidth(record.cells) > 1 && holdsNames(record));
    if (index < 0) return [];
    // A group may have the name of one of its columns.
    const rest = sample.records.slice(index);
    return [{ ...sample, records: startsWithGroups(rest) && holdsNames(rest[1]) ? rest.slice(1) : rest }];
  });
  // A lone column's name could also be a title, so it comes second.
  const found =
    tables.length > 0 ? tables : samples.filter(({ records }) => records.length > 0 && holdsNames(records[0]));
  return found.sort((a, b) => evenness(b.records) - evenness(a.records))[0];
}

/**
 * A record above the header that would be a sound row, as in a file that was sorted with its header. A title that a
 * spreadsheet padded, such as "Report,,", may be one, since a row with missing values has the same text.
 */
export function rowAboveHeader(
  above: readonly CsvRecord[],
  header: CsvRecord,
  schema: CsvSchema,
  { nullValues, onShortRow }: CsvOptions,
): CsvRecord | undefined {
  const types = new Map(Object.entries(schema).map(([name, type]) => [comparableName(name), type]));
  const converters = header.cells.map((name) =>
    cellConverter(types.get(comparableName(name)) ?? "string", { pointIsUsual: true }, { nullValues }),
  );
  const leastCells = onShortRow === "pad" ? 0 : filledWidth(header.cells);
  // A fatal misfit is a value that another option would read.
  const fits = (value: unknown): boolean => !(value instanceof Misfit) || value.isFatal;
  return above.find(
    ({ cells }) =>
      cells.length >= leastCells &&
      filledWidth(cells) <= converters.length &&
      converters.every((convert, index) => fits(convert(cells[index] ?? ""))),
  );
}

/** A later record that looks like the real header, when the first does not suit the rows below it. */
export function headerBelowTitle(chosen: CsvSample, samples: readonly CsvSample[]): CsvRecord | undefined {
  const [first, second] = chosen.records;
  if (startsWithPhrase(chosen.records)) return second;
  const isPadded = filledWidth(first.cells) < first.cells.length;
  const suitsRows = first.cells.length > 1 && !isPadded && evenness(chosen.records) > 0.5;
  for (const { records } of suitsRows ? [] : samples) {
    const index = records.slice(0, MOST_TITLE_RECORDS).findIndex((record, index) => {
      const table = records.slice(index);
      return index > 0 && looksLikeHeader(record, records[0]) && table.length > 1 && evenness(table) > 0.9;
    });
    if (index > 0) return records[startsWithGroups(records.slice(index)) ? index + 1 : index];
  }
  return startsWithGroups(chosen.records) ? second : undefined;
}

/** Below a lone cell, which is nearly always a title, names may also be numbers, as years are. */
function looksLikeHeader({ cells }: CsvRecord, above: CsvRecord): boolean {
  const names = cells.slice(0, filledWidth(cells));
  const words = names.filter(hasLetter);
  const aboveWidth = filledWidth(above.cells);
  const hasWords = words.length === names.length || (aboveWidth === 1 && words.length > 0);
  return names.length > aboveWidth && hasWords && new Set(names).size === names.length;
}

/** "Sales, March" can be just as wide as the table. Only it has spaces, and the next row names a column of numbers. */
function startsWithPhrase([first, second, ...rows]: readonly CsvRecord[]): boolean {
  if (rows.length === 0 || !isSpaced(first) || isSpaced(second) || !second.cells.every(hasLetter)) return false;
  return namesNumbers(second, rows);
}

/** The names of groups of columns, such as "Details,,,Values", leave gaps or repeat, above a full row of names. */
function startsWithGroups([first, second, ...rows]: readonly CsvRecord[]): boolean {
  if (rows.length === 0) return false;
  const names = second.cells.slice(0, filledWidth(second.cells));
  const groups = names.map((_, index) => first.cells[index]?.trim() ?? "");
  const gaps = groups.filter(isEmptyCell).length;
  const repeats = groups.some((group, index) => group !== "" && group === groups[index - 1]);
  // A table's index often has no name, so the first cell may be empty in any header.
  const isName = (name: string, index: number): boolean =>
    hasLetter(name) || /^(19|20)\d\d$/.test(name) || (index === 0 && isEmptyCell(name));
  if ((gaps === 0 && !repeats) || !names.every(isName) || !names.some(hasLetter)) return false;
  const hasInnerGap = groups.slice(1).some(isEmptyCell);
  return namesNumbers(second, rows) || (hasInnerGap && new Set(names).size === names.length);
}

/** Whether a word in this record stands above a column of numbers. */
function namesNumbers({ cells: names }: CsvRecord, rows: readonly CsvRecord[]): boolean {
  return names.some((name, index) => {
    const values = rows.map(({ cells }) => cells[index]?.trim() ?? "").filter((value) => value !== "");
    return hasLetter(name) && values.length > 0 && values.every((value) => NUMERIC.test(value));
  });
}

function hasLetter(cell: string): boolean {
  return /\p{L}/u.test(cell);
}
