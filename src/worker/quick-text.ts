// Splitting lines and reading numbers is most of what many jobs do, and V8 leaves optimized code for each such call.
// These do the common cases in JavaScript, about twice as fast, and hand every other case to the original.

const { split: nativeSplit } = String.prototype;

/** Past this, the call's fixed cost no longer matters. */
const LONGEST_LINE_CHARS = 1024;
/** So few digits are an exact integer, and one division by an exact power of ten rounds correctly. */
const MOST_DIGITS = 15;
const POWERS_OF_TEN = Float64Array.from({ length: MOST_DIGITS + 1 }, (_, power) => Number(`1e${power}`));
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;

export const quickMethods = {
  split(this: unknown, separator: unknown, limit: unknown): string[] {
    const isLine = typeof this === "string" && this.length <= LONGEST_LINE_CHARS;
    if (!isLine || typeof separator !== "string" || separator.length !== 1 || limit !== undefined) {
      return Reflect.apply(nativeSplit, this, [separator, limit]);
    }
    let end = this.indexOf(separator);
    if (end === -1) return [this];
    // Begun with a string, the array never changes its kind, and V8 can push to it without a call.
    const fields = [this.substring(0, end)];
    while (end !== -1) {
      const start = end + 1;
      end = this.indexOf(separator, start);
      const field = this.substring(start, end === -1 ? this.length : end);
      fields.push(field);
    }
    return fields;
  },
};

/** For a worker's process only: a library must not change its host's built-ins. */
export function installQuickSplit(): void {
  Object.defineProperty(String.prototype, "split", { value: quickMethods.split });
}

/** Stands in for `Number` in shipped code that does nothing with it but call it with one argument. */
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
