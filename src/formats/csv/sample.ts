import type { CsvOptions } from "../../plan/csv-options.ts";
import { badInput, quoted } from "../read/input-errors.ts";
import { CsvParser, type CsvRecord, isBlank, isEmptyCell } from "./parser.ts";
import type { CsvSyntax } from "./syntax.ts";

export const CTRL_A = "\x01";
const DELIMITERS = [",", ";", "\t", "|", CTRL_A];
/** These are common in text too, so a file that they seem to divide is refused until the user says. */
const DOUBTFUL_DELIMITERS = [" ", "::", "~", "^", "\x1f"];
/** Enough to tell delimiters apart. Values are judged on the whole head. */
const JUDGED_RECORDS = 200;
const SPARK_PART = /part-\d+-[\w-]+[-.]c\d{3}\.[^/\\]*$/;

/** The top of a file, from after any lines that were to be skipped. */
export interface CsvHead {
  readonly path: string;
  readonly text: string;
  readonly isWholeFile: boolean;
  readonly newline: string;
  /** The file is named as an engine names its output. */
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
  return { syntax, records, faults: records.filter((record) => record.quoteFault).length + unclosed };
}

/** One sample for each delimiter that the file may have. */
export function candidateSamples(head: CsvHead, delimiter: string | undefined): CsvSample[] {
  if (delimiter !== undefined) return [sampleDividedBy(head, delimiter)];
  return DELIMITERS.filter((candidate) => candidate !== CTRL_A || head.text.includes(candidate)).map((candidate) => {
    const plain = sampleDividedBy(head, candidate);
    const [first] = plain.records;
    if (!first || !isSpaced(first)) return plain;
    // As people type it: "name, age". The space belongs to the delimiter if every row has it too.
    const spaced = sampleDividedBy(head, `${candidate} `);
    const dividesAlike = widthOf(spaced) > 1 && spaced.records[0].quotedCells >= first.quotedCells;
    if (!dividesAlike || evenness(spaced.records) < 1) return plain;
    return sampleWith(head, { ...spaced.syntax, delimiter: candidate, skipsSpace: true }, JUDGED_RECORDS);
  });
}

/** The syntax that the options give, with this delimiter. */
export function syntaxOf({ text, newline, options }: CsvHead, delimiter: string): CsvSyntax {
  const { quote = '"', multiLine = true, escapeUnquoted = true, comment } = options;
  const escapes = options.escape !== "\\" ? "nowhere" : escapeUnquoted ? "everywhere" : "inQuotes";
  const hasCrLf = escapes === "everywhere" && /^(?:[^\\\r\n]|\\.|\r(?!\n))*\r\n/s.test(text.slice(0, 65_536));
  return { delimiter, skipsSpace: false, newline, hasCrLf, quote, escapes, multiLine, comment };
}

/** Under the way of escaping quotes that suits the head. */
function sampleDividedBy(head: CsvHead, delimiter: string): CsvSample {
  const given = syntaxOf(head, delimiter);
  if (head.options.escape !== undefined) return sampleWith(head, given, JUDGED_RECORDS);
  const sparks = { ...given, escapes: "inQuotes" } as const;
  const [usual, other] = mayHaveSparkEscapes(head, delimiter) ? [sparks, given] : [given, sparks];
  if (!head.text.includes(`\\${given.quote}`)) return sampleWith(head, usual, JUDGED_RECORDS);
  const [usualSample, otherSample] = [sampleWith(head, usual), sampleWith(head, other)];
  return rulesOut(otherSample, usualSample) ? otherSample : usualSample;
}

/** Whether one reading of the head is sound where the other is not. */
export function rulesOut(sample: CsvSample, other: CsvSample): boolean {
  const isEven = ({ records }: CsvSample): boolean => records.length > 0 && evenness(records) === 1;
  return sample.faults === 0 && (other.faults > 0 || (isEven(sample) && !isEven(other)));
}

