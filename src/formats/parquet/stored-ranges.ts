// A writer may store a value that its column's annotation rules out, such as 300 in an INT_8. Readers disagree on such a
// value, so a save does not copy it, and gives the column a type that holds it.
import { remembered } from "../../core/remembered.ts";
import type { LeafType } from "../../plan/save.ts";
import type { StoredValues } from "./encodings.ts";
import type { StoredColumn } from "./stored-batch.ts";
import { roundedUnscaled, wideUnscaled } from "./values.ts";

type Range = readonly [least: bigint, greatest: bigint];

const UNITS_IN_DAY = { ms: 86_400_000n, us: 86_400_000_000n, ns: 86_400_000_000_000n };
/** A wide integer is rounded on its way to a number, so one this near to a limit is read exactly. */
const SURELY_INSIDE = 1 - 1e-9;

const soundDictionaries = new WeakMap<StoredValues, boolean>();

/** Whether the type allows all of the batch's values, and all of a dictionary that they come from. */
export function isInRange({ leaf, runs }: StoredColumn, type: LeafType): boolean {
  const range = rangeOf(type);
  if (!range) return true;
  return runs.every(({ stored, indexes }) => {
    const test = (): boolean => areAllIn(range, stored, leaf.element.type);
    return indexes ? remembered(soundDictionaries, stored, test) : test();
  });
}

/** Nothing, if any stored value will do. */
function rangeOf(type: LeafType): Range | undefined {
  if (type.kind === "time") return [0n, UNITS_IN_DAY[type.unit]];
  if (type.kind === "decimal") {
    const greatest = 10n ** BigInt(type.precision) - 1n;
    return [-greatest, greatest];
  }
  if (type.kind !== "integer" || (type.bits !== 8 && type.bits !== 16)) return undefined;
  const count = 2n ** BigInt(type.bits);
  return type.isSigned ? [-count / 2n, count / 2n - 1n] : [0n, count - 1n];
}

function areAllIn([least, greatest]: Range, stored: StoredValues, storedType: string | undefined): boolean {
  const [low, high] = [Number(least) * SURELY_INSIDE, Number(greatest) * SURELY_INSIDE];
  for (let index = 0; index < stored.count; index++) {
    const rounded = roundedUnscaled(stored, index, storedType);
    if (rounded >= low && rounded <= high) continue;
    const exact = storedType === "INT32" ? rounded : wideUnscaled(stored, index, storedType);
    if (exact < least || exact > greatest) return false;
  }
  return true;
}
