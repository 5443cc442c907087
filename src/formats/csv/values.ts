import { survivesAsNumber } from "../../core/decimal-text.ts";
import { dateAt } from "../../core/precise-date.ts";
import type { CsvOptions, CsvType } from "../../plan/csv-options.ts";
import { type DateOrder, dateReadings, dependsOnOrder, type Instant, mayStartWithYear } from "./dates.ts";
import { type DecimalMark, plainNumber } from "./numbers.ts";

/** How one file spells its values, as far as the options and the top of the file say. */
export interface Spelling {
  readonly decimal?: DecimalMark;
  /** Where `decimal` is unknown: whether a number such as 1.234 is a little over one. */
  readonly pointIsUsual: boolean;
  readonly dateOrder?: DateOrder;
}

type ValueOptions = Pick<CsvOptions, "decimal" | "decimals" | "dateOrder" | "nullValues">;

/** Why a cell or a row cannot be read. It is not an `Error`, because there may be millions. */
export class Misfit {
  readonly problem: string;
  /** The data may be sound, and only an option wrong or missing. Skipping it could drop good rows. */
  readonly isFatal: boolean;

  constructor(problem: string, isFatal: boolean = false) {
    this.problem = problem;
    this.isFatal = isFatal;
  }
}

export type CellConverter = (cell: string) => unknown;

const NOT_FINITE = new Map([
  ["nan", Number.NaN],
  ...["inf", "+inf", "infinity", "+infinity"].map((text) => [text, Number.POSITIVE_INFINITY] as const),
  ...["-inf", "-infinity"].map((text) => [text, Number.NEGATIVE_INFINITY] as const),
]);
const BOOLEANS = new Map([
  ...["true", "t", "yes", "y", "1"].map((text) => [text, true] as const),
  ...["false", "f", "no", "n", "0"].map((text) => [text, false] as const),
]);
const SHORT_INTEGER = /^-?\d{1,15}$/;
const LONG_INTEGER = /^-?\d{1,40}$/;
const SHORT_DECIMAL = /^-?\d{1,20}\.\d{1,20}$/;
/** Programs print a double with up to 17 digits, or with 19 and an exponent, as NumPy does. */
const PRINTED_DOUBLE = /^-?(\d+)\.(\d{3,})(e[-+]?\d+)?$/i;
const DAY_MS = 86_400_000;
/** What `toISOString` writes, or its day alone. */
const ISO_DATE = /^(?:\d{4}|[-+]\d{6})-\d\d-(\d\d)(?:T\d\d:\d\d:\d\d(?:\.\d{3})?Z)?$/;

const NULL_ADVICE = 'If it stands for a missing value, list it in nullValues; or give the column the type "string".';
const TWO_NUMBERS = new Misfit('could have a decimal mark or thousands. Set decimal: "." or ",".', true);
const TWO_DATES = new Misfit('could be more than one date. Set dateOrder: "dmy", "mdy" or "ymd".', true);
const TOO_PRECISE = new Misfit(
  'has more digits than a number holds. Give the column the type "string" to keep them, or set decimals: "number" to round.',
  true,
);

/** Folder names are written by programs, whatever the habits of the file inside. */
export const FOLDER_SPELLING = { decimal: ".", pointIsUsual: true } as const;

type Converter = (text: string, spelling: Spelling, options: ValueOptions) => unknown;

const CONVERTERS: Record<Exclude<CsvType, "string">, Converter> = {
  number: toNumber,
  integer: toInteger,
  bigint: toBigint,
  boolean: toBoolean,
  date: dateConverter(6),
  day: toDay,
  "timestamp(us)": dateConverter(3),
  "timestamp(ns)": dateConverter(6),
};

export function cellConverter(type: CsvType, spelling: Spelling, options: ValueOptions): CellConverter {
  const { nullValues = [] } = options;
  if (type === "string") return (cell) => (nullValues.includes(cell) ? null : cell);
  const convert = CONVERTERS[type];
  return (cell) => {
    const text = cell.trim();
    return text === "" || nullValues.includes(text) ? null : convert(text, spelling, options);
  };
}

/** The mark that is sure to be the decimal one in a number that has no other, if any is. */
export function decimalMarkIn({ decimal, pointIsUsual }: Spelling): DecimalMark | undefined {
  return decimal ?? (pointIsUsual ? "." : undefined);
}

/** The number as JavaScript spells it. */
function readNumber(text: string, { decimal, pointIsUsual }: Spelling, options: ValueOptions): string | Misfit {
  const [withPoint, withComma] = [plainNumber(text, "."), plainNumber(text, ",")];
  if (withPoint === withComma) return withPoint ?? new Misfit(`is not a number. ${NULL_ADVICE}`);
  if (decimal === undefined && withPoint !== undefined && withComma !== undefined) {
    return pointIsUsual && text.includes(".") ? withPoint : TWO_NUMBERS;
  }
  const mark = decimal ?? (pointIsUsual || withPoint !== undefined ? "." : ",");
  const plain = mark === "." ? withPoint : withComma;
  if (plain !== undefined) return plain;
  const other = mark === "." ? "," : ".";
  const remedy = `Set decimal: "${other}"; or, if the file mixes both, give the column the type "string".`;
  // The rows above may have been read under the wrong mark, unless the user chose it.
  return new Misfit(`is not a number with decimal: "${mark}". ${remedy}`, options.decimal === undefined);
}

