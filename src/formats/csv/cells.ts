// Reads CSV cells from the scan window, for compiled scanners. The readers of numbers and dates know only the usual
// spellings, and give NaN for any other. They stop where the value does: the caller checks that the cell ends there.
import { dateAt } from "../../core/precise-date.ts";
import { CR, LF } from "../read/line-blocks.ts";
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

const MISS = -1;
const SPACE = 0x20;
const PLUS = 0x2b;
const MINUS = 0x2d;
const POINT = 0x2e;
const ZERO = 0x30;
const COLON = 0x3a;
const LETTER_A = 0x41;
const LETTER_T = 0x54;
const LETTER_Z = 0x5a;
const DAY_MS = 86_400_000;
const MICROSECOND_DIGITS = 6;
const DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
/** From the start of the year 1 to that of 1970. */
const DAYS_BEFORE_EPOCH = 719_162;
/** Every byte of the characters above ASCII that `trim` removes, in UTF-8. Windows-1252's one such byte is among them. */
const WIDE_SPACE_BYTES = new Set(
  Buffer.from(
    "\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000\ufeff",
  ),
);

/** What the last time that was read has below a millisecond. */
let extraNanoseconds = 0;

/** False only if the line at `start` holds something other than white space and delimiters. */
export function mayBeBlank(start: number, delimiter: number, newline: number): boolean {
  for (let at = start; bytes[at] !== newline; at++) {
    const byte = bytes[at];
    if (byte > SPACE && byte !== delimiter && (byte < 0x80 || !WIDE_SPACE_BYTES.has(byte))) return false;
  }
  return true;
}

/** The index of the next `wanted`, CR or LF, found four bytes at a time. */
function nextOrLineEnd(from: number, wanted: number): number {
  const pattern = Math.imul(wanted, 0x01010101);
  for (let at = from; ; ) {
    const word = words.getInt32(at, true);
    const marks = ((word - 0x0e0e0e0e) | ((word ^ pattern) - 0x01010101)) & ~word & 0x80808080;
    if (marks === 0) {
      at += 4;
      continue;
    }
    at += firstMarkedByte(marks);
    const byte = bytes[at];
    if (byte === wanted || byte === LF || byte === CR) return at;
    at++;
  }
}

/** The index after the cell at `start`; or MISS, if its quote is in doubt. A dialect with no quote gives -1 for it. */
export function skipCell(start: number, delimiter: number, quote: number, spansLines: boolean): number {
  return bytes[start] === quote ? skipQuoted(start, delimiter, quote, spansLines) : nextOrLineEnd(start, delimiter);
}

function skipQuoted(start: number, delimiter: number, quote: number, spansLines: boolean): number {
  let hasLineEnd = false;
  for (let at = start + 1; ; at++) {
    at = nextOrLineEnd(at, quote);
    if (bytes[at] !== quote) {
      if (!spansLines || at >= cursor.blockEnd) return MISS;
      hasLineEnd = true;
    } else if (bytes[++at] !== quote) {
      return hasLineEnd && mayHoldRows(start, at - 1, delimiter) ? MISS : at;
    }
  }
}

/** True for every cell of several lines that the general parser could take for rows between stray quotes. */
function mayHoldRows(start: number, closingQuote: number, delimiter: number): boolean {
  const last = bytes[closingQuote - 1];
  if (last === POINT || (last >= LETTER_A && last < 0x80 && last !== delimiter)) return false;
  for (let at = closingQuote - 1; at > start; at--) if (bytes[at] === delimiter) return bytes[at + 1] !== SPACE;
  return false;
}

/** The text of a cell whose end `skipCell` gave. */
export function cellText(start: number, end: number, quote: number): string {
  if (bytes[start] !== quote) return textBetween(start, end);
  const inside = textBetween(start + 1, end - 1);
  const mark = String.fromCharCode(quote);
  return inside.includes(mark) ? inside.replaceAll(mark + mark, mark) : inside;
}

export function readInteger(start: number): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  let at = first;
  let size = 0;
  for (let byte = bytes[at]; isDigit(byte); byte = bytes[++at]) size = size * 10 + (byte - ZERO);
  cursor.end = at;
  if (at === first || at - first > EXACT_DIGITS) return Number.NaN;
  return first > start ? -size : size;
}

