import { isUtf8 } from "node:buffer";
import type { SchemaElement } from "hyparquet";
import { DEFAULT_PARSERS, parseFloat16 } from "hyparquet/src/convert.js";
import { survivesAsNumber } from "../../core/decimal-text.ts";
import { messageOf } from "../../core/errors.ts";
import { parseExactJson } from "../json/values.ts";
import { badInput, quoted } from "../read/input-errors.ts";
import { dateConverter, int96Converter, timeConverter, timestampConverter, type ValueSource } from "./times.ts";

/** From a value as it is stored. hyparquet's own conversions round decimals and timestamps. */
export type ValueConverter = (stored: never) => unknown;

/** What a leaf column's values are in JavaScript. An `integer` is a number from an `INT32`. */
export type LeafType = "boolean" | "integer" | "number" | "bigint" | "string" | "Date" | "Buffer" | "JSON" | "interval";

export interface LeafValues {
  readonly type: LeafType;
  readonly convert: ValueConverter;
}

const PLAIN_TYPES: Record<string, LeafType> = { BOOLEAN: "boolean", INT32: "integer", INT64: "bigint" };

/** A column's type follows from its schema and the options, and never from a value. */
export function leafValues(element: SchemaElement, source: ValueSource): LeafValues {
  const { type, name, logical_type: logical, converted_type: converted } = element;
  const { options } = source;
  const dateType = options.timestamps === "string" ? "string" : "Date";
  if (type === "INT96") return { type: dateType, convert: int96Converter(element, source) };
  if (logical?.type === "INTEGER" ? !logical.isSigned : converted?.startsWith("UINT_")) {
    if (type === "INT64") return { type: "bigint", convert: (value: bigint) => BigInt.asUintN(64, value) };
    return { type: "integer", convert: (value: number) => value >>> 0 };
  }
  switch (logical?.type ?? converted) {
    case "STRING":
    case "UTF8":
    case "ENUM":
      return { type: "string", convert: (bytes: Uint8Array) => textOf(bytes, name, source) };
    case "JSON":
      return { type: "JSON", convert: (bytes: Uint8Array) => jsonOf(textOf(bytes, name, source), name, source) };
    case "DECIMAL":
      return { type: options.decimals === "string" ? "string" : "number", convert: decimalConverter(element, source) };
    case "DATE":
      return { type: dateType, convert: dateConverter(element, source) };
    case "TIMESTAMP":
    case "TIMESTAMP_MILLIS":
    case "TIMESTAMP_MICROS":
      return { type: dateType, convert: timestampConverter(element, source) };
    case "TIME":
    case "TIME_MILLIS":
    case "TIME_MICROS":
      return { type: "string", convert: timeConverter(element) };
    case "INTERVAL":
      return { type: "interval", convert: (bytes: Uint8Array) => interval(bufferOf(bytes)) };
    case "UUID":
      return { type: "string", convert: DEFAULT_PARSERS.uuidFromBytes };
    case "FLOAT16":
      return { type: "number", convert: parseFloat16 };
    default:
      // A copy, or the record would pin its page and share bytes with other records.
      if (type?.endsWith("BYTE_ARRAY")) return { type: "Buffer", convert: (bytes: Uint8Array) => Buffer.from(bytes) };
      return { type: PLAIN_TYPES[type ?? ""] ?? "number", convert: (value) => value };
  }
}

function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

const UTF8 = new TextDecoder("utf-8", { ignoreBOM: true });

function textOf(bytes: Uint8Array, column: string, { options, path }: ValueSource): string {
  const text = UTF8.decode(bytes);
  if (options.onInvalidBytes === "replace" || !text.includes("\ufffd") || isUtf8(bytes)) return text;
  throw badInput(
    path,
    `${quoted(text)} in column ${quoted(column)} is not valid UTF-8. Set onInvalidBytes: "replace".`,
  );
}

function jsonOf(text: string, column: string, { options, path }: ValueSource): unknown {
  try {
    return parseExactJson(text, options.decimals);
  } catch (error) {
    throw badInput(path, `in the JSON column ${quoted(column)}, ${messageOf(error)}`, error);
  }
}

type StoredDecimal = number | bigint | Uint8Array;

function decimalConverter(element: SchemaElement, { options, path }: ValueSource): ValueConverter {
  const scale = element.logical_type?.type === "DECIMAL" ? element.logical_type.scale : (element.scale ?? 0);
  return (stored: StoredDecimal) => {
    const text = decimalText(stored, scale);
    if (options.decimals === "string") return text;
    if (options.decimals === "number" || survivesAsNumber(text)) return Number(text);
    throw badInput(
      path,
      `the decimal ${quoted(text)} in column ${quoted(element.name)} has more digits than a number holds. ` +
        'Set decimals: "string" to keep every digit, or decimals: "number" to round.',
    );
  };
}

function decimalText(stored: StoredDecimal, scale: number): string {
  const unscaled =
    typeof stored === "object"
      ? BigInt.asIntN(stored.length * 8, BigInt(`0x0${bufferOf(stored).toString("hex")}`))
      : stored;
  if (scale <= 0) return `${unscaled}${unscaled ? "0".repeat(-scale) : ""}`;
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, "0");
  return `${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function interval(bytes: Buffer): { months: number; days: number; milliseconds: number } {
  return { months: bytes.readUInt32LE(0), days: bytes.readUInt32LE(4), milliseconds: bytes.readUInt32LE(8) };
}
