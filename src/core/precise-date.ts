import { HibanaError } from "./errors.ts";

/** Marks the class's prototype. The driver, a worker and a bundled package may each hold a copy of the class. */
const PRECISE_DATE = Symbol.for("hibana.preciseDate");

const NANOSECONDS_PER_MS = 1_000_000n;
/** A `Date` reaches this many milliseconds to either side of 1970. */
export const LAST_DATE_MS = 8.64e15;

/** Within this many milliseconds of 1970, each microsecond has a number of its own. */
const MICROSECONDS_APART_MS = 2 ** 43;

type OnNumber = (time: number, extraNanoseconds: number) => void;

let onNumber: OnNumber | undefined;
let hasMadeFineDate = false;

/**
 * A `Date` that also holds the digits below a millisecond, as a Parquet or CSV timestamp may. They count in keys and
 * sorts, `<` and `-`, and are saved. `getTime()` gives whole milliseconds, as it does for any `Date`.
 *
 * @example
 * const at = PreciseDate.fromEpochNanoseconds(1_767_225_600_123_456_000n);
 * at.toISOString(); // "2026-01-01T00:00:00.123456Z"
 * PreciseDate.epochNanoseconds(at); // 1767225600123456000n
 */
export class PreciseDate extends Date {
  /** The nanoseconds after `getTime()`, from 0 to 999,999. Setting the milliseconds resets them to 0. */
  readonly extraNanoseconds: number = 0;

  /** Takes what `Date` takes, because libraries copy a date with `new date.constructor(+date)`. */
  constructor(...parts: [time?: number | string | Date] | [year: number, month: number, ...rest: number[]]) {
    // Date would round a fraction towards 1970, and so move the copy of an earlier date to the next millisecond.
    super(...((parts.length === 1 && typeof parts[0] === "number" ? [Math.floor(parts[0])] : parts) as []));
  }

  /** The date at so many nanoseconds since 1970. It is a plain `Date` if that is a whole millisecond. */
  static fromEpochNanoseconds(nanoseconds: bigint): Date {
    return dateFromEpochNanoseconds(nanoseconds);
  }

  /** The nanoseconds since 1970 of any `Date`. */
  static epochNanoseconds(date: Date): bigint {
    return epochNanosecondsOf(date);
  }

  /**
   * The milliseconds since 1970 with their fraction, which `<` and `-` use. A number tells microseconds apart from
   * 1692 to 2248, but not nanoseconds. Against a plain `Date`, the order is right to the nanosecond.
   */
  override valueOf(): number {
    const time = numberOf(this.getTime(), this.extraNanoseconds);
    onNumber?.(time, this.extraNanoseconds);
    return time;
  }

  /** ISO 8601 text with three, six or nine decimals. `toJSON` gives the same. */
  override toISOString(): string {
    return isoTextOf(this);
  }
}

// A date that `setUTCHours(0, 0, 0, 0)` has cut to its day must equal the other dates of that day.
const ARGUMENTS_TO_SET_MS = {
  setTime: 1,
  setMilliseconds: 1,
  setUTCMilliseconds: 1,
  setSeconds: 2,
  setUTCSeconds: 2,
  setMinutes: 3,
  setUTCMinutes: 3,
  setHours: 4,
  setUTCHours: 4,
};

for (const [name, count] of Object.entries(ARGUMENTS_TO_SET_MS)) {
  defineOnPrototype(name, function (this: PreciseDate, ...parts: number[]): number {
    if (parts.length >= count) setExtraNanoseconds(this, 0);
    return Reflect.apply(Reflect.get(Date.prototype, name), this, parts);
  });
}
defineOnPrototype(PRECISE_DATE, true);
defineOnPrototype(Symbol.for("nodejs.util.inspect.custom"), function (this: Date): string {
  return Number.isNaN(this.getTime()) ? "Invalid Date" : isoTextOf(this);
});