/** The index after what `readDecimal` would read, or MISS where that would give NaN. A `mark` of -1 allows no fraction. */
export function skipNumber(start: number, mark: number): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  const point = digitsEnd(first);
  if (point === first) return MISS;
  if (bytes[point] !== mark) return point - first > EXACT_DIGITS ? MISS : point;
  const end = digitsEnd(point + 1);
  return end === point + 1 || end - start - 1 > EXACT_DIGITS ? MISS : end;
}

export function readDecimal(start: number, mark: number): number {
  const whole = readInteger(start);
  const point = cursor.end;
  if (bytes[point] !== mark) return whole;
  let at = point + 1;
  let digits = Math.abs(whole);
  for (let byte = bytes[at]; isDigit(byte); byte = bytes[++at]) digits = digits * 10 + (byte - ZERO);
  cursor.end = at;
  if (at === point + 1 || at - start - 1 > EXACT_DIGITS) return Number.NaN;
  const size = digits / POWERS_OF_TEN[at - point - 1];
  return bytes[start] === MINUS ? -size : size;
}

/** Gives a number above 9999 unless both bytes are digits. */
function twoDigits(at: number): number {
  const tens = bytes[at] - ZERO;
  const ones = bytes[at + 1] - ZERO;
  return tens >>> 0 < 10 && ones >>> 0 < 10 ? tens * 10 + ones : 10_000;
}

/** The milliseconds since 1970 of a day such as 2026-01-31. */
export function readDay(start: number): number {
  if (bytes[start + 4] !== MINUS || bytes[start + 7] !== MINUS) return Number.NaN;
  const year = twoDigits(start) * 100 + twoDigits(start + 2);
  const month = twoDigits(start + 5);
  const day = twoDigits(start + 8);
  if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1) return Number.NaN;
  const leapDay = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0;
  const dayOfYear = DAYS_BEFORE_MONTH[month - 1] + (month > 2 ? leapDay : 0) + day;
  if (dayOfYear > DAYS_BEFORE_MONTH[month] + (month > 1 ? leapDay : 0)) return Number.NaN;
  const years = year - 1;
  const leapDays = (years >> 2) - ((years / 100) | 0) + ((years / 400) | 0);
  cursor.end = start + 10;
  return (years * 365 + leapDays + dayOfYear - 1 - DAYS_BEFORE_EPOCH) * DAY_MS;
}

/** The milliseconds since 1970 of a day, or of a time such as 2026-01-31T09:30:00.123456+01:00. */
export function readTime(start: number, delimiter: number): number {
  const dayMs = readDay(start);
  const separator = bytes[start + 10];
  extraNanoseconds = 0;
  if (separator === delimiter || (separator !== LETTER_T && separator !== SPACE)) return dayMs;
  if (bytes[start + 13] !== COLON || bytes[start + 16] !== COLON) return Number.NaN;
  const hour = twoDigits(start + 11);
  const minute = twoDigits(start + 14);
  const second = twoDigits(start + 17);
  if (Number.isNaN(dayMs) || hour > 23 || minute > 59 || second > 59) return Number.NaN;
  let timeMs = ((hour * 60 + minute) * 60 + second) * 1000;
  cursor.end = start + 19;
  if (bytes[cursor.end] === POINT) timeMs += readFractionMs(cursor.end + 1);
  const zone = bytes[cursor.end];
  if (zone === LETTER_Z) cursor.end++;
  else if (zone === PLUS) timeMs -= readOffsetMs(cursor.end + 1);
  else if (zone === MINUS) timeMs += readOffsetMs(cursor.end + 1);
  return dayMs + timeMs;
}

function readFractionMs(start: number): number {
  const digits = readInteger(start);
  const count = cursor.end - start;
  if (!isDigit(bytes[start]) || count > MICROSECOND_DIGITS) return Number.NaN;
  const microseconds = digits * POWERS_OF_TEN[MICROSECOND_DIGITS - count];
  extraNanoseconds = (microseconds % 1000) * 1000;
  return Math.floor(microseconds / 1000);
}

function readOffsetMs(start: number): number {
  const hasMinutes = bytes[start + 2] === COLON;
  const hours = twoDigits(start);
  const minutes = hasMinutes ? twoDigits(start + 3) : 0;
  cursor.end = start + (hasMinutes ? 5 : 2);
  return hours > 23 || minutes > 59 ? Number.NaN : (hours * 60 + minutes) * 60_000;
}

/** The date of the milliseconds that `readTime` has just given. */
export function dateOfTime(epochMs: number): Date {
  return extraNanoseconds === 0 ? new Date(epochMs) : dateAt(epochMs, extraNanoseconds);
}
