import { survivesAsNumber } from "../../core/decimal-text.ts";
import { MAX_NESTING } from "../../core/value-kind.ts";
import type { JsonOptions } from "../../plan/file-options.ts";
import { spellsDouble } from "../read/double-spelling.ts";
import { setField } from "../read/hive-columns.ts";
import { quoted } from "../read/input-errors.ts";

// V8 keeps a stack entry for each turn of a counted loop such as `{16,}`, but not of `*` or `+` on one character.
// So that a value of any length is safe, the patterns here repeat without bound in that way only.

/** Fifteen digits always survive a double, short of the ends of its range. */
const LONG_NUMBER = /(?:^|[:,[])\s*(-?(?:[\d.]{16}[\d.]*(?:[eE][-+]?\d+)?|[\d.]{1,15}[eE][-+]?\d\d\d+))/g;
const NUMBER = /-?\d[\d.eE+-]*/g;
/** Python writes these where JSON has no spelling. */
const NOT_FINITE = /NaN|-?Infinity/g;
const NUMBER_OR_NOT_FINITE = new RegExp(`${NOT_FINITE.source}|${NUMBER.source}`, "g");
/** Seventeen digits tell any two doubles apart. Java before 19 sometimes prints one more, and NumPy two. */
const MOST_DOUBLE_DIGITS = 19;
/** Parsing a bigint takes more than linear time. */
const MOST_INTEGER_DIGITS = 10_000;

/** The record is well formed, so `onBadRecord: "skip"` does not drop it. */
export class ChangedDecimal extends Error {
  constructor(token: string) {
    super(
      `a number cannot hold the decimal ${quoted(token)} exactly. Set decimals: "string" to read decimals as they ` +
        'are written, or decimals: "number" to round them.',
    );
  }
}

/**
 * `JSON.parse`, but no number is rounded unasked, and `NaN` and `Infinity` are numbers. An unsafe integer is a bigint.
 * Throws `SyntaxError` or `ChangedDecimal`.
 */
export function parseExactJson(text: string, decimals: JsonOptions["decimals"]): unknown {
  if (text.length > 2 * MAX_NESTING && isTooDeep(text)) {
    throw new SyntaxError(`it is nested more than ${MAX_NESTING} levels deep`);
  }
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    if (text.search(NOT_FINITE) < 0) throw error;
    // The stand-in has the token's length, so that an error's position holds, and joins no digits around it.
    value = JSON.parse(replacedOutsideStrings(text, NOT_FINITE, (token) => " 0".padEnd(token.length)));
    return withExactNumbers(value, text, decimals);
  }
  return decimals === "string" || hasRoundedNumber(text) ? withExactNumbers(value, text, decimals) : value;
}

/** What `parseExactJson` gives for one well-formed number; or nothing, where it throws. */
export function exactNumber(token: string, decimals: JsonOptions["decimals"]): number | bigint | string | undefined {
  if (!isExactNumber(token, decimals)) return undefined;
  if (!isInteger(token)) return decimals === "string" ? token : Number(token);
  const number = Number(token);
  return Number.isSafeInteger(number) ? number : BigInt(token);
}

export function isExactNumber(token: string, decimals: JsonOptions["decimals"]): boolean {
  if (isInteger(token)) return token.length <= MOST_INTEGER_DIGITS;
  return decimals === "string" || decimals === "number" || !isRounded(token);
}

/** A quick look, which may also take the digits in a string for a number. */
function hasRoundedNumber(text: string): boolean {
  LONG_NUMBER.lastIndex = 0;
  for (let match = LONG_NUMBER.exec(text); match; match = LONG_NUMBER.exec(text)) {
    if (isRounded(match[1])) return true;
  }
  return false;
}

/** Parses the text a second time, with quotes around the numbers that the first parse got wrong. */
function withExactNumbers(value: unknown, text: string, decimals: JsonOptions["decimals"]): unknown {
  const withQuotes = replacedOutsideStrings(text, NUMBER_OR_NOT_FINITE, (token) => {
    if (isNotFinite(token)) return `"${token}"`;
    if (isInteger(token)) return isRounded(token) ? `"${token}"` : token;
    if (decimals === "string") return `"${token}"`;
    if (decimals !== "number" && isRounded(token)) throw new ChangedDecimal(token);
    return token;
  });
  return withQuotes === text ? value : restored(value, JSON.parse(withQuotes));
}

/** The start and end of each stretch of the text that lies outside its strings. */
function* outsideStrings(text: string): Generator<[start: number, end: number]> {
  for (let start = 0; start < text.length; ) {
    const opening = text.indexOf('"', start);
    yield [start, opening < 0 ? text.length : opening];
    if (opening < 0) return;
    start = opening + 1;
    while (start < text.length && text[start] !== '"') start += text[start] === "\\" ? 2 : 1;
    start++;
  }
}

function replacedOutsideStrings(text: string, pattern: RegExp, replace: (token: string) => string): string {
  let [result, copied] = ["", 0];
  for (const [start, end] of outsideStrings(text)) {
    const stretch = text.slice(start, end);
    const replaced = stretch.replace(pattern, replace);
    if (replaced === stretch) continue;
    result += text.slice(copied, start) + replaced;
    copied = end;
  }
  return result + text.slice(copied);
}

function isTooDeep(text: string): boolean {
  let openings = 0;
  for (const bracket of "[{") {
    for (let at = text.indexOf(bracket); at >= 0 && openings <= MAX_NESTING; at = text.indexOf(bracket, at + 1))
      openings++;
  }
  if (openings <= MAX_NESTING) return false;
  let depth = 0;
  for (const [start, end] of outsideStrings(text)) {
    for (let at = start; at < end; at++) {
      if (text[at] === "]" || text[at] === "}") depth--;
      else if ((text[at] === "[" || text[at] === "{") && ++depth > MAX_NESTING) return true;
    }
  }
  return false;
}

function isNotFinite(token: string): boolean {
  return token === "NaN" || token.endsWith("Infinity");
}

function isInteger(token: string): boolean {
  return !/[.eE]/.test(token);
}

function isRounded(token: string): boolean {
  if (spellsDouble(token)) return false;
  const number = Number(token);
  if (isInteger(token)) return !Number.isSafeInteger(number);
  if (String(number) === token || survivesAsNumber(token)) return false;
  // An exponent marks a double's own spelling, which need not be the shortest.
  const digits = token.search(/e/i) - (token.startsWith("-") ? 1 : 0) - (token.includes(".") ? 1 : 0);
  return !/e/i.test(token) || digits > MOST_DOUBLE_DIGITS || !Number.isFinite(number) || number === 0;
}

/** Where one parse has a number and the other a string, the string holds its digits. */
function restored(value: unknown, exact: unknown): unknown {
  if (typeof value === "number" && typeof exact === "string") {
    if (isNotFinite(exact)) return Number(exact);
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