function toNumber(text: string, spelling: Spelling, options: ValueOptions): number | Misfit {
  if (SHORT_INTEGER.test(text)) return Number(text);
  const plain =
    decimalMarkIn(spelling) === "." && SHORT_DECIMAL.test(text) ? text : readNumber(text, spelling, options);
  if (plain instanceof Misfit) return NOT_FINITE.get(text.toLowerCase()) ?? plain;
  return options.decimals === "number" || survivesAsNumber(plain) || isPrintedDouble(plain)
    ? Number(plain)
    : TOO_PRECISE;
}

/** Whether the text is a double that was printed with more digits than it needs, as 0.10000000000000001 is. */
function isPrintedDouble(plain: string): boolean {
  const [, whole, fraction, exponent] = PRINTED_DOUBLE.exec(plain) ?? [];
  if (whole === undefined) return false;
  const digits = `${whole}${fraction}`.replace(/^0+/, "");
  if (digits.length === 0 || digits.length > (exponent ? 19 : 17)) return false;
  return Math.abs(Number(plain))
    .toExponential(digits.length - 1)
    .replace(".", "")
    .startsWith(digits);
}

function toBigint(text: string, spelling: Spelling, options: ValueOptions): bigint | Misfit {
  if (LONG_INTEGER.test(text)) return BigInt(text);
  // In a column of whole numbers, 1.000 is as likely to be a thousand as one.
  if (spelling.decimal === undefined && /^[-+−]?[1-9]\d{0,2}\.\d{3}$/.test(text)) return TWO_NUMBERS;
  const plain = readNumber(text, spelling, options);
  if (plain instanceof Misfit) return plain;
  const digits = /^(-?\d+)(?:\.0*)?$/.exec(plain)?.[1];
  return digits === undefined
    ? new Misfit('is not written as a whole number. Give the column the type "number".')
    : BigInt(digits);
}

function toInteger(text: string, spelling: Spelling, options: ValueOptions): number | Misfit {
  if (SHORT_INTEGER.test(text)) return Number(text);
  const whole = toBigint(text, spelling, options);
  if (whole instanceof Misfit) return whole;
  if (Number.isSafeInteger(Number(whole))) return Number(whole);
  return new Misfit('has more digits than a number holds. Give the column the type "bigint".');
}

function toBoolean(text: string): boolean | Misfit {
  return BOOLEANS.get(text.toLowerCase()) ?? new Misfit(`is not true or false. ${NULL_ADVICE}`);
}

/** Converts dates that have up to so many digits below a millisecond. */
function dateConverter(mostDigits: number): Converter {
  return (text, spelling, options) => {
    const instant = readInstant(text, spelling, options);
    if (instant instanceof Misfit) return instant;
    const { epochMs, finerDigits } = instant;
    if (finerDigits === "") return new Date(epochMs);
    if (finerDigits.length <= mostDigits) return dateAt(epochMs, Number(finerDigits.padEnd(6, "0")));
    const type = finerDigits.length <= 6 ? "timestamp(ns)" : "string";
    return new Misfit(`has finer digits than the column's type holds. Give it the type "${type}".`, true);
  };
}

function toDay(text: string, spelling: Spelling, options: ValueOptions): Date | Misfit {
  const instant = readInstant(text, spelling, options);
  if (instant instanceof Misfit) return instant;
  if (instant.epochMs % DAY_MS === 0 && instant.finerDigits === "") return new Date(instant.epochMs);
  return new Misfit('has a time of day, which a "day" would lose. Give the column the type "date".', true);
}

function readInstant(text: string, { dateOrder }: Spelling, options: ValueOptions): Instant | Misfit {
  const isoDay = ISO_DATE.exec(text)?.[1];
  if (isoDay !== undefined) {
    const date = new Date(text);
    // `Date` would take the 30th of February for a day in March.
    if (date.getUTCDate() === Number(isoDay)) return { epochMs: date.getTime(), finerDigits: "" };
  }
  const readings = dateReadings(text);
  if (options.dateOrder !== "ymd" && !mayStartWithYear(text)) readings.delete("ymd");
  const [first, ...others] = readings.values();
  if (!first) return new Misfit(`is not a date such as 2026-01-31, 31.01.2026 or 31 Jan 2026. ${NULL_ADVICE}`);
  if (dateOrder === undefined || !(dependsOnOrder(text) || readings.has(dateOrder))) {
    return others.every(({ epochMs }) => epochMs === first.epochMs) ? first : TWO_DATES;
  }
  const ordered = readings.get(dateOrder);
  if (ordered) return ordered;
  const [other] = readings.keys();
  const remedy = `Set dateOrder: "${other}"; or, if the file mixes orders, give the column the type "string".`;
  // The rows above may have been read in the wrong order, unless the user chose it.
  const isFatal = options.dateOrder === undefined;
  return new Misfit(`is not a date with dateOrder: "${dateOrder}". ${remedy}`, isFatal);
}
