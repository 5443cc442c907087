import type { CsvType } from "../../plan/csv-options.ts";
import { type DateOrder, dateReadings, dependsOnOrder } from "./csv-dates.ts";
import { type DecimalMark, plainNumber } from "./csv-numbers.ts";

/** How one file spells its values, as far as the options and the top of the file say. */
export interface Spelling {
  readonly decimal?: DecimalMark;
  /** Where `decimal` is unknown: whether 1.234 is safely a little over one. */
  readonly pointIsUsual: boolean;
  readonly dateOrder?: DateOrder;
  readonly nullValues?: readonly string[];
}

/** What a converter gives for a cell that it cannot convert. Not an `Error`: there may be millions. */
export class Misfit {
  readonly problem: string;
  /** The cell is sound, but could mean two things. Skipping it would drop good data. */
  readonly isAmbiguous: boolean;

  constructor(problem: string, isAmbiguous: boolean = false) {
    this.problem = problem;
    this.isAmbiguous = isAmbiguous;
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
const SHORT_DECIMAL = /^-?\d{1,20}\.\d{1,20}$/;
/** What `toISOString` writes, or its day alone. */
const ISO_DATE = /^(?:\d{4}|[-+]\d{6})-\d\d-(\d\d)(?:T\d\d:\d\d:\d\d(?:\.\d{3})?Z)?$/;

const NULL_ADVICE = "If it stands for a missing value, list it in nullValues.";
const TWO_NUMBERS = new Misfit('could have a decimal mark or thousands. Set decimal: "." or ",".', true);
const TWO_DATES = new Misfit('could be more than one date. Set dateOrder: "dmy", "mdy" or "ymd".', true);

const CONVERTERS = { number: toNumber, integer: toInteger, bigint: toBigint, boolean: toBoolean, date: toDate };

export function cellConverter(type: CsvType, spelling: Spelling): CellConverter {
  if (type === "string") return (cell) => cell;
  const convert = CONVERTERS[type];
  const { nullValues = [] } = spelling;
  return (cell) => {
    const text = cell.trim();
    return text === "" || nullValues.includes(text) ? null : convert(text, spelling);
  };
}

function readNumber(text: string, { decimal, pointIsUsual }: Spelling): string | Misfit {
  const withPoint = decimal === "," ? undefined : plainNumber(text, ".");
  const withComma = decimal === "." ? undefined : plainNumber(text, ",");
  const isOpen = withPoint !== undefined && withComma !== undefined && withPoint !== withComma;
  if (isOpen && !(pointIsUsual && text.includes("."))) return TWO_NUMBERS;
  const mark = decimal === undefined ? "" : ` with decimal: "${decimal}"`;
  return withPoint ?? withComma ?? new Misfit(`is not a number${mark}. ${NULL_ADVICE}`);
}

function toNumber(text: string, spelling: Spelling): number | Misfit {
  if (SHORT_INTEGER.test(text) || (spelling.decimal === "." && SHORT_DECIMAL.test(text))) return Number(text);
  const plain = readNumber(text, spelling);
  return typeof plain === "string" ? Number(plain) : (NOT_FINITE.get(text.toLowerCase()) ?? plain);
}

function toBigint(text: string, spelling: Spelling): bigint | Misfit {
  const plain = readNumber(text, spelling);
  if (plain instanceof Misfit) return plain;
  const digits = /^(-?\d+)(?:\.0*)?$/.exec(plain)?.[1];
  return digits === undefined
    ? new Misfit('is not a whole number. Give the column the type "number".')
    : BigInt(digits);
}

function toInteger(text: string, spelling: Spelling): number | Misfit {
  if (SHORT_INTEGER.test(text)) return Number(text);
  const whole = toBigint(text, spelling);
  if (whole instanceof Misfit) return whole;
  if (Number.isSafeInteger(Number(whole))) return Number(whole);
  return new Misfit('has more digits than a number holds. Give the column the type "bigint".');
}

function toBoolean(text: string): boolean | Misfit {
  return BOOLEANS.get(text.toLowerCase()) ?? new Misfit(`is not true or false. ${NULL_ADVICE}`);
}

function toDate(text: string, { dateOrder }: Spelling): Date | Misfit {
  const isoDay = ISO_DATE.exec(text)?.[1];
  if (isoDay !== undefined) {
    const date = new Date(text);
    // `Date` would take the 30th of February for a day in March.
    if (date.getUTCDate() === Number(isoDay)) return date;
  }
  const readings = dateReadings(text);
  // A short year comes first, as in 01-Feb-03, only for those who say so.
  if (dateOrder !== "ymd" && !/^\d{4}/.test(text)) readings.delete("ymd");
  const isOrdered = dateOrder !== undefined && (dependsOnOrder(text) || readings.has(dateOrder));
  const instants = new Set(isOrdered ? [readings.get(dateOrder)] : readings.values());
  if (instants.size > 1) return TWO_DATES;
  const [instant] = instants;
  if (instant !== undefined) return new Date(instant);
  const order = isOrdered ? `with dateOrder: "${dateOrder}"` : "such as 2026-01-31, 31.01.2026 or 31 Jan 2026";
  return new Misfit(`is not a date ${order}. ${NULL_ADVICE}`);
}
