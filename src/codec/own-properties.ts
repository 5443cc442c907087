import { isDeepStrictEqual } from "node:util";
import { PRECISE_DATE, typeOfObject, type ValueKind } from "../core/value-kind.ts";

/** V8 keeps the names of small indices ready; past them, listing values is the cheaper way to count. */
const MAX_LENGTH_TO_LIST = 64;
/** Listing values boxes every number. Past this, comparing with a bare copy is cheaper. */
const MAX_LENGTH_TO_COUNT = 4096;

const INDEX_NAMES = Array.from({ length: MAX_LENGTH_TO_LIST }, (_, index) => String(index));

/** Whether an array is its elements and no more: no holes, and no named properties such as a match's `index`. */
export function isBareArray(array: readonly unknown[]): boolean {
  const length = array.length;
  if (length > MAX_LENGTH_TO_COUNT && array.constructor === Array) {
    return !hasHoles(array) && isDeepStrictEqual(array, Array.prototype.slice.call(array));
  }
  if (length > MAX_LENGTH_TO_LIST) {
    if (Object.values(array).length !== length) return false;
    return !Array.prototype.includes.call(array, undefined) || !hasHoles(array);
  }
  const names = Object.keys(array);
  return names.length === length && (length === 0 || names[length - 1] === INDEX_NAMES[length - 1]);
}

export function hasHoles(array: readonly unknown[]): boolean {
  for (let index = 0; index < array.length; index++) {
    if (!(index in array)) return true;
  }
  return false;
}

/** The own properties that storing a value's built-in content would leave out. */
export function extraNames(value: object, kind: ValueKind): string[] {
  if (kind === "object" || kind === "error") return Object.getOwnPropertyNames(value);
  if (kind === "array") {
    const array = value as unknown[];
    if (isBareArray(array)) return [];
    return Object.keys(array).slice(hasHoles(array) ? 0 : array.length);
  }
  if (kind === "bytes" && "subarray" in value) {
    // Listing the keys would make a string for each element; this comparison looks only at the named ones.
    const elements = value as Uint8Array;
    const isBare = elements.length > MAX_LENGTH_TO_LIST && isDeepStrictEqual(elements, elements.subarray());
    return isBare ? [] : Object.keys(elements).slice(elements.length);
  }
  const names = Object.keys(value);
  const isPreciseDate = kind === "date" && names.length > 0 && typeOfObject(value) === PRECISE_DATE;
  return isPreciseDate ? names.filter((name) => name !== "extraNanoseconds") : names;
}

export function isEnumerable(value: object, name: string | symbol): boolean {
  return Object.prototype.propertyIsEnumerable.call(value, name);
}

export function symbolKeyOf(value: object): symbol | undefined {
  const symbols = Object.getOwnPropertySymbols(value);
  return symbols.length === 0 ? undefined : symbols.find((symbol) => isEnumerable(value, symbol));
}
