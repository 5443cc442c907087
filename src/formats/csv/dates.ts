export type DateOrder = "dmy" | "mdy" | "ymd";

/** A moment, with the digits that its text has below a millisecond, less any zeros at their end. */
export interface Instant {
  readonly epochMs: number;
  readonly finerDigits: string;
}

const MONTHS = "january february march april may june july august september october november december".split(" ");
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +/i;
const PART = "(\\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?";
const DAY = new RegExp(`^${PART}([-/., ]{1,2})${PART}[-/., ]{1,2}(\\d{1,4})(?![\\d:])`, "i");
const COMPACT_DAY = /^(\d{4})()(\d\d)(\d\d)(?!\d)/;
const TIME =
  /^(?:T|,? +)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\s?([ap]m)? ?(?:Z|UTC|GMT)?(?:([-+])(\d\d):?(\d\d)?)?$/i;
const LONGEST_DATE = 80;
/** As in POSIX, 69 is 1969 and 68 is 2068. */
const FIRST_SHORT_YEAR = 69;

/** Every instant that the text can mean, by the order that gives it. Without a zone, the time is in UTC. */
export function dateReadings(spelled: string): Map<DateOrder, Instant> {
  const readings = new Map<DateOrder, Instant>();
  const text = spelled.replace(WEEKDAY, "");
  const match = text.length <= LONGEST_DATE ? (DAY.exec(text) ?? COMPACT_DAY.exec(text)) : null;
  if (!match) return readings;
  const [day, first, separator, second, third] = match;
  const time = timeOfDay(text.slice(day.length));
  if (time === undefined) return readings;
  const add = (order: DateOrder, dayMs: number | undefined): void => {
    if (dayMs !== undefined) readings.set(order, { epochMs: dayMs + time.epochMs, finerDigits: time.finerDigits });
  };
  add("ymd", startOfDayMs(first, second, third));
  add("dmy", startOfDayMs(third, second, first));
  // Nobody writes the month first with dots.
  if (separator !== "." || !/^\d/.test(first)) add("mdy", startOfDayMs(third, first, second));
  return readings;
}

/** Whether only the order of its numbers says what a date is: not so with a leading year or a month's name. */
export function dependsOnOrder(text: string): boolean {
  return /^\d\d?[-/. ]+\d/.test(text);
}

/** Whether a date may have its year first although nobody said so: 26-01-31 may, but 26.01.31 and 26-Jan-31 do not. */
export function mayStartWithYear(text: string): boolean {
  return /^(?:\d{4}|\d\d[-/]\d\d[-/]\d\d(?!\d))/.test(text);
}

/** The order that some of the texts need and none rules out. */
export function dateOrderOf(texts: readonly string[]): DateOrder | undefined {
  let orders: DateOrder[] = ["dmy", "mdy", "ymd"];
  for (const text of texts.filter(dependsOnOrder)) {
    const readings = dateReadings(text);
    if (!mayStartWithYear(text)) readings.delete("ymd");
    if (readings.size > 0) orders = orders.filter((order) => readings.has(order));
  }
  return orders.length === 1 ? orders[0] : undefined;
}

function startOfDayMs(yearText: string, monthText: string, dayText: string): number | undefined {
  if (!/^(\d\d|\d{4})$/.test(yearText) || !/^\d\d?$/.test(dayText)) return undefined;
  const month = /^\d\d?$/.test(monthText)
    ? Number(monthText) - 1
    : MONTHS.findIndex((name) => name.startsWith(monthText.toLowerCase()));
  let year = Number(yearText);
  if (yearText.length === 2) year += year < FIRST_SHORT_YEAR ? 2000 : 1900;
  const date = new Date(0);
  date.setUTCFullYear(year, month, Number(dayText));
  return date.getUTCMonth() === month ? date.getTime() : undefined;
}

/** The time on the first day of 1970. */
function timeOfDay(text: string): Instant | undefined {
  if (text === "") return { epochMs: 0, finerDigits: "" };
  const match = TIME.exec(text);
  if (!match) return undefined;
  const [, hour, minute, second = "0", fraction = "", half, zoneSign, zoneHour = "0", zoneMinute = "0"] = match;
  if (Number(hour) > (half ? 12 : 23) || Number(minute) > 59 || Number(second) > 59) return undefined;
  if (Number(zoneHour) > 23 || Number(zoneMinute) > 59) return undefined;
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "pm" ? 12 : 0) : Number(hour);
  const zoneMinutes = (zoneSign === "-" ? -1 : 1) * (Number(zoneHour) * 60 + Number(zoneMinute));
  const seconds = (hours * 60 + Number(minute) - zoneMinutes) * 60 + Number(second);
  const epochMs = seconds * 1000 + Number(fraction.padEnd(3, "0").slice(0, 3));
  return { epochMs, finerDigits: fraction.slice(3).replace(/0+$/, "") };
}
