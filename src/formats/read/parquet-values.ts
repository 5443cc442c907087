import { isUtf8 } from "node:buffer";
import type { SchemaElement, TimeUnit } from "hyparquet";
import { DEFAULT_PARSERS, parseFloat16 } from "hyparquet/src/convert.js";
import type { ParquetOptions } from "../../plan/parquet-options.ts";
import { badInput, quoted } from "./input-errors.ts";
import { parseExactJson } from "./json-values.ts";

/** From a value as it is stored. hyparquet's own conversions round decimals and timestamps. */
export type ValueConverter = (stored: never) => unknown;

const NANOS_IN: Record<TimeUnit, bigint> = { MILLIS: 1_000_000n, MICROS: 1000n, NANOS: 1n };
const DAY_MS = 86_400_000;
const DAY_MICROS = 86_400_000_000n;
const JULIAN_DAY_OF_1970 = 2_440_588;
const LAST_DATE_MS = 8.64e15;
/** The calendar repeats every 400 years. */
const CYCLE_MS = 146_097n * BigInt(DAY_MS);

export function valueConverter(element: SchemaElement, options: ParquetOptions, path: string): ValueConverter {
  const { type, logical_type: logical, converted_type: converted } = element;
  const annotation = logical?.type ?? converted;
  const unit = logical && "unit" in logical ? logical.unit : converted?.endsWith("MILLIS") ? "MILLIS" : "MICROS";
  const toText = (bytes: Uint8Array): string => textOf(bytes, element.name, options, path);
  if (type === "INT96") return (bytes: Uint8Array) => timestamp(int96Nanos(bufferOf(bytes)), options);
  if (logical?.type === "INTEGER" ? !logical.isSigned : converted?.startsWith("UINT_")) {
    return type === "INT64" ? (value: bigint) => BigInt.asUintN(64, value) : (value: number) => value >>> 0;
  }
  switch (annotation) {
    case "STRING":
    case "UTF8":
    case "ENUM":
      return toText;
    case "JSON":
      return (bytes: Uint8Array) => parseExactJson(toText(bytes), options.decimals);
    case "DECIMAL": {
      const scale = logical?.type === "DECIMAL" ? logical.scale : (element.scale ?? 0);
      const toDecimal = (stored: number | bigint | Uint8Array): string => decimalText(stored, scale);
      return options.decimals === "number"
        ? (stored: number | bigint | Uint8Array) => Number(toDecimal(stored))
        : toDecimal;
    }
    case "DATE":
      return (days: number) => dayOf(days, options);
    case "TIMESTAMP":
    case "TIMESTAMP_MILLIS":
    case "TIMESTAMP_MICROS":
      return (count: bigint) => timestamp(count * NANOS_IN[unit], options);
    case "TIME":
    case "TIME_MILLIS":
    case "TIME_MICROS":
      return (count: number | bigint) => timeOfDay(BigInt(count) * NANOS_IN[unit]);
    case "INTERVAL":
      return (bytes: Uint8Array) => interval(bufferOf(bytes));
    case "UUID":
      return DEFAULT_PARSERS.uuidFromBytes;
    case "FLOAT16":
      return parseFloat16;
    default:
      // A copy, or the record would pin its page and share bytes with other records.
      return type?.endsWith("BYTE_ARRAY") ? (bytes: Uint8Array) => Buffer.from(bytes) : (value) => value;
  }
}

function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

const UTF8 = new TextDecoder("utf-8", { ignoreBOM: true });

function textOf(bytes: Uint8Array, column: string, options: ParquetOptions, path: string): string {
  const text = UTF8.decode(bytes);
  if (options.onInvalidBytes === "replace" || !text.includes("\ufffd") || isUtf8(bytes)) return text;
  throw badInput(
    path,
    `${quoted(text)} in column ${quoted(column)} is not valid UTF-8. Set onInvalidBytes: "replace".`,
  );
}

function decimalText(stored: number | bigint | Uint8Array, scale: number): string {
  const unscaled =
    typeof stored === "object"
      ? BigInt.asIntN(stored.length * 8, BigInt(`0x0${bufferOf(stored).toString("hex")}`))
      : stored;
  if (scale <= 0) return `${unscaled}${unscaled ? "0".repeat(-scale) : ""}`;
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, "0");
  return `${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function int96Nanos(bytes: Buffer): bigint {
  const nanos = bytes.readBigInt64LE(0);
  // Spark counts in 64 bits of microseconds, which wrap around for its last years.
  const micros = BigInt.asIntN(64, BigInt(bytes.readInt32LE(8) - JULIAN_DAY_OF_1970) * DAY_MICROS + nanos / 1000n);
  return micros * 1000n + (nanos % 1000n);
}

function dayOf(days: number, options: ParquetOptions): Date | string {
  if (options.timestamps !== "string" && Math.abs(days * DAY_MS) <= LAST_DATE_MS) return new Date(days * DAY_MS);
  return isoText(BigInt(days) * BigInt(DAY_MS), 0n).split("T")[0];
}

function timestamp(nanos: bigint, { timestamps }: ParquetOptions): Date | string {
  let finerNanos = nanos % NANOS_IN.MILLIS;
  if (finerNanos < 0n) finerNanos += NANOS_IN.MILLIS;
  const ms = (nanos - finerNanos) / NANOS_IN.MILLIS;
  const isDate = timestamps === "date" || (timestamps !== "string" && finerNanos === 0n);
  return isDate && Math.abs(Number(ms)) <= LAST_DATE_MS ? new Date(Number(ms)) : isoText(ms, finerNanos);
}

/** As `toISOString`, but for any year, and with six or nine decimals where they are needed. */
function isoText(ms: bigint, finerNanos: bigint): string {
  const inCycle = new Date(Number(ms % CYCLE_MS)).toISOString();
  const year = Number(inCycle.slice(0, 4)) + 400 * Number(ms / CYCLE_MS);
  const yearText =
    year >= 0 && year <= 9999
      ? String(year).padStart(4, "0")
      : (year < 0 ? "-" : "+") + String(Math.abs(year)).padStart(6, "0");
  const finer = String(finerNanos)
    .padStart(6, "0")
    .replace(/(000){1,2}$/, "");
  return `${yearText}${inCycle.slice(4, -1)}${finer}Z`;
}

function timeOfDay(nanos: bigint): string {
  const seconds = Number(nanos / 1_000_000_000n);
  const clock = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  const fraction = String(nanos % 1_000_000_000n)
    .padStart(9, "0")
    .replace(/(000){1,3}$/, "");
  return clock.map((part) => String(part).padStart(2, "0")).join(":") + (fraction && `.${fraction}`);
}

function interval(bytes: Buffer): { months: number; days: number; milliseconds: number } {
  return { months: bytes.readUInt32LE(0), days: bytes.readUInt32LE(4), milliseconds: bytes.readUInt32LE(8) };
}
