// A number has too few digits for nanoseconds, so rewritten code orders dates with these functions.
import { extraNanosecondsOf, isPreciseDatePrototype, type PreciseDate } from "./precise-date.ts";

/** Within this many milliseconds of 1970, each microsecond has a number of its own. */
const MICROSECONDS_APART_MS = 2 ** 43;

const { valueOf: builtInValueOf, [Symbol.toPrimitive]: builtInToPrimitive, getTime } = Date.prototype;

/** Gives a number that stands for a date in a comparison with `other`. Any other value stays, for `<` to convert. */
export function dateHook(value: unknown, other: unknown): unknown {
  if (!(value instanceof Date) || value[Symbol.toPrimitive] !== builtInToPrimitive) return value;
  if (value.valueOf === builtInValueOf) return getTime.call(value);
  if (!isPrecise(other) || !isPrecise(value)) return value;
  return value.getTime() === other.getTime() ? value.extraNanoseconds : value.getTime();
}

/** Whether a value holds a date whose number, as `<` takes it, may also be that of another time. */
export function holdsFineDate(value: unknown): boolean {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return false;
  if (value instanceof Date) {
    const extra = extraNanosecondsOf(value);
    return extra % 1000 !== 0 || (extra !== 0 && Math.abs(value.getTime()) >= MICROSECONDS_APART_MS);
  }
  if (value instanceof Map) return holdsFineDate([...value.keys()]) || holdsFineDate([...value.values()]);
  return (Array.isArray(value) ? value : value instanceof Set ? [...value] : Object.values(value)).some(holdsFineDate);
}

function isPrecise(value: unknown): value is PreciseDate {
  return value instanceof Date && isPreciseDatePrototype(Object.getPrototypeOf(value));
}
