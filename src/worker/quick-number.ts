/** So few digits are an exact integer, and one division by an exact power of ten rounds correctly. */
const MOST_DIGITS = 15;
const POWERS_OF_TEN = Float64Array.from({ length: MOST_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;

/** Where the last call of `decimalAt` stopped reading. A second result would cost an object for each number. */
export const lastDecimal: { end: number } = { end: 0 };

/**
 * Stands in for `Number` in shipped code that does nothing with it but call it with one argument. V8 leaves optimized
 * code for each such call, so short decimals are read here, and every other value goes to the original.
 */
export function quickNumber(value: unknown): number {
  if (typeof value === "number") return value;
  if (typeof value !== "string" || value.length > MOST_DIGITS + 2) return Number(value);
  const decimal = decimalAt(value, 0);
  return lastDecimal.end === value.length && !Number.isNaN(decimal) ? decimal : Number(value);
}

/** Reads a minus sign, digits and a point for as far as they go. Gives NaN unless they are a short decimal. */
export function decimalAt(text: string, start: number): number {
  const { length } = text;
  const isNegative = start < length && text.charCodeAt(start) === MINUS;
  const firstDigit = isNegative ? start + 1 : start;
  let whole = 0;
  let point = -1;
  let end = firstDigit;
  for (; end < length; end++) {
    const code = text.charCodeAt(end);
    if (code >= ZERO && code <= ZERO + 9) whole = whole * 10 + (code - ZERO);
    else if (code === POINT && point === -1) point = end;
    else break;
  }
  lastDecimal.end = end;
  const digits = point === -1 ? end - firstDigit : end - firstDigit - 1;
  if (digits === 0 || digits > MOST_DIGITS) return Number.NaN;
  const size = point === -1 ? whole : whole / POWERS_OF_TEN[end - 1 - point];
  return isNegative ? -size : size;
}
