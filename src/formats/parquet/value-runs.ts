import { BATCH_RECORDS } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import type { StoredValues } from "./encodings.ts";
import { convertAll, type LeafValues } from "./values.ts";

/** Some values of one page, in order and without the nulls. They are decoded, but not converted. */
export interface ValueRun {
  readonly count: number;
  /** The values, or else the dictionary that `indexes` point into. */
  readonly stored: StoredValues;
  readonly indexes: Int32Array | undefined;
  /** The dictionary's converted values, if records can share them. */
  readonly shared: readonly unknown[] | undefined;
}

/** Copies of this start in the form that V8 uses for any values, so the loops that fill them meet only one form. */
const BLANKS: unknown[] = Array.from({ length: BATCH_RECORDS });
/** A larger dictionary stays in its bytes, since its converted values could fill the heap. */
const LARGEST_CONVERTED_DICTIONARY = { count: 2 ** 18, bytes: 8 * MB };

/** A list with room for so many values. */
export function blanks(count: number): unknown[] {
  const values = BLANKS.slice(0, count);
  while (values.length < count) values.push(undefined);
  return values;
}

/** Puts the run's values into `output`, from `start` on. */
export function convertRun(run: ValueRun, leafValues: LeafValues, output: unknown[], start: number): void {
  const { count, stored, indexes, shared } = run;
  if (!indexes) convertAll(leafValues, stored, output, start);
  else if (shared) lookUp(shared, indexes, count, output, start);
  else {
    checkIndexes(run);
    for (let index = 0; index < count; index++) output[start + index] = leafValues.valueAt(stored, indexes[index]);
  }
}

function lookUp(
  dictionary: readonly unknown[],
  indexes: Int32Array,
  count: number,
  output: unknown[],
  start: number,
): void {
  for (let index = 0; index < count; index++) {
    const value = dictionary[indexes[index]];
    if (value === undefined) throw missingValue();
    output[start + index] = value;
  }
}

export function checkIndexes({ count, stored, indexes }: ValueRun): void {
  if (!indexes) return;
  for (let index = 0; index < count; index++) if (indexes[index] >>> 0 >= stored.count) throw missingValue();
}

/** A dictionary's values, if records can share them. */
export function sharedValues(dictionary: StoredValues, leafValues: LeafValues): unknown[] | undefined {
  const { count, bytes } = LARGEST_CONVERTED_DICTIONARY;
  if (leafValues.isMutable || dictionary.count > count || dictionary.bytes.length > bytes) return undefined;
  const values = blanks(dictionary.count);
  try {
    convertAll(leafValues, dictionary, values, 0);
    return values;
  } catch (error) {
    // A value is refused only when a row holds it.
    if (error instanceof HibanaError) return undefined;
    throw error;
  }
}

export function missingValue(): Error {
  return new Error("a value is missing");
}
