import { MAX_NESTING } from "../../core/value-kind.ts";
import type { JsonOptions } from "../../plan/file-options.ts";
import { spellsDouble } from "./double-spelling.ts";
import { setField } from "./hive-columns.ts";

/** Fifteen digits always survive a double, short of the ends of its range. */
const LONG_NUMBER = /(?:^|[:,[])\s*(-?(?:[\d.]{16,}(?:[eE][-+]?\d+)?|[\d.]{1,15}[eE][-+]?\d{3,}))/g;
const NUMBER_OR_STRING_PART = /\\.|"|-?\d[\d.eE+-]*/g;
const BRACKET_OR_STRING_PART = /\\.|["[\]{}]/g;
/** Seventeen digits tell any two doubles apart; Java before 19 sometimes prints one more. */
const MOST_DOUBLE_DIGITS = 18;
/** Parsing a bigint takes more than linear time. */
const MOST_INTEGER_DIGITS = 10_000;

/**
 * `JSON.parse`, but no number is rounded: an unsafe integer is a bigint and a wide decimal a string.
 * Throws `SyntaxError`. Text with such a number is parsed a second time, with those numbers in quotes.
 */
export function parseExactJson(text: string, decimals: JsonOptions["decimals"]): unknown {
  if (text.length > 2 * MAX_NESTING && isTooDeep(text)) {
    throw new SyntaxError(`it is nested more than ${MAX_NESTING} levels deep`);
  }
  const value = JSON.parse(text);
  const isKept = (token: string): boolean => isRounded(token) && (decimals !== "number" || isInteger(token));
  LONG_NUMBER.lastIndex = 0;
  for (let match = LONG_NUMBER.exec(text); match; match = LONG_NUMBER.exec(text)) {
    if (isKept(match[1])) return restored(value, JSON.parse(withNumbersQuoted(text, isKept)));
  }
  return value;
}

function isTooDeep(text: string): boolean {
  let openings = 0;
  for (const bracket of "[{") {
    for (let at = text.indexOf(bracket); at >= 0 && openings <= MAX_NESTING; at = text.indexOf(bracket, at + 1))
      openings++;
  }
  if (openings <= MAX_NESTING) return false;
  let [depth, inString] = [0, false];
  for (const [token] of text.matchAll(BRACKET_OR_STRING_PART)) {
    if (token === '"') inString = !inString;
    else if (!inString) depth += token === "[" || token === "{" ? 1 : -1;
    if (depth > MAX_NESTING) return true;
  }
  return false;
}

function isInteger(token: string): boolean {
  return !/[.eE]/.test(token);
}

function significantDigits(token: string): string {
  return /[1-9](?:\d*[1-9])?/.exec(token.split(/e/i)[0].replace(".", ""))?.[0] ?? "";
}

function isRounded(token: string): boolean {
  if (spellsDouble(token)) return false;
  const number = Number(token);
  if (isInteger(token)) return !Number.isSafeInteger(number);
  if (String(number) === token) return false;
  const digits = significantDigits(token);
  if (!Number.isFinite(number) || number === 0) return digits !== "";
  // An exponent marks a double's own spelling, which need not be the shortest.
  if (/e/i.test(token) && digits.length <= MOST_DOUBLE_DIGITS) return false;
  return digits !== significantDigits(String(number));
}

function withNumbersQuoted(text: string, isKept: (token: string) => boolean): string {
  let inString = false;
  return text.replace(NUMBER_OR_STRING_PART, (token) => {
    if (token === '"') inString = !inString;
    return inString || token === '"' || !isKept(token) ? token : `"${token}"`;
  });
}

/** Where one parse has a number and the other a string, the string holds its digits. */
function restored(value: unknown, exact: unknown): unknown {
  if (typeof value === "number" && typeof exact === "string") {
    if (!isInteger(exact)) return exact;
    if (exact.length <= MOST_INTEGER_DIGITS) return BigInt(exact);
    throw new SyntaxError(`it holds an integer of more than ${MOST_INTEGER_DIGITS} digits`);
  }
  if (typeof value === "object" && value !== null) {
    for (const [key, inner] of Object.entries(value)) {
      setField(value, key, restored(inner, (exact as Record<string, unknown>)[key]));
    }
  }
  return value;
}
