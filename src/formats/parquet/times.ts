import type { SchemaElement, TimeUnit } from "hyparquet";
import type { HibanaError } from "../../core/errors.ts";
import { dateAt, isoTextOf, LAST_DATE_MS, splitNanoseconds } from "../../core/precise-date.ts";
import type { ParquetOptions } from "../../plan/parquet-options.ts";
import { badInput, quoted } from "../read/input-errors.ts";
import { type Calendar, type Calendars, FIRST_GREGORIAN_DAY, julianShiftDays } from "./calendar.ts";
import type { ValueConverter } from "./encodings.ts";

/** What the conversion of a file's values depends on. */
export interface ValueSource {
  readonly path: string;
  readonly options: ParquetOptions;
  readonly calendars: Calendars;
}

const NANOS_IN: Record<TimeUnit, bigint> = { MILLIS: 1_000_000n, MICROS: 1000n, NANOS: 1n };
const DAY_MS = 86_400_000;
const DAY_MICROS = 86_400_000_000n;
const JULIAN_DAY_OF_1970 = 2_440_588;
/** The calendar repeats every 400 years. */
const CYCLE_MS = 146_097n * BigInt(DAY_MS);
/** From here on, old and new Java agree on every time zone. */
export const START_OF_1900_MS: number = Date.UTC(1900, 0, 1);
const NANOS_IN_MS = 1_000_000;
const WORD = 2 ** 32;

export function dateConverter({ name }: SchemaElement, source: ValueSource): ValueConverter {
  const calendar = source.calendars.date;
  return ({ view }, index) => {
    let day = view.getInt32(4 * index, true);
    if (day < FIRST_GREGORIAN_DAY && calendar !== "gregorian") {
      if (calendar !== "julian") throw unknownCalendar(name, "a date before 15 October 1582", source);
      day += julianShiftDays(day);
    }
    if (source.options.timestamps === "string") return isoText(BigInt(day) * BigInt(DAY_MS), 0).split("T")[0];
    if (Math.abs(day * DAY_MS) > LAST_DATE_MS) throw beyondDates(name, source);
    return new Date(day * DAY_MS);
  };
}

export function timestampConverter(element: SchemaElement, source: ValueSource): ValueConverter {
  const logical = element.logical_type;
  // Spark writes a timestamp without a zone in the Gregorian calendar, whatever its mode.
  const isLocal = logical?.type === "TIMESTAMP" && !logical.isAdjustedToUTC;
  const convert = instantConverter(element.name, isLocal ? "gregorian" : source.calendars.timestamp, source);
  const nanosInUnit = NANOS_IN[unitOf(element)];
  const inAnyYear: ValueConverter = ({ view }, index) => convert(view.getBigInt64(8 * index, true) * nanosInUnit);
  const { timestamps } = source.options;
  if (timestamps === "string") return inAnyYear;

  // The count is divided a word at a time, so that every step is exact without a bigint.
  const unitsInMs = NANOS_IN_MS / Number(nanosInUnit);
  const keptNanosInUnit = timestamps === "date" ? 0 : Number(nanosInUnit);
  const [msInWord, unitsLeftInWord] = [Math.floor(WORD / unitsInMs), WORD % unitsInMs];
  return (stored, index) => {
    const high = stored.view.getInt32(8 * index + 4, true);
    const units = high * unitsLeftInWord + stored.view.getUint32(8 * index, true);
    const ms = Math.floor(units / unitsInMs);
    const epochMs = high * msInWord + ms;
    if (epochMs < START_OF_1900_MS || epochMs > LAST_DATE_MS) return inAnyYear(stored, index);
    return dateAt(epochMs, ((units - ms * unitsInMs) * keptNanosInUnit) | 0);
  };
}

