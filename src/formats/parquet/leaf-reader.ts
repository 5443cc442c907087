import { BATCH_RECORDS } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import { RunDecoder } from "./bit-packing.ts";
import { type StoredValues, valueDecoder, widthOf } from "./encodings.ts";
import type { Page } from "./pages.ts";
import type { Leaf } from "./projection.ts";
import { type Extremes, integerExtremes } from "./statistics.ts";
import { convertAll, type LeafValues } from "./values.ts";

/** Puts a page's next `count` values into `output`, from `start` on. Without `output`, it passes over them. */
type ValueReader = (count: number, output: unknown[] | undefined, start: number) => void;

/** The most entries that are decoded in one step. */
const STEP = 4 * BATCH_RECORDS;
/** Copies of this start in the form that V8 uses for any values, so the loops that fill them meet only one form. */
const BLANKS: unknown[] = Array.from({ length: BATCH_RECORDS });
/** A larger dictionary stays in its bytes, since its converted values could fill the heap. */
const LARGEST_CONVERTED_DICTIONARY = { count: 2 ** 18, bytes: 8 * MB };

const indexes = new Int32Array(STEP);

/** Decodes one leaf column, a batch of rows at a time. The public fields describe the batch that was loaded last. */
export class LeafReader {
  /** For each entry, how many of the optional and repeated fields above it are present. */
  definitions: Int32Array = new Int32Array(BATCH_RECORDS + 1);
  /** For each entry, the level at which it continues a list, or 0 if it starts a row. A 0 follows the last. */
  repetitions: Int32Array = new Int32Array(BATCH_RECORDS + 1);
  /** The values that are not null, as records hold them. */
  values: unknown[] = [];
  /** The first value that could not be converted. The rows before it are whole. */
  refusal: { readonly error: HibanaError; readonly row: number } | undefined;

  readonly #leaf: Leaf;
  #pages: AsyncIterator<Page> | undefined;
  #page: Page | undefined;
  #leftInPage = 0;
  #readValues: ValueReader | undefined;
  #dictionary: { readonly stored: StoredValues; readonly values: unknown[] | undefined } | undefined;
  /** The repetition levels of the page's next entries, which show where a row ends. */
  #repetitionsAhead: Int32Array = new Int32Array(0);
  #entryCount = 0;
  #valueCount = 0;

  constructor(leaf: Leaf) {
    this.#leaf = leaf;
  }

  /** Starts on the column's chunk in another row group. */
  open(pages: AsyncIterator<Page>): void {
    this.#pages = pages;
    this.#leftInPage = 0;
  }

