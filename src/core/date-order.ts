import { isPreciseDatePrototype, type PreciseDate, watchingNumbers } from "./precise-date.ts";

const { valueOf: builtInValueOf, [Symbol.toPrimitive]: builtInToPrimitive, getTime } = Date.prototype;

/** Gives a number that stands for a date in a comparison with `other`. Any other value stays, for `<` to convert. */
function rankOf(value: unknown, other: unknown): unknown {
  if (!(value instanceof Date) || value[Symbol.toPrimitive] !== builtInToPrimitive) return value;
  if (value.valueOf === builtInValueOf) return getTime.call(value);
  if (!isPrecise(other) || !isPrecise(value)) return value;
  return value.getTime() === other.getTime() ? value.extraNanoseconds : value.getTime();
}

/** Gives `a - b`, which is 0 only for the same time. */
function differenceOf(a: unknown, b: unknown): number {
  const difference = (a as number) - (b as number);
  if (difference !== 0 || !isPrecise(a) || !isPrecise(b)) return difference;
  return (a.extraNanoseconds - b.extraNanoseconds) / 1e6;
}

export const dateHook: object = { rankOf, differenceOf };

/** Runs code that was not rewritten, and says whether it turned two different times into the same number. */
export function watchingTies<T>(run: () => T): { value: T; hasFalseTie: boolean } {
  const nanosecondsByNumber = new Map<number, number>();
  let hasFalseTie = false;
  const value = watchingNumbers(run, (time, extraNanoseconds) => {
    hasFalseTie ||= (nanosecondsByNumber.get(time) ?? extraNanoseconds) !== extraNanoseconds;
    nanosecondsByNumber.set(time, extraNanoseconds);
  });
  return { value, hasFalseTie };
}

function isPrecise(value: unknown): value is PreciseDate {
  return value instanceof Date && isPreciseDatePrototype(Object.getPrototypeOf(value));
}
