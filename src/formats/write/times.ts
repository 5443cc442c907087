import { epochNanosecondsOf, extraNanosecondsOf, isoTextOf } from "../../core/precise-date.ts";
import type { TimeUnit } from "../../plan/save.ts";

const NANOSECONDS_IN: Record<TimeUnit, bigint> = { ms: 1_000_000n, us: 1000n, ns: 1n };
const TIME_OF_DAY = /^(\d\d):([0-5]\d):([0-5]\d)(?:\.(\d{1,9}))?$/;
const DAY_MS = 86_400_000;
const NANOSECONDS_IN_DAY = 86_400_000_000_000n;

const TWO_DIGITS = Array.from({ length: 100 }, (_, number) => String(number).padStart(2, "0"));
const MOST_DAYS_KEPT = 50_000;
const dayTexts = new Map<number, string>();

export function finerUnit(a: TimeUnit, b: TimeUnit): TimeUnit {
  return NANOSECONDS_IN[a] < NANOSECONDS_IN[b] ? a : b;
}

/** Gives the coarsest unit that holds every digit of a date. */
export function unitOf(date: Date): TimeUnit {
  const extra = extraNanosecondsOf(date);
  if (extra === 0) return "ms";
  return extra % 1000 === 0 ? "us" : "ns";
}

/** Counts the units from 1970 to a date that has no finer digits. */
export function unitsSinceEpoch(date: Date, unit: TimeUnit): bigint {
  return unit === "ms" ? BigInt(date.getTime()) : epochNanosecondsOf(date) / NANOSECONDS_IN[unit];
}

/** Counts the units in a time such as `"01:02:03.004"`. Other text, or a time with finer digits, gives `undefined`. */
export function unitsSinceMidnight(text: string, unit: TimeUnit): bigint | undefined {
  const match = TIME_OF_DAY.exec(text);
  if (match === null) return undefined;
  const [, hours, minutes, seconds, fraction = ""] = match;
  const wholeSeconds = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  const nanoseconds = BigInt(wholeSeconds + fraction.padEnd(9, "0"));
  const isExact = nanoseconds <= NANOSECONDS_IN_DAY && nanoseconds % NANOSECONDS_IN[unit] === 0n;
  return isExact ? nanoseconds / NANOSECONDS_IN[unit] : undefined;
}

/** A day is a `Date` at midnight UTC, whatever the machine's time zone. */
export function isDay(date: Date): boolean {
  return date.getTime() % DAY_MS === 0 && extraNanosecondsOf(date) === 0;
}

export function daysSinceEpoch(day: Date): number {
  return day.getTime() / DAY_MS;
}

/** Spells a day as `2026-01-01`. */
export function dayText(day: Date): string {
  return textOfDay(Math.floor(day.getTime() / DAY_MS));
}

/** Gives what `isoTextOf` does, several times faster, since most dates are of a day that was met before. */
export function instantText(date: Date): string {
  if (extraNanosecondsOf(date) !== 0) return isoTextOf(date);
  const day = Math.floor(date.getTime() / DAY_MS);
  const ms = date.getTime() - day * DAY_MS;
  const seconds = Math.floor(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const clock = `${TWO_DIGITS[Math.floor(minutes / 60)]}:${TWO_DIGITS[minutes % 60]}:${TWO_DIGITS[seconds % 60]}`;
  const fraction = ms % 1000 === 0 ? ".000Z" : `.${TWO_DIGITS[Math.floor(ms / 10) % 100]}${ms % 10}Z`;
  return `${textOfDay(day)}T${clock}${fraction}`;
}

function textOfDay(day: number): string {
  let text = dayTexts.get(day);
  if (text === undefined) {
    if (dayTexts.size === MOST_DAYS_KEPT) dayTexts.clear();
    text = new Date(day * DAY_MS).toISOString().split("T")[0];
    dayTexts.set(day, text);
  }
  return text;
}
