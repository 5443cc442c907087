// What JavaScript's tests may give for a value of which only the bounds are known.
import { extraNanosecondsOf } from "../core/precise-date.ts";

export type Bound = number | bigint | string | Date;

/** Values of one type between two bounds, without NaN. A missing bound leaves that side open. */
export class ValueRange {
  readonly min: Bound | undefined;
  readonly max: Bound | undefined;
  /** What `typeof` gives, which is "object" for dates. */
  readonly type: string;

  constructor(min: Bound | undefined, max: Bound | undefined) {
    this.min = min;
    this.max = max;
    this.type = typeof (min ?? max);
  }

  /** The range of `Number(value)`. Text does not keep its order as numbers. */
  toNumbers(): ValueRange | undefined {
    if (this.type === "string") return undefined;
    const [min, max] = [this.min, this.max].map((bound) => (bound === undefined ? undefined : Number(bound)));
    return new ValueRange(min, max);
  }

  /** The range of `value.getTime()`, for a range of dates. */
  toWholeMilliseconds(): ValueRange {
    return new ValueRange((this.min as Date | undefined)?.getTime(), (this.max as Date | undefined)?.getTime());
  }

  /** Whether some value may be equal to a primitive, by `===` or else by `==`. */
  mayEqual(value: unknown, isStrict: boolean): boolean {
    if (value === null || value === undefined) return false;
    if (isStrict && typeof value !== this.type) return false;
    if (this.type === "object" || (this.type === "string" && typeof value !== "string")) return true;
    const { min, max } = this;
    return (min === undefined || min <= (value as Bound)) && (max === undefined || max >= (value as Bound));
  }

  /** The possible results of `value.startsWith(prefix)`, for a range of strings. */
  startsWith(prefix: string): boolean[] {
    const [min, max] = [this.min, this.max] as (string | undefined)[];
    const mayStart =
      (min === undefined || min.slice(0, prefix.length) <= prefix) && (max === undefined || max >= prefix);
    return outcomes(mayStart, !(min?.startsWith(prefix) && max?.startsWith(prefix)));
  }
}

/** The possible results of `a < b` or `a <= b`. Each side is a range, a primitive or a `Date`. */
export function compareOrder(a: unknown, b: unknown, orEqual: boolean): boolean[] {
  // Against anything but text, text is compared as numbers, and its bounds say nothing of those.
  const isText = (side: unknown): boolean => (side instanceof ValueRange ? side.type : typeof side) === "string";
  if (isText(a) !== isText(b) && [a, b].some((side) => side instanceof ValueRange && isText(side)))
    return [true, false];

  const holds = (left: unknown, right: unknown): boolean | undefined => {
    if (left === OPEN || right === OPEN) return undefined;
    // Shipped code tells apart two precise dates that `<` takes for equal.
    if (isPrecise(left) && isPrecise(right) && +left === +right) return undefined;
    return orEqual ? (left as number) <= (right as number) : (left as number) < (right as number);
  };
  return outcomes(holds(endOf(a, "min"), endOf(b, "max")) !== false, holds(endOf(a, "max"), endOf(b, "min")) !== true);
}

function isPrecise(side: unknown): side is Date {
  return side instanceof Date && extraNanosecondsOf(side) !== 0;
}

const OPEN = Symbol("open");

function endOf(side: unknown, end: "min" | "max"): unknown {
  return side instanceof ValueRange ? (side[end] ?? OPEN) : side;
}

export function outcomes(mayBeTrue: boolean, mayBeFalse: boolean): boolean[] {
  return [...(mayBeTrue ? [true] : []), ...(mayBeFalse ? [false] : [])];
}
