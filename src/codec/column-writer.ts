import type { ClassRegistry } from "../core/class-registry.ts";
import { HibanaError } from "../core/errors.ts";
import { PairColumns } from "../core/pair-columns.ts";
import { MB } from "../core/units.ts";
import type { ByteWriter } from "./byte-writer.ts";
import { MAX_COLUMN_LENGTH, Tag } from "./column-tag.ts";
import { LayoutPicker } from "./layout-picker.ts";
import { ARRAYS, type ColumnSink, type Layout, PAIR_COLUMNS, STRINGS } from "./layouts.ts";
import { asNumbers, numberColumn, reusingNumberColumns, writeNumbers } from "./number-column.ts";
import { checkStorable } from "./refusal.ts";
import { flatten, flattenNumbers, type Values } from "./split-rows.ts";

export interface Records {
  readonly values: readonly unknown[] | PairColumns;
  readonly classes: ClassRegistry;
  /** What a refusal calls the record at this index. */
  nameOf(index: number): string;
}

// Columns are written level by level, so a cycle or a tree of shared references shows as great depth, or as columns,
// values or bytes that keep multiplying.
const SUSPICIOUS_DEPTH = 32;
const SUSPICIOUS_COLUMNS = 20_000;
const SUSPICIOUS_NESTED_VALUES = 4_000_000;
const SUSPICIOUS_BYTES = 32 * MB;

/** Writes records as one column, and whatever they hold as columns inside it. */
export class ColumnWriter implements ColumnSink {
  readonly out: ByteWriter;
  formatVersion = 1;
  readonly #records: Records;
  #depth = 0;
  #columns = 0;
  #nestedValues = 0;
  #isChecked = false;

  constructor(out: ByteWriter, records: Records) {
    this.out = out;
    this.#records = records;
  }

  /** With `barePairs`, records that are all arrays of two are taken to have no holes or named properties. */
  writeRecords(barePairs: boolean): void {
    const values = this.#records.values;
    if (values.length > MAX_COLUMN_LENGTH) throw tooManyValues();
    reusingNumberColumns(() => {
      if (values instanceof PairColumns) this.#writePairs(values);
      else if (barePairs && values.length > 0 && values.every(isPair)) this.#nest(ARRAYS, values);
      else this.column(values);
    });
  }

  column(values: Values): void {
    if (values.length === 0) this.out.uint8(Tag.undefined);
    else if (values instanceof Float64Array) writeNumbers(this.out, values);
    else if (allStrings(values)) STRINGS(this, values as never[]);
    else {
      const numbers = asNumbers(values);
      if (numbers) writeNumbers(this.out, numbers);
      else this.#writeByLayout(values);
    }
  }

  lists(lists: readonly (readonly unknown[])[]): void {
    const lengths = numberColumn(lists.length);
    let total = 0;
    for (let index = 0; index < lists.length; index++) {
      lengths[index] = lists[index].length;
      total += lists[index].length;
    }
    if (total > MAX_COLUMN_LENGTH) {
      this.#checkRecords();
      throw tooManyValues();
    }
    writeNumbers(this.out, lengths);
    const numbers = flattenNumbers(lists, total);
    if (numbers === undefined) this.#watchGrowth(total);
    this.column(numbers ?? flatten(lists, total));
  }

  /** Writes what `ARRAYS` would write for the same pairs, which stores a single one as a list. */
  #writePairs(pairs: PairColumns): void {
    if (pairs.length < 2) {
      this.column(pairs.slice(0));
      return;
    }
    this.#nest(PAIR_COLUMNS, [pairs.keys, pairs.values]);
  }

  #writeByLayout(values: readonly unknown[]): void {
    this.#watchGrowth(values.length);
    const picker = new LayoutPicker(this.#records.classes);
    const first = picker.pick(values[0]) ?? this.#refuse();
    let alike = 1;
    while (alike < values.length && picker.pick(values[alike]) === first) alike++;
    if (alike === values.length) {
      this.#nest(first, values);
      return;
    }

    const groups = new Map([[first, { position: 0, members: [] as unknown[] }]]);
    const positions = numberColumn(values.length);
    for (let index = 0; index < values.length; index++) {
      const layout = index < alike ? first : (picker.pick(values[index]) ?? this.#refuse());
      let group = groups.get(layout);
      if (group === undefined) {
        group = { position: groups.size, members: [] };
        groups.set(layout, group);
      }
      group.members.push(values[index]);
      positions[index] = group.position;
    }
    this.out.uint8(Tag.union);
    this.out.varint(groups.size);
    writeNumbers(this.out, positions);
    for (const [layout, { members }] of groups) this.#nest(layout, members);
  }

  #nest(layout: Layout, values: readonly unknown[]): void {
    this.#depth++;
    layout(this, values as never[]);
    this.#depth--;
  }

  #watchGrowth(count: number): void {
    if (this.#depth >= 2) this.#nestedValues += count;
    const isMultiplying =
      this.out.length > SUSPICIOUS_BYTES ||
      ++this.#columns > SUSPICIOUS_COLUMNS ||
      this.#nestedValues > SUSPICIOUS_NESTED_VALUES;
    if (isMultiplying || this.#depth > SUSPICIOUS_DEPTH) this.#checkRecords();
  }

  #checkRecords(): void {
    if (this.#isChecked) return;
    const { values, classes, nameOf } = this.#records;
    const records = values instanceof PairColumns ? values.slice(0) : values;
    for (let index = 0; index < records.length; index++) checkStorable(records[index], nameOf(index), classes);
    this.#isChecked = true;
  }

  #refuse(): never {
    this.#checkRecords();
    throw new HibanaError("BAD_VALUE", "A record changed while it was being stored. Replace its getters with fields.");
  }
}

function tooManyValues(): HibanaError {
  return new HibanaError(
    "TOO_LARGE",
    `The arrays of one value or block hold more than ${MAX_COLUMN_LENGTH.toLocaleString("en-US")} elements. ` +
      "Split them, or use typed arrays.",
  );
}

function isPair(value: unknown): boolean {
  return Array.isArray(value) && value.length === 2 && value.constructor === Array && !("index" in value);
}

function allStrings(values: readonly unknown[]): boolean {
  for (let index = 0; index < values.length; index++) {
    if (typeof values[index] !== "string") return false;
  }
  return true;
}