export function int96Converter({ name }: SchemaElement, source: ValueSource): ValueConverter {
  const convert = instantConverter(name, source.calendars.int96, source);
  const { timestamps } = source.options;
  return ({ view }, index) => {
    const day = view.getInt32(12 * index + 8, true) - JULIAN_DAY_OF_1970;
    const nanosInDay = view.getUint32(12 * index + 4, true) * WORD + view.getUint32(12 * index, true);
    const ms = Math.floor(nanosInDay / NANOS_IN_MS);
    const epochMs = day * DAY_MS + ms;
    if (timestamps !== "string" && ms < DAY_MS && epochMs >= START_OF_1900_MS && epochMs <= LAST_DATE_MS) {
      return dateAt(epochMs, timestamps === "date" ? 0 : (nanosInDay - ms * NANOS_IN_MS) | 0);
    }
    const nanos = view.getBigInt64(12 * index, true);
    // Spark counts in 64 bits of microseconds, which wrap around for its last years.
    return convert(BigInt.asIntN(64, BigInt(day) * DAY_MICROS + nanos / 1000n) * 1000n + (nanos % 1000n));
  };
}

/** A time of day has no type in JavaScript. As text, it sorts rightly and keeps every digit. */
export function timeConverter(element: SchemaElement): ValueConverter {
  const nanosInUnit = NANOS_IN[unitOf(element)];
  return ({ view }, index) => {
    const count = element.type === "INT32" ? view.getInt32(4 * index, true) : view.getBigInt64(8 * index, true);
    const nanos = BigInt(count) * nanosInUnit;
    const seconds = Number(nanos / 1_000_000_000n);
    const clock = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
    const fraction = String(nanos % 1_000_000_000n)
      .padStart(9, "0")
      .replace(/(000){1,3}$/, "");
    return clock.map((part) => String(part).padStart(2, "0")).join(":") + (fraction && `.${fraction}`);
  };
}

function unitOf({ logical_type: logical, converted_type: converted }: SchemaElement): TimeUnit {
  if (logical && "unit" in logical) return logical.unit;
  return converted?.endsWith("MILLIS") ? "MILLIS" : "MICROS";
}

function instantConverter(column: string, calendar: Calendar, source: ValueSource): (nanos: bigint) => Date | string {
  const { timestamps } = source.options;
  return (nanos) => {
    let { epochMs, extraNanoseconds } = splitNanoseconds(nanos);
    if (calendar !== "gregorian" && epochMs < START_OF_1900_MS) {
      if (calendar !== "julian") throw unknownCalendar(column, "a timestamp before 1900", source);
      const day = Math.floor(Number(epochMs) / DAY_MS);
      if (day < FIRST_GREGORIAN_DAY) epochMs += BigInt(julianShiftDays(day) * DAY_MS);
    }
    if (timestamps === "string") return isoText(epochMs, extraNanoseconds);
    if (Math.abs(Number(epochMs)) > LAST_DATE_MS) throw beyondDates(column, source);
    return dateAt(Number(epochMs), timestamps === "date" ? 0 : extraNanoseconds);
  };
}

/** As `isoTextOf`, but for any year. */
function isoText(epochMs: bigint, extraNanoseconds: number): string {
  const inCycle = isoTextOf(dateAt(Number(epochMs % CYCLE_MS), extraNanoseconds));
  const year = Number(inCycle.slice(0, 4)) + 400 * Number(epochMs / CYCLE_MS);
  const yearText =
    year >= 0 && year <= 9999
      ? String(year).padStart(4, "0")
      : (year < 0 ? "-" : "+") + String(Math.abs(year)).padStart(6, "0");
  return yearText + inCycle.slice(4);
}

function beyondDates(column: string, { path }: ValueSource): HibanaError {
  return badInput(
    path,
    `column ${quoted(column)} holds a time over 273,000 years from 1970, which no Date can hold. ` +
      'Some databases write "infinity" so. Set timestamps: "string", or leave the column out with columns.',
  );
}

function unknownCalendar(column: string, value: string, { path }: ValueSource): HibanaError {
  return badInput(
    path,
    `column ${quoted(column)} holds ${value}, whose meaning in Spark's legacy calendar depends on the version and ` +
      'time zone that wrote it. Set calendar: "julian" to read it as Spark 2 would in UTC, or calendar: "gregorian" ' +
      "to read it as it is stored.",
  );
}