/** Spark's default is a backslash. Under it, two quotes after an ordinary character cannot occur. */
function mayHaveSparkEscapes({ path, text }: CsvHead, delimiter: string): boolean {
  if (!SPARK_PART.test(path)) return false;
  return Array.from(text.matchAll(/([^\\"\r\n])""/g)).every(([, before]) => delimiter.endsWith(before));
}

/** The wrong delimiter leaves the quotes around cells in the text. */
function quotesInCells({ records, syntax }: CsvSample): number {
  return records.reduce((sum, { cells }) => sum + cells.join("").split(syntax.quote || '"').length - 1, 0);
}

/** The part of the records that are sound and as wide as the first. */
export function evenness(records: readonly CsvRecord[]): number {
  const width = records[0].cells.length;
  return records.filter((record) => record.cells.length === width && !record.quoteFault).length / records.length;
}

export function isSpaced({ cells }: CsvRecord): boolean {
  return cells.length > 1 && cells.slice(1).every((cell) => cell.startsWith(" "));
}

function widthOf({ records }: CsvSample): number {
  return records[0]?.cells.length ?? 0;
}

/** The sample whose delimiter divides the first record, and the others most evenly. */
export function bestSample(head: CsvHead, samples: readonly CsvSample[]): CsvSample {
  const dividing = samples.filter((sample) => widthOf(sample) > 1);
  const sound = dividing.filter(({ records }) => !records[0].quoteFault);
  const sampleBy = (choices: CsvSample[], wanted: string): CsvSample | undefined =>
    choices.find(({ syntax }) => syntax.delimiter === wanted);
  // Commas, semicolons and bars turn up inside cells. Tabs hardly ever do, and Ctrl-A is chosen because it does not.
  const hive = sampleBy(dividing, CTRL_A);
  if (hive && !sound.some((sample) => sample !== hive && sample.records[0].quotedCells > 0)) return hive;
  const best = Math.max(...sound.map(({ records }) => evenness(records)));
  const even = sound.filter(({ records }) => evenness(records) === best);
  const fewestQuotes = Math.min(...even.map(quotesInCells));
  const tied = even.filter((sample) => quotesInCells(sample) === fewestQuotes);
  // Spark leaves a tab unquoted in a file of commas.
  const tabbed = head.isSavedPart ? undefined : sampleBy(tied, "\t");
  if (tied.length > 1 && !tabbed) {
    refuseOtherDelimiter(head, tied[0], samples);
    const choices = tied.map(({ syntax }) => quoted(syntax.delimiter)).join(" or ");
    throw badInput(head.path, `its cells could be divided by ${choices}. Set delimiter.`);
  }
  // A first row that starts with a literal quote is faulty under its own delimiter, and under any other as well.
  return tabbed ?? tied[0] ?? (samples[0].records[0]?.quoteFault ? dividing[0] : undefined) ?? samples[0];
}

/** Refuses a file that a delimiter other than the chosen one seems to divide, such as a log with spaces. */
export function refuseOtherDelimiter(head: CsvHead, chosen: CsvSample, samples: readonly CsvSample[]): void {
  const { header = true, schema } = head.options;
  if (chosen.records.length === 0) return;
  if (!header && schema && Object.keys(schema).length === widthOf(chosen)) return;
  const rival = DOUBTFUL_DELIMITERS.filter((delimiter) => head.text.includes(delimiter))
    .map((delimiter) => sampleWith(head, { ...chosen.syntax, delimiter, skipsSpace: false }, JUDGED_RECORDS))
    .find((sample) => dividesBetter(sample, chosen));
  // Without a header, nothing else would notice that only the first row is undivided.
  const other = rival ?? (!header && widthOf(chosen) === 1 ? samples.find(dividesMostRecords) : undefined);
  if (!other) return;
  const [delimiter, kept] = [other, chosen].map(({ syntax }) => quoted(syntax.delimiter));
  const otherwise = widthOf(chosen) === 1 ? "each line is one cell" : "that divides them";
  const remedy = `Set delimiter: ${delimiter}; or delimiter: ${kept}, if ${otherwise}.`;
  throw badInput(head.path, `its cells seem to be divided by ${delimiter}. ${remedy}`);
}

function dividesBetter(rival: CsvSample, chosen: CsvSample): boolean {
  // Columns may be lined up with runs of spaces.
  const widths = rival.records.map(({ cells }) => cells.filter((cell) => !isEmptyCell(cell)).length);
  if (widths.length === 0 || widths[0] <= widthOf(chosen)) return false;
  const partThat = (holds: (record: CsvRecord, index: number) => boolean): number =>
    rival.records.filter((record, index) => !record.quoteFault && holds(record, index)).length / widths.length;
  const isQuotedLog = partThat(({ quotedCells, cells }) => quotedCells > 0 && cells.length > 2) > 0.5;
  if (isQuotedLog && chosen.records.every(({ quotedCells }) => quotedCells === 0)) {
    if (widthOf(chosen) === 1 || quotesInCells(rival) === 0) return true;
  }
  const even = partThat((_, index) => widths[index] === widths[0]);
  if (widthOf(chosen) === 1) return even > 0.5;
  return even > evenness(chosen.records) && widths[0] > 2 * widthOf(chosen);
}

function dividesMostRecords({ records }: CsvSample): boolean {
  return records.filter(({ cells, quoteFault }) => cells.length > 1 && !quoteFault).length > records.length / 2;
}
