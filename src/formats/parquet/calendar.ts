import type { ParquetOptions } from "../../plan/parquet-options.ts";
import type { Footer } from "./footer.ts";

// Parquet and JavaScript use the Gregorian calendar for all of time. Spark 2, later Sparks in their legacy mode, and
// Hive count days before 15 October 1582 by the Julian calendar, so the same date is stored as another number.

/**
 * With `"zonedJulian"`, times before 1900 also depend on old Java's rules for a time zone, which JavaScript lacks.
 * With `"unknown"`, Spark wrote the file but did not say which Spark.
 */
export type Calendar = "gregorian" | "julian" | "zonedJulian" | "unknown";

/** The calendar of each kind of column in one file. */
export interface Calendars {
  readonly date: Calendar;
  readonly timestamp: Calendar;
  readonly int96: Calendar;
}

/** 15 October 1582, in days since 1970. */
export const FIRST_GREGORIAN_DAY = -141_427;

const UTC_ZONES = /^((Etc\/)?(UTC|UCT|GMT|Universal|Zulu|Greenwich)|Z|[+-]00:00)$/;

export function calendarsOf({ notes }: Footer, { calendar = "auto" }: ParquetOptions): Calendars {
  if (calendar !== "auto") return throughout(calendar);
  const version = notes.get("org.apache.spark.version");
  if (version === undefined) {
    if (notes.has("org.apache.spark.sql.parquet.row.metadata")) return throughout("unknown");
    const isHivesJulian = notes.get("writer.date.proleptic") === "false";
    return { ...throughout("gregorian"), date: isHivesJulian ? "julian" : "gregorian" };
  }
  const [major, minor] = version.split(".").map((part) => Number.parseInt(part, 10));
  const isLegacy = major < 3 || notes.has("org.apache.spark.legacyDateTime");
  const isLegacyInt96 = major < 3 || (major === 3 && minor === 0) || notes.has("org.apache.spark.legacyINT96");
  const legacyTimes = UTC_ZONES.test(notes.get("org.apache.spark.timeZone") ?? "") ? "julian" : "zonedJulian";
  return {
    date: isLegacy ? "julian" : "gregorian",
    timestamp: isLegacy ? legacyTimes : "gregorian",
    int96: isLegacyInt96 ? legacyTimes : "gregorian",
  };
}

function throughout(calendar: Calendar): Calendars {
  return { date: calendar, timestamp: calendar, int96: calendar };
}

/** 1 March of the year 0 in the Julian calendar, in days since 1970. */
const JULIAN_MARCH_OF_YEAR_0 = -719_470;
const DAYS_IN_JULIAN_CENTURY = 36_525;

/**
 * The days to add to a day before 15 October 1582, so that its Gregorian date reads as its Julian date did. A
 * 29 February that only the Julian calendar has becomes 1 March, as it does in Spark.
 */
export function julianShiftDays(day: number): number {
  // The calendars agree in the third century, and part by a day at the end of February in three centuries of four.
  const century = Math.floor((day - JULIAN_MARCH_OF_YEAR_0) / DAYS_IN_JULIAN_CENTURY);
  return 2 - century + Math.floor(century / 4);
}
