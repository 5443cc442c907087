import { inspect } from "node:util";
import { HibanaError } from "../core/errors.ts";

/** More tasks than this in one stage would exhaust the driver before they finished. */
export const MAX_PARTITIONS = 1_000_000;

export function badArgument(what: string, expected: string, given: unknown): HibanaError {
  const shown = inspect(given, {
    depth: 0,
    maxArrayLength: 4,
    maxStringLength: 60,
    breakLength: Number.POSITIVE_INFINITY,
  });
  return new HibanaError("BAD_ARGUMENT", `${what} must be ${expected}, not ${shown}.`);
}

export function wholeNumber(what: string, value: unknown, least: number, most = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && (value as number) >= least && (value as number) <= most) return value as number;
  const bounds = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  throw badArgument(what, `a whole number ${bounds}`, value);
}

export function partitionCount(operator: string, value: unknown): number {
  return wholeNumber(`${operator}'s number of partitions`, value, 1, MAX_PARTITIONS);
}

export function numberIn(what: string, value: unknown, least: number, most = Number.MAX_VALUE): number {
  if (typeof value === "number" && value >= least && value <= most) return value;
  throw badArgument(
    what,
    most >= Number.MAX_VALUE ? `a number of at least ${least}` : `a number from ${least} to ${most}`,
    value,
  );
}

export function fractionsOf(operator: string, value: unknown): number[] {
  if (!Array.isArray(value)) throw badArgument(`${operator}'s argument`, "an array such as [0.5, 0.99]", value);
  return Array.from(value, (fraction) => numberIn(`Each fraction of ${operator}`, fraction, 0, 1));
}

export function finiteNumber(what: string, value: unknown): number {
  if (Number.isFinite(value)) return value as number;
  throw badArgument(what, "a finite number", value);
}

export function flag(what: string, value: unknown): boolean {
  if (typeof value === "boolean") return value;
  throw badArgument(what, "true or false", value);
}

export function text(what: string, value: unknown): string {
  if (typeof value === "string" && value !== "") return value;
  throw badArgument(what, "a string that is not empty", value);
}

export function oneOf<T>(what: string, value: unknown, choices: readonly T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw badArgument(what, `one of ${choices.map((choice) => JSON.stringify(choice)).join(", ")}`, value);
}

export function callable<F>(what: string, value: F): F {
  if (typeof value === "function") return value;
  throw badArgument(what, "a function", value);
}

/** A comparator in its place would give NaN for every record, and so no order at all. */
export function keyFunction<F>(operator: string, value: F): F {
  const fn = callable(`${operator}'s argument`, value) as () => unknown;
  if (fn.length !== 2 || fn === (parseInt as unknown)) return value;
  throw new HibanaError(
    "BAD_ARGUMENT",
    `${operator} takes a function of one record that gives its key, not a comparator.`,
  );
}

/** A misspelt option would otherwise be passed over in silence. */
export function optionsOf<T extends object>(operator: string, options: T, known: readonly (keyof T & string)[]): T {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw badArgument(`${operator}'s options`, "an object", options);
  }
  const unknown = Object.keys(options).find((name) => !known.includes(name as keyof T & string));
  if (unknown === undefined) return options;
  throw new HibanaError("BAD_ARGUMENT", `${operator} has no option "${unknown}". It knows ${known.join(", ")}.`);
}

/** A seed left out is drawn once, at definition, so a recomputed partition is still the same. */
export function seedOf(operator: string, seed: unknown): number {
  return seed === undefined ? Math.floor(Math.random() * 2 ** 52) : finiteNumber(`${operator}'s seed`, seed);
}
