import { epochNanosecondsOf, extraNanosecondsOf, isoTextOf } from "../../core/precise-date.ts";
import type { TimeUnit } from "../../plan/save.ts";

const NANOSECONDS_IN: Record<TimeUnit, bigint> = { ms: 1_000_000n, us: 1000n, ns: 1n };
const TIME_OF_DAY = /^(\d\d):([0-5]\d):([0-5]\d)(?:\.(\d{1,9}))?$/;
const DAY_MS = 86_400_000;
const NANOSECONDS_IN_DAY = 86_400_000_000_000n;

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
  return isoTextOf(day).split("T")[0];
}
