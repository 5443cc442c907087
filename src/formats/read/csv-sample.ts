import type { CsvOptions } from "../../plan/csv-options.ts";
import { CsvParser, type CsvRecord, type CsvSyntax, isBlank, isEmptyCell } from "./csv-parser.ts";
import { badInput, quoted } from "./input-errors.ts";

const DELIMITERS = [",", ";", "\t", "|"];
/** Enough to tell delimiters apart. Values are judged on the whole head. */
const JUDGED_RECORDS = 200;
const MOST_TITLE_RECORDS = 20;
const SPARK_PART = /part-\d+-[\w-]+[-.]c\d{3}\.[^/\\]*$/;

/** The top of a file, from after any lines that were to be skipped. */
export interface CsvHead {
  readonly path: string;
  readonly text: string;
  readonly isWholeFile: boolean;
  readonly newline: string;
  /** An engine's output has no title, and no blank row that is not data. */
  readonly isSavedPart: boolean;
  readonly options: CsvOptions;
}

/** The head as one syntax reads it. */
export interface CsvSample {
  readonly syntax: CsvSyntax;
  /** Without blank ones. */
  readonly records: CsvRecord[];
  /** Records with a fault in their quotes. */
  readonly faults: number;
}

export function sampleWith(head: CsvHead, syntax: CsvSyntax, most?: number): CsvSample {
  const parser = new CsvParser(syntax);
  const records = parser.parse(head.text, most).filter((record) => !isBlank(record));
  if (records.length === 0 && most !== undefined) return sampleWith(head, syntax);
  const unclosed = parser.openRecord && head.isWholeFile ? 1 : 0;
  return { syntax, records, faults: records.filter((record) => record.hasLooseText).length + unclosed };
}

/** One sample for each delimiter that the file may have. */
export function candidateSamples(head: CsvHead, delimiter: string | undefined): CsvSample[] {
  if (delimiter !== undefined) return [sampleDividedBy(head, delimiter)];
  return DELIMITERS.map((candidate) => {
    const plain = sampleDividedBy(head, candidate);
    const [first] = plain.records;
    if (!first || !isSpaced(first) || head.isSavedPart) return plain;
    // As people type it: "name, age". The space belongs to the delimiter if every row has it too.
    const spaced = sampleDividedBy(head, `${candidate} `);
    return spaced.records.length > 0 && evenness(spaced.records) === 1 ? spaced : plain;
  });
}

/** Under the way of escaping quotes that suits the head. */
function sampleDividedBy(head: CsvHead, delimiter: string): CsvSample {
  const { newline, options } = head;
  const usualEscape = options.escape ?? (hasSparkEscapes(head, delimiter) ? "\\" : '"');
  const syntax = { delimiter, newline, comment: options.comment, escape: usualEscape };
  if (options.escape !== undefined || !head.text.includes('\\"')) return sampleWith(head, syntax, JUDGED_RECORDS);
  const usual = sampleWith(head, syntax);
  const other = sampleWith(head, { ...syntax, escape: usualEscape === '"' ? "\\" : '"' });
  const isEven = ({ records }: CsvSample): boolean => records.length > 0 && evenness(records) === 1;
  return other.faults === 0 && (usual.faults > 0 || (isEven(other) && !isEven(usual))) ? other : usual;
}

