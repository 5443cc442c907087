import { BATCH_RECORDS } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import type { LeafBatch } from "./assembly.ts";
import { RunDecoder } from "./bit-packing.ts";
import { type StoredValues, valueDecoder, widthOf } from "./encodings.ts";
import type { Page } from "./pages.ts";
import type { Leaf } from "./projection.ts";
import { type Extremes, integerExtremes } from "./statistics.ts";
import type { StoredColumn } from "./stored-batch.ts";
import { blanks, checkIndexes, convertRun, sharedValues, type ValueRun } from "./value-runs.ts";

/** A batch is loaded as `values`, or for `stored()`, or is only passed over. */
export type BatchForm = "values" | "stored" | "nothing";

/** Gives a page's next `count` values. Their indexes last only until any reader is next called. */
type RunReader = (count: number) => ValueRun;

/** The most entries that are decoded in one step. */
const STEP = 4 * BATCH_RECORDS;
const NO_NULLS = new Int32Array(BATCH_RECORDS).fill(1);

const indexes = new Int32Array(STEP);

/** Decodes one leaf column, a batch of rows at a time. The public fields describe the batch that was loaded last. */
export class LeafReader implements LeafBatch {
  definitions: Int32Array = new Int32Array(BATCH_RECORDS + 1);
  repetitions: Int32Array = new Int32Array(BATCH_RECORDS + 1);
  values: unknown[] = [];
  /** The first value that could not be converted. The rows before it are whole. */
  refusal: { readonly error: HibanaError; readonly row: number } | undefined;

  readonly #leaf: Leaf;
  #pages: AsyncIterator<Page> | undefined;
  #page: Page | undefined;
  #leftInPage = 0;
  #readRun: RunReader | undefined;
  #runs: ValueRun[] = [];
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

  /** The last batch, of a column that is in no list or struct. It stays as it is when the next is loaded. */
  stored(): StoredColumn {
    const hasNulls = this.#valueCount < this.#entryCount;
    const definitions = hasNulls ? this.definitions.slice(0, this.#entryCount) : NO_NULLS;
    return { leaf: this.#leaf, definitions, hasNulls, runs: this.#runs };
  }

  async load(rows: number, form: BatchForm): Promise<void> {
    const isRepeated = this.#leaf.levels.repetition > 0;
    this.values = blanks(form === "values" ? rows : 0);
    this.#runs = [];
    this.#valueCount = 0;
    this.#entryCount = 0;
    let begun = 0;
    // A list may go on in the next page, so its row is whole only once another has begun.
    while (begun < rows || isRepeated) {
      if (this.#leftInPage === 0 && !(await this.#turnPage())) break;
      const step = isRepeated ? this.#takeRepetitions(rows - begun) : this.#flatStep(rows - begun);
      if (step.entries === 0) break;
      begun += step.rows;
      this.#decode(step.entries, form);
    }
    if (begun < rows) throw new Error("a column has fewer rows than its row group");
    this.repetitions[this.#entryCount] = 0;
  }

  async #turnPage(): Promise<boolean> {
    const next = await this.#pages?.next();
    if (!next || next.done) return false;
    this.#page = next.value;
    this.#leftInPage = next.value.entries;
    this.#readRun = undefined;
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

  #decode(entries: number, form: BatchForm): void {
    const page = this.#page as Page;
    const start = this.#entryCount;
    const present = page.definitions?.read(this.definitions, start, start + entries, this.#leaf.levels.definition);
    const count = present ?? entries;
    this.#entryCount += entries;
    this.#leftInPage -= entries;
    if (count === 0 || this.refusal) return;
    this.#readRun ??= this.#runReader(page);
    const run = this.#readRun(count);
    if (form === "values") this.#convert(run);
    if (form === "stored") {
      checkIndexes(run);
      this.#runs.push({ count, stored: run.stored, indexes: run.indexes?.slice(0, count), shared: run.shared });
    }
    this.#valueCount += count;
  }

  #convert(run: ValueRun): void {
    const { values } = this;
    while (values.length < this.#valueCount + run.count) values.push(undefined);
    try {
      convertRun(run, this.#leaf.values, values, this.#valueCount);
    } catch (error) {
      if (!(error instanceof HibanaError)) throw error;
      this.refusal = { error, row: this.#rowOfValue(values.indexOf(undefined)) };
    }
  }

  #runReader({ values: bytes, encoding, entries, dictionary: stored }: Page): RunReader {
    const { element, values: leafValues } = this.#leaf;
    if (!stored) {
      const decode = valueDecoder(bytes, encoding, element, entries);
      return (count) => ({ count, stored: decode(count), indexes: undefined, shared: undefined });
    }
    if (this.#dictionary?.stored !== stored) this.#dictionary = { stored, values: sharedValues(stored, leafValues) };
    const shared = this.#dictionary.values;
    const [width] = bytes.take(1);
    const decoder = new RunDecoder(bytes.takeRest(), width, entries);
    return (count) => {
      decoder.read(indexes, 0, count);
      return { count, stored, indexes, shared };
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

function grown(levels: Int32Array, count: number): Int32Array {
  const larger = new Int32Array(2 * count);
  larger.set(levels);
  return larger;
}
