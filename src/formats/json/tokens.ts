// Reads JSON values from the scan window, for compiled scanners. These functions accept less than JSON allows, and
// never more. For anything else a skipper gives MISS and a reader `undefined`, and the general parser takes the line.
import { detachString } from "../../core/detach-string.ts";
import type { JsonOptions } from "../../plan/file-options.ts";
import {
  bytes,
  cursor,
  digitsEnd,
  EXACT_DIGITS,
  firstMarkedByte,
  isDigit,
  POWERS_OF_TEN,
  textBetween,
  words,
} from "../read/scan-window.ts";
import { BACKSLASH, CLOSE_ARRAY, CLOSE_OBJECT, COMMA, OPEN_ARRAY, OPEN_OBJECT, QUOTE } from "./scanner.ts";
import { exactNumber, isExactNumber, parseExactJson } from "./values.ts";

type Decimals = JsonOptions["decimals"];

const MISS = -1;
const SPACE = 0x20;
const PLUS = 0x2b;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const COLON = 0x3a;
const LOWER_CASE_BIT = 0x20;
const LETTER_E = 0x65;
const LETTER_U = 0x75;
const [TRUE, NULL, ALSE] = ["true", "null", "alse"].map((word) => Buffer.from(word).readInt32LE());
const LETTER_F = 0x66;
const SHORT_ESCAPES = byteSet('"\\/bfnrt');
const HEX_DIGITS = byteSet("0123456789abcdefABCDEF");
/** With the depth of a shape, this stays far below the nesting that a record may have. */
const MOST_SKIPPED_DEPTH = 64;

function byteSet(members: string): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => (members.includes(String.fromCharCode(byte)) ? 1 : 0));
}

/** The index of the next quote, backslash or control character, found four bytes at a time. */
function plainTextEnd(from: number): number {
  for (let at = from; ; at += 4) {
    const word = words.getInt32(at, true);
    const borrows = (word - 0x20202020) | ((word ^ 0x22222222) - 0x01010101) | ((word ^ 0x5c5c5c5c) - 0x01010101);
    const marks = borrows & ~word & 0x80808080;
    if (marks !== 0) return at + firstMarkedByte(marks);
  }
}

/** The index after the string whose opening quote is at `start`. */
export function skipString(start: number): number {
  const at = plainTextEnd(start + 1);
  return bytes[at] === QUOTE ? at + 1 : skipEscapedText(at);
}

function skipEscapedText(from: number): number {
  let at = from;
  while (bytes[at] === BACKSLASH) {
    if (SHORT_ESCAPES[bytes[at + 1]] === 1) at += 2;
    else if (bytes[at + 1] === LETTER_U && isHexPair(at + 2) && isHexPair(at + 4)) at += 6;
    else return MISS;
    at = plainTextEnd(at);
  }
  return bytes[at] === QUOTE ? at + 1 : MISS;
}

function isHexPair(at: number): boolean {
  return HEX_DIGITS[bytes[at]] === 1 && HEX_DIGITS[bytes[at + 1]] === 1;
}

/** Like those of `JSON.parse`, the string keeps no other text alive. */
export function readString(start: number): string | undefined {
  const at = plainTextEnd(start + 1);
  if (bytes[at] === QUOTE) {
    cursor.end = at + 1;
    return detachString(textBetween(start + 1, at));
  }
  cursor.end = skipEscapedText(at);
  return cursor.end === MISS ? undefined : JSON.parse(textBetween(start, cursor.end));
}

function skipDigits(from: number): number {
  const at = digitsEnd(from);
  return at > from ? at : MISS;
}

/** A number that would be rounded is an error even where it is not needed, so it is a miss. */
function skipNumber(start: number, decimals: Decimals): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let at = bytes[first] === ZERO ? first + 1 : skipDigits(first);
  if (at !== MISS && bytes[at] === POINT) at = skipDigits(at + 1);
  if (at === MISS) return MISS;
  if ((bytes[at] | LOWER_CASE_BIT) === LETTER_E) at = skipExponent(at + 1);
  else if (at - first <= EXACT_DIGITS) return at;
  return at !== MISS && isExactNumber(textBetween(start, at), decimals) ? at : MISS;
}

function skipExponent(at: number): number {
  return skipDigits(bytes[at] === PLUS || bytes[at] === MINUS ? at + 1 : at);
}

function readNumber(start: number, decimals: Decimals): unknown {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let at = first;
  let digits = 0;
  for (; isDigit(bytes[at]); at++) digits = digits * 10 + (bytes[at] - ZERO);
  const point = at;
  if (at === first || (bytes[first] === ZERO && at > first + 1)) return undefined;
  if (bytes[at] === POINT) {
    for (at++; isDigit(bytes[at]); at++) digits = digits * 10 + (bytes[at] - ZERO);
    if (at === point + 1) return undefined;
  }
  const hasExponent = (bytes[at] | LOWER_CASE_BIT) === LETTER_E;
  if (hasExponent || at - first > EXACT_DIGITS || (at > point && decimals === "string")) {
    cursor.end = hasExponent ? skipExponent(at + 1) : at;
    return cursor.end === MISS ? undefined : exactNumber(detachString(textBetween(start, cursor.end)), decimals);
  }
  cursor.end = at;
  const size = at > point ? digits / POWERS_OF_TEN[at - point - 1] : digits;
  return first > start ? -size : size;
}

function readKeyword(start: number): boolean | null | undefined {
  const word = words.getInt32(start, true);
  cursor.end = start + 4;
  if (word === NULL) return null;
  if (word === TRUE) return true;
  cursor.end = start + 5;
  return bytes[start] === LETTER_F && words.getInt32(start + 1, true) === ALSE ? false : undefined;
}

/** The index after the value at `start`. */
export function skipValue(start: number, decimals: Decimals, depth: number): number {
  const first = bytes[start];
  if (first === QUOTE) return skipString(start);
  if (first < COLON) return skipNumber(start, decimals);
  if (first === OPEN_OBJECT || first === OPEN_ARRAY) return skipMembers(start, decimals, depth + 1);
  return readKeyword(start) === undefined ? MISS : cursor.end;
}

function skipMembers(start: number, decimals: Decimals, depth: number): number {
  if (depth > MOST_SKIPPED_DEPTH) return MISS;
  const closer = bytes[start] === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_ARRAY;
  let at = start + 1;
  if (bytes[at] === closer) return at + 1;
  for (;;) {
    if (closer === CLOSE_OBJECT) {
      at = bytes[at] === QUOTE ? skipString(at) : MISS;
      if (at === MISS || bytes[at] !== COLON) return MISS;
      if (bytes[++at] === SPACE) at++;
    }
    at = bytes[at] === QUOTE ? skipString(at) : skipValue(at, decimals, depth);
    if (at === MISS) return MISS;
    if (bytes[at] !== COMMA) return bytes[at] === closer ? at + 1 : MISS;
    if (bytes[++at] === SPACE) at++;
  }
}

/** The whole value at `start`. */
export function readValue(start: number, decimals: Decimals): unknown {
  const first = bytes[start];
  if (first === QUOTE) return readString(start);
  if (first < COLON) return readNumber(start, decimals);
  if (first !== OPEN_OBJECT && first !== OPEN_ARRAY) return readKeyword(start);
  cursor.end = skipMembers(start, decimals, 1);
  return cursor.end === MISS ? undefined : parseExactJson(textBetween(start, cursor.end), decimals);
}