function numberOf(epochMs: number, extraNanoseconds: number): number {
  const hasRoomForFraction = Math.abs(epochMs) < 2 ** 52;
  if (extraNanoseconds === 0 || !hasRoomForFraction) return epochMs;
  const time = epochMs + extraNanoseconds / 1e6;
  if (time > epochMs && time < epochMs + 1) return time;
  // The sum was rounded to a whole millisecond, so it takes the nearest number inside its own.
  const step = 2 ** Math.floor(Math.log2(Math.abs(epochMs + 0.5))) * Number.EPSILON;
  return time === epochMs ? time + step : time - step;
}

/** Runs code, and tells `watcher` of each `PreciseDate` that it turns into a number. */
export function watchingNumbers<T>(run: () => T, watcher: OnNumber): T {
  const outer = onNumber;
  onNumber = watcher;
  try {
    return run();
  } finally {
    onNumber = outer;
  }
}

/** Whether this process has made a date whose number may also be that of another time. Until then, `<` is exact. */
export function hasFineDates(): boolean {
  return hasMadeFineDate;
}

function defineOnPrototype(key: string | symbol, value: unknown): void {
  Object.defineProperty(PreciseDate.prototype, key, { value, writable: true, configurable: true });
}

function setExtraNanoseconds(date: { extraNanoseconds: number }, nanoseconds: number): void {
  date.extraNanoseconds = nanoseconds;
}

/** Whether this is the prototype of any copy of `PreciseDate`, and not that of a subclass. */
export function isPreciseDatePrototype(prototype: object): boolean {
  return Object.hasOwn(prototype, PRECISE_DATE);
}

/** The nanoseconds after a date's millisecond, which are 0 for a plain `Date`. */
export function extraNanosecondsOf(date: Date): number {
  return (date as Partial<PreciseDate>).extraNanoseconds ?? 0;
}

/** A `PreciseDate`, or a plain `Date` if `extraNanoseconds`, an integer from 0 to 999,999, is 0. */
export function dateAt(epochMs: number, extraNanoseconds: number): Date {
  return extraNanoseconds === 0 ? new Date(epochMs) : preciseDateAt(epochMs, extraNanoseconds);
}

export function preciseDateAt(epochMs: number, extraNanoseconds: number): PreciseDate {
  const date = new PreciseDate(epochMs);
  setExtraNanoseconds(date, extraNanoseconds);
  hasMadeFineDate ||= extraNanoseconds % 1000 !== 0 || Math.abs(epochMs) >= MICROSECONDS_APART_MS;
  return date;
}

export function epochNanosecondsOf(date: Date): bigint {
  const epochMs = Date.prototype.getTime.call(date);
  if (Number.isNaN(epochMs)) throw new HibanaError("BAD_ARGUMENT", "An invalid Date has no time. Leave it out.");
  return BigInt(epochMs) * NANOSECONDS_PER_MS + BigInt(extraNanosecondsOf(date));
}

export function dateFromEpochNanoseconds(nanoseconds: bigint): Date {
  if (typeof nanoseconds !== "bigint") {
    throw new HibanaError("BAD_ARGUMENT", `Nanoseconds since 1970 must be a bigint, not ${typeof nanoseconds}.`);
  }
  const { epochMs, extraNanoseconds } = splitNanoseconds(nanoseconds);
  if (Math.abs(Number(epochMs)) > LAST_DATE_MS) {
    throw new HibanaError("BAD_ARGUMENT", `No Date lies ${nanoseconds} nanoseconds from 1970. Check the unit.`);
  }
  return dateAt(Number(epochMs), extraNanoseconds);
}

/** Rounds down, so that the nanoseconds left over are never negative. */
export function splitNanoseconds(nanoseconds: bigint): { epochMs: bigint; extraNanoseconds: number } {
  let extra = nanoseconds % NANOSECONDS_PER_MS;
  if (extra < 0n) extra += NANOSECONDS_PER_MS;
  return { epochMs: (nanoseconds - extra) / NANOSECONDS_PER_MS, extraNanoseconds: Number(extra) };
}

/** The ISO 8601 text of any valid `Date`, with six or nine decimals where it needs them. */
export function isoTextOf(date: Date): string {
  const text = Date.prototype.toISOString.call(date);
  const extra = extraNanosecondsOf(date);
  return extra === 0 ? text : `${text.slice(0, -1)}${String(extra).padStart(6, "0").replace(/000$/, "")}Z`;
}
