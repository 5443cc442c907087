import { isPreciseDatePrototype, type PreciseDate } from "../core/precise-date.ts";

const { valueOf: builtInValueOf, [Symbol.toPrimitive]: builtInToPrimitive, getTime } = Date.prototype;

/** Gives a number that stands for a date in a comparison with `other`. Any other value stays, for `<` to convert. */
export function dateHook(value: unknown, other: unknown): unknown {
  if (!(value instanceof Date) || value[Symbol.toPrimitive] !== builtInToPrimitive) return value;
  if (value.valueOf === builtInValueOf) return getTime.call(value);
  if (!isPrecise(other) || !isPrecise(value)) return value;
  return value.getTime() === other.getTime() ? value.extraNanoseconds : value.getTime();
}

function isPrecise(value: unknown): value is PreciseDate {
  return value instanceof Date && isPreciseDatePrototype(Object.getPrototypeOf(value));
}
