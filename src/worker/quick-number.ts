/** So few digits are an exact integer, and one division by an exact power of ten rounds correctly. */
const MOST_DIGITS = 15;
const POWERS_OF_TEN = Float64Array.from({ length: MOST_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;

/**
 * Stands in for `Number` in shipped code that does nothing with it but call it with one argument. V8 leaves optimized
 * code for each such call, so short decimals are read here, and every other value goes to the original.
 */
export function quickNumber(value: unknown): number {
  if (typeof value !== "string" || value.length > MOST_DIGITS + 2) return Number(value);
  const isNegative = value.length > 0 && value.charCodeAt(0) === MINUS;
  let whole = 0;
  let digits = 0;
  let point = -1;
  for (let index = isNegative ? 1 : 0; index < value.length; index++) {
    const code = value.charCodeAt(index);
    if (code >= ZERO && code <= ZERO + 9) {
      whole = whole * 10 + (code - ZERO);
      digits++;
    } else if (code === POINT && point === -1) {
      point = index;
    } else {
      return Number(value);
    }
  }
  if (digits === 0 || digits > MOST_DIGITS) return Number(value);
  const size = point === -1 ? whole : whole / POWERS_OF_TEN[value.length - 1 - point];
  return isNegative ? -size : size;
}