  /** Values that bound those of the next rows, where they are plain integers in the open page. */
  extremesAhead(rows: number): Extremes | undefined {
    const { element, levels } = this.#leaf;
    const isInteger = element.type === "INT32" || element.type === "INT64";
    if (!isInteger || levels.repetition > 0 || this.#page?.encoding !== "PLAIN" || this.#leftInPage < rows)
      return undefined;
    const { values } = this.#page;
    const width = widthOf(element) as number;
    // Nulls take no room, so this may reach into later rows, which only widens the bounds.
    const length = Math.min(rows * width, values.remaining);
    return length < width ? undefined : integerExtremes(values.peek(length).subarray(0, length), width);
  }

  /** Rows that are not wanted are passed over, and give no `values`. */
  async load(rows: number, isWanted: boolean): Promise<void> {
    const isRepeated = this.#leaf.levels.repetition > 0;
    this.values = BLANKS.slice(0, isWanted ? rows : 0);
    this.#valueCount = 0;
    this.#entryCount = 0;
    let begun = 0;
    // A list may go on in the next page, so its row is whole only once another has begun.
    while (begun < rows || isRepeated) {
      if (this.#leftInPage === 0 && !(await this.#turnPage())) break;
      const step = isRepeated ? this.#takeRepetitions(rows - begun) : this.#flatStep(rows - begun);
      if (step.entries === 0) break;
      begun += step.rows;
      this.#decode(step.entries, isWanted);
    }
    if (begun < rows) throw new Error("a column has fewer rows than its row group");
    this.repetitions[this.#entryCount] = 0;
  }

  async #turnPage(): Promise<boolean> {
    const next = await this.#pages?.next();
    if (!next || next.done) return false;
    this.#page = next.value;
    this.#leftInPage = next.value.entries;
    this.#readValues = undefined;
    this.#repetitionsAhead = this.#repetitionsAhead.subarray(0, 0);
    return true;
  }

  #flatStep(mostRows: number): { entries: number; rows: number } {
    const rows = Math.min(mostRows, this.#leftInPage);
    return { entries: rows, rows };
  }

  /** Adds the next entries' repetition levels to the batch, as long as they start at most `mostRows` rows. */
  #takeRepetitions(mostRows: number): { entries: number; rows: number } {
    if (this.#repetitionsAhead.length === 0) {
      this.#repetitionsAhead = new Int32Array(Math.min(this.#leftInPage, STEP));
      this.#page?.repetitions?.read(this.#repetitionsAhead, 0, this.#repetitionsAhead.length);
    }
    const ahead = this.#repetitionsAhead;
    let entries = 0;
    let rows = 0;
    for (; entries < ahead.length; entries++) {
      if (ahead[entries] !== 0) continue;
      if (rows === mostRows) break;
      rows++;
    }
    if (this.#entryCount + entries >= this.repetitions.length) {
      this.repetitions = grown(this.repetitions, this.#entryCount + entries);
      this.definitions = grown(this.definitions, this.#entryCount + entries);
    }
    this.repetitions.set(ahead.subarray(0, entries), this.#entryCount);
    this.#repetitionsAhead = ahead.subarray(entries);
    return { entries, rows };
  }

  #decode(entries: number, isWanted: boolean): void {
    const page = this.#page as Page;
    const start = this.#entryCount;
    const present = page.definitions?.read(this.definitions, start, start + entries, this.#leaf.levels.definition);
    const count = present ?? entries;
    this.#entryCount += entries;
    this.#leftInPage -= entries;
    if (count === 0 || this.refusal) return;
    const { values } = this;
    const valueCount = this.#valueCount;
    while (isWanted && values.length < valueCount + count) values.push(undefined);
    this.#valueCount += count;
    try {
      this.#readValues ??= this.#valueReader(page);
      this.#readValues(count, isWanted ? values : undefined, valueCount);
    } catch (error) {
      if (!(error instanceof HibanaError)) throw error;
      this.refusal = { error, row: this.#rowOfValue(values.indexOf(undefined)) };
    }
  }

  #valueReader({ values: bytes, encoding, entries, dictionary: stored }: Page): ValueReader {
    const { element, values: leafValues } = this.#leaf;
    if (!stored) {
      const decode = valueDecoder(bytes, encoding, element, entries);
      return (count, output, start) => {
        const decoded = decode(count);
        if (output) convertAll(leafValues, decoded, output, start);
      };
    }
    if (this.#dictionary?.stored !== stored) this.#dictionary = { stored, values: sharedValues(stored, leafValues) };
    const { values } = this.#dictionary;
    const [width] = bytes.take(1);
    const runs = new RunDecoder(bytes.takeRest(), width, entries);
    return (count, output, start) => {
      runs.read(indexes, 0, count);
      if (!output) return;
      if (values) lookUp(values, count, output, start);
      else convertIndexed(stored, leafValues, count, output, start);
    };
  }

  #rowOfValue(index: number): number {
    const { definition, repetition } = this.#leaf.levels;
    let row = -1;
    for (let entry = 0, values = 0; values <= index; entry++) {
      if (repetition === 0 || this.repetitions[entry] === 0) row++;
      if (this.definitions[entry] === definition) values++;
    }
    return row;
  }
}

/** A dictionary's values, if records can share them. */
function sharedValues(dictionary: StoredValues, leafValues: LeafValues): unknown[] | undefined {
  const { count, bytes } = LARGEST_CONVERTED_DICTIONARY;
  if (leafValues.isMutable || dictionary.count > count || dictionary.bytes.length > bytes) return undefined;
  const values = BLANKS.slice(0, dictionary.count);
  while (values.length < dictionary.count) values.push(undefined);
  try {
    convertAll(leafValues, dictionary, values, 0);
    return values;
  } catch (error) {
    // A value is refused only when a row holds it.
    if (error instanceof HibanaError) return undefined;
    throw error;
  }
}

function lookUp(dictionary: unknown[], count: number, output: unknown[], start: number): void {
  for (let index = 0; index < count; index++) {
    const value = dictionary[indexes[index]];
    if (value === undefined) throw missingValue();
    output[start + index] = value;
  }
}

function convertIndexed(
  dictionary: StoredValues,
  { valueAt }: LeafValues,
  count: number,
  output: unknown[],
  start: number,
): void {
  for (let index = 0; index < count; index++) {
    if (indexes[index] < 0 || indexes[index] >= dictionary.count) throw missingValue();
    output[start + index] = valueAt(dictionary, indexes[index]);
  }
}

export function missingValue(): Error {
  return new Error("a value is missing");
}

function grown(levels: Int32Array, count: number): Int32Array {
  const larger = new Int32Array(2 * count);
  larger.set(levels);
  return larger;
}