/** Spark's default is a backslash. Under it, two quotes after an ordinary character cannot occur. */
function hasSparkEscapes({ path, text }: CsvHead, delimiter: string): boolean {
  if (!SPARK_PART.test(path)) return false;
  return Array.from(text.matchAll(/([^\\"\r\n])""/g)).every(([, before]) => delimiter.endsWith(before));
}

/** The wrong delimiter leaves the quotes around cells in the text. */
function quotesInCells({ records }: CsvSample): number {
  return records.reduce((sum, { cells }) => sum + cells.join("").split('"').length - 1, 0);
}

/** The part of the records that are sound and as wide as the first. */
function evenness(records: readonly CsvRecord[]): number {
  const width = records[0].cells.length;
  return records.filter((record) => record.cells.length === width && !record.hasLooseText).length / records.length;
}

/** The sample whose delimiter divides the first record, and the others most evenly. */
export function bestSample(head: CsvHead, samples: readonly CsvSample[]): CsvSample {
  const dividing = samples.filter(({ records }) => records[0]?.cells.length > 1 && !records[0].hasLooseText);
  const best = Math.max(...dividing.map(({ records }) => evenness(records)));
  const even = dividing.filter(({ records }) => evenness(records) === best);
  const fewestQuotes = Math.min(...even.map(quotesInCells));
  const tied = even.filter((sample) => quotesInCells(sample) === fewestQuotes);
  const tabbed = tied.find(({ syntax }) => syntax.delimiter === "\t");
  // Commas, semicolons and bars turn up inside cells; tabs hardly ever do.
  if (tabbed && !(head.isSavedPart && tied[0].syntax.delimiter === ",")) return tabbed;
  if (tied.length > 1 && !head.isSavedPart) {
    const choices = tied.map(({ syntax }) => quoted(syntax.delimiter)).join(" or ");
    throw badInput(head.path, `its cells could be divided by ${choices}. Set delimiter.`);
  }
  return tied[0] ?? samples[0];
}

/** Below a lone cell, which is nearly always a title, names may also be numbers, as years are. */
function looksLikeHeader({ cells }: CsvRecord, above: CsvRecord): boolean {
  const names = cells.slice(0, filledWidth(cells));
  const words = names.filter(hasLetter);
  const aboveWidth = filledWidth(above.cells);
  const hasWords = words.length === names.length || (aboveWidth === 1 && words.length > 0);
  return names.length > aboveWidth && hasWords && new Set(names).size === names.length;
}

export function filledWidth(cells: readonly string[]): number {
  return cells.findLastIndex((cell) => !isEmptyCell(cell)) + 1;
}

/** "Sales, March" can be just as wide as the table. Only it has spaces, and the next row names a column of numbers. */
function startsWithPhrase([first, second, ...rows]: readonly CsvRecord[]): boolean {
  if (rows.length === 0 || !isSpaced(first) || isSpaced(second) || !second.cells.every(hasLetter)) return false;
  return second.cells.some((_, index) => rows.every(({ cells }) => /^[-+]?\d[\d.,]*$/.test(cells[index] ?? "")));
}

function isSpaced({ cells }: CsvRecord): boolean {
  return cells.length > 1 && cells.slice(1).every((cell) => cell.startsWith(" "));
}

function hasLetter(cell: string): boolean {
  return /\p{L}/u.test(cell);
}

/** A later record that looks like the real header, when the first does not suit the rows below it. */
export function headerBelowTitle(chosen: CsvSample, samples: readonly CsvSample[]): CsvRecord | undefined {
  const [first, second] = chosen.records;
  if (startsWithPhrase(chosen.records)) return second;
  const isPadded = filledWidth(first.cells) < first.cells.length;
  if (first.cells.length > 1 && !isPadded && evenness(chosen.records) > 0.5) return undefined;
  for (const { records } of samples) {
    const header = records.slice(1, MOST_TITLE_RECORDS).find((record, index) => {
      const table = records.slice(index + 1);
      return looksLikeHeader(record, records[0]) && table.length > 1 && evenness(table) > 0.9;
    });
    if (header) return header;
  }
  return undefined;
}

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
    return index < 0 ? [] : [{ ...sample, records: sample.records.slice(index) }];
  });
  // A lone column's name could also be a title, so it comes second.
  const found =
    tables.length > 0 ? tables : samples.filter(({ records }) => records.length > 0 && holdsNames(records[0]));
  return found.sort((a, b) => evenness(b.records) - evenness(a.records))[0];
}
