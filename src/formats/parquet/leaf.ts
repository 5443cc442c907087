import type { Page } from "./pages.ts";
import type { ValueConverter } from "./values.ts";

const NO_PAGE: Page = { count: 0, definitionLevels: [], repetitionLevels: [], values: [] };

/** A position in one leaf column of one row group. After `load`, that many rows can be taken without waiting. */
export class LeafCursor {
  readonly #source: AsyncIterator<Page>;
  readonly #convert: ValueConverter;
  readonly #isRepeated: boolean;
  readonly #waiting: Page[] = [];
  #page = NO_PAGE;
  #entry = 0;
  #value = 0;
  #rowsAhead = 0;
  /** The dictionary's values as far as they have been converted, if records can share them. */
  readonly #shared: unknown[] = [];

  constructor(pages: AsyncIterator<Page>, convert: ValueConverter, isRepeated: boolean) {
    this.#source = pages;
    this.#convert = convert;
    this.#isRepeated = isRepeated;
  }

  async load(rows: number): Promise<void> {
    // A list may go on in the next page, so its row is whole only once another has begun.
    while (this.#rowsAhead < rows + (this.#isRepeated ? 1 : 0)) {
      const next = await this.#source.next();
      if (next.done) break;
      this.#waiting.push(next.value);
      this.#rowsAhead += this.#isRepeated ? zerosIn(next.value.repetitionLevels) : next.value.count;
    }
    if (this.#rowsAhead < rows) throw new Error("a column has fewer rows than its row group");
    this.#rowsAhead -= rows;
    if (this.#entry === this.#page.count) this.#turnPage();
  }

  /** How many of the optional and repeated fields above this entry are present. */
  get definitionLevel(): number {
    return this.#page.definitionLevels[this.#entry];
  }

  /** At which level this entry continues a list; 0 if it starts a row, or there is none. */
  get repetitionLevel(): number {
    return this.#page.repetitionLevels[this.#entry] ?? 0;
  }

  /** Passes an entry that has no value. */
  skip(): void {
    if (++this.#entry === this.#page.count) this.#turnPage();
  }

  take(): unknown {
    const { values, dictionary } = this.#page;
    const stored = values[this.#value++];
    this.skip();
    if (!dictionary) return this.#converted(stored);
    const shared = this.#shared[stored];
    if (shared !== undefined) return shared;
    const value = this.#converted(dictionary[stored]);
    if (typeof value !== "object") this.#shared[stored] = value;
    return value;
  }

  #converted(stored: unknown): unknown {
    if (stored === undefined) throw new Error("a value is missing");
    return this.#convert(stored as never);
  }

  #turnPage(): void {
    this.#page = this.#waiting.shift() ?? NO_PAGE;
    this.#entry = 0;
    this.#value = 0;
  }
}

function zerosIn(levels: ArrayLike<number>): number {
  let zeros = 0;
  for (let index = 0; index < levels.length; index++) if (levels[index] === 0) zeros++;
  return zeros;
}
