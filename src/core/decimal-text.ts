/** Fifteen digits always survive a double, short of the ends of its range, which take an exponent to reach. */
const ALWAYS_EXACT_CHARS = 15;

/**
 * Whether decimal text such as `"-12.50"` or `"1e-7"` survives becoming a number: the number prints as the same value.
 * So `"0.10"` does, and `"9007199254740993"`, `"0.12345678901234567890"` and `"1e999"` do not.
 */
export function survivesAsNumber(text: string): boolean {
  if (text.length <= ALWAYS_EXACT_CHARS && !/e/i.test(text)) return true;
  const number = Number(text);
  const printed = String(number);
  return Number.isFinite(number) && (printed === text || significantDigits(text) === significantDigits(printed));
}

/** The digits from the first that is not zero to the last. */
function significantDigits(text: string): string {
  const digits = text.split(/e/i, 1)[0].replace(".", "");
  const start = digits.search(/[1-9]/);
  if (start < 0) return "";
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return digits.slice(start, end);
}
