import { isAscii, isUtf8 } from "node:buffer";
import type { SchemaElement } from "hyparquet";
import { DEFAULT_PARSERS, parseFloat16 } from "hyparquet/src/convert.js";
import { survivesAsNumber } from "../../core/decimal-text.ts";
import { messageOf } from "../../core/errors.ts";
import { MB } from "../../core/units.ts";
import { parseExactJson } from "../json/values.ts";
import { badInput, quoted } from "../read/input-errors.ts";
import type { StoredValues, ValueConverter } from "./encodings.ts";
import { dateConverter, int96Converter, timeConverter, timestampConverter, type ValueSource } from "./times.ts";

/** What a leaf column's values are in JavaScript. An `integer` is a number from an `INT32`. */
export type LeafType = "boolean" | "integer" | "number" | "bigint" | "string" | "Date" | "Buffer" | "JSON" | "interval";

/** How one column's values are converted. hyparquet's own conversions round decimals and timestamps. */
export interface LeafValues {
  readonly type: LeafType;
  readonly valueAt: ValueConverter;
  /** Converts many values faster than `valueAt` does. */
  readonly fill?: (stored: StoredValues, output: unknown[], start: number) => void;
  /** Each record needs a value of its own. */
  readonly isMutable?: boolean;
}

// The commonest types have loops of their own, because one loop for all would make a slow call for each value.
const PLAIN_VALUES: Record<string, LeafValues> = {
  BOOLEAN: { type: "boolean", valueAt: ({ view }, index) => view.getInt32(4 * index, true) !== 0 },
  FLOAT: { type: "number", valueAt: ({ view }, index) => view.getFloat32(4 * index, true) },
  INT32: {
    type: "integer",
    valueAt: ({ view }, index) => view.getInt32(4 * index, true),
    fill({ view, count }, output, start) {
      for (let index = 0; index < count; index++) output[start + index] = view.getInt32(4 * index, true);
    },
  },
  INT64: {
    type: "bigint",
    valueAt: ({ view }, index) => view.getBigInt64(8 * index, true),
    fill({ bytes, count }, output, start) {
      // V8 makes bigints fastest from a typed array, which must be aligned, so this copies.
      const values = new BigInt64Array(new Uint8Array(bytes).buffer);
      for (let index = 0; index < count; index++) output[start + index] = values[index];
    },
  },
  DOUBLE: {
    type: "number",
    valueAt: ({ view }, index) => view.getFloat64(8 * index, true),
    fill({ view, count }, output, start) {
      for (let index = 0; index < count; index++) output[start + index] = view.getFloat64(8 * index, true);
    },
  },
};

/** A column's type follows from its schema and the options, and never from a value. */
export function leafValues(element: SchemaElement, source: ValueSource): LeafValues {
  const { type, name, logical_type: logical, converted_type: converted } = element;
  const { options } = source;
  const dates = (valueAt: ValueConverter): LeafValues =>
    options.timestamps === "string" ? { type: "string", valueAt } : { type: "Date", valueAt, isMutable: true };
  if (type === "INT96") return dates(int96Converter(element, source));
  if (logical?.type === "INTEGER" ? !logical.isSigned : converted?.startsWith("UINT_")) {
    if (type === "INT64") return { type: "bigint", valueAt: ({ view }, index) => view.getBigUint64(8 * index, true) };
    return { type: "integer", valueAt: ({ view }, index) => view.getUint32(4 * index, true) };
  }
  switch (logical?.type ?? converted) {
    case "STRING":
    case "UTF8":
    case "ENUM":
      return textValues(name, source);
    case "JSON": {
      const valueAt: ValueConverter = (stored, index) => jsonOf(textAt(stored, index, name, source), name, source);
      return { type: "JSON", valueAt, isMutable: true };
    }
    case "DECIMAL":
      return { type: options.decimals === "string" ? "string" : "number", valueAt: decimalConverter(element, source) };
    case "DATE":
      return dates(dateConverter(element, source));
    case "TIMESTAMP":
    case "TIMESTAMP_MILLIS":
    case "TIMESTAMP_MICROS":
      return dates(timestampConverter(element, source));
    case "TIME":
    case "TIME_MILLIS":
    case "TIME_MICROS":
      return { type: "string", valueAt: timeConverter(element) };
    case "INTERVAL":
      return { type: "interval", valueAt: (stored, index) => interval(stored.bytesAt(index)), isMutable: true };
    case "UUID":
      return { type: "string", valueAt: (stored, index) => DEFAULT_PARSERS.uuidFromBytes(stored.bytesAt(index)) };
    case "FLOAT16":
      return { type: "number", valueAt: (stored, index) => parseFloat16(stored.bytesAt(index)) };
    default:
      return PLAIN_VALUES[type ?? ""] ?? BUFFERS;
  }
}

/** Each is a copy, or the record would pin its page and share bytes with other records. */
const BUFFERS: LeafValues = {
  type: "Buffer",
  valueAt: (stored, index) => Buffer.from(stored.bytesAt(index)),
  isMutable: true,
};

/** Puts all the values into `output`, from `start` on and in order. */
export function convertAll(
  { fill, valueAt }: LeafValues,
  stored: StoredValues,
  output: unknown[],
  start: number,
): void {
  if (fill) fill(stored, output, start);
  else for (let index = 0; index < stored.count; index++) output[start + index] = valueAt(stored, index);
}

/** Gives a column the wider type that it has in the source's other files. */
export function widened(own: LeafValues, type: string | undefined, column: string, { path }: ValueSource): LeafValues {
  const { valueAt } = own;
  if (own.type === "integer" && type === "bigint") {
    return { type, valueAt: (stored, index) => BigInt(valueAt(stored, index) as number) };
  }
  if (own.type === "bigint" && type === "number") {
    return { type, valueAt: (stored, index) => exactNumber(valueAt(stored, index) as bigint, column, path) };
  }
  return own;
}

function exactNumber(value: bigint, column: string, path: string): number {
  if (BigInt(Number(value)) === value) return Number(value);
  throw badInput(
    path,
    `its column ${quoted(column)} holds numbers in another file, and no number is exactly ${value}. ` +
      "Set mergeSchema: false to get each file's own types.",
  );
}

/** A slice keeps its whole text alive, and saves time only on a short value. */
const LARGEST_SLICED_BYTES = MB;
const LONGEST_CHECKED_BYTES = 128;

/** Decoding a value takes a slow call. So all the bytes are decoded at once, and ASCII values are slices of that. */
function textValues(column: string, source: ValueSource): LeafValues {
  return {
    type: "string",
    valueAt: (stored, index) => textAt(stored, index, column, source),
    fill(stored, output, start) {
      const { bytes, starts, ends, count } = stored;
      if (count > starts.length) throw new Error("a column of strings does not hold bytes");
      const isSliced = bytes.length <= LARGEST_SLICED_BYTES;
      const text = isSliced ? bytes.toString("latin1") : "";
      const isAllAscii = isSliced && isAscii(bytes);
      for (let index = 0; index < count; index++) {
        const isSlice = isAllAscii || (isSliced && isShortAscii(bytes, starts[index], ends[index]));
        output[start + index] = isSlice
          ? text.substring(starts[index], ends[index])
          : textAt(stored, index, column, source);
      }
    },
  };
}

function isShortAscii(bytes: Buffer, start: number, end: number): boolean {
  if (end - start > LONGEST_CHECKED_BYTES) return false;
  for (let at = start; at < end; at++) if (bytes[at] >= 0x80) return false;
  return true;
}

function textAt(stored: StoredValues, index: number, column: string, { options, path }: ValueSource): string {
  const text = stored.bytes.toString("utf8", stored.starts[index], stored.ends[index]);
  if (options.onInvalidBytes === "replace" || !text.includes("\ufffd") || isUtf8(stored.bytesAt(index))) return text;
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

/** Up to these, the digits and the power of ten are both exact numbers, so dividing them gives what parsing would. */
const ALWAYS_EXACT_UNSCALED = 1e15;
const LARGEST_EXACT_SCALE = 22;

function decimalConverter(element: SchemaElement, { options, path }: ValueSource): ValueConverter {
  const { type } = element;
  const scale = element.logical_type?.type === "DECIMAL" ? element.logical_type.scale : (element.scale ?? 0);
  const mayDivide = options.decimals !== "string" && scale >= 0 && scale <= LARGEST_EXACT_SCALE;
  const divisor = Number(`1e${scale}`);
  return (stored, index) => {
    const rounded = roundedUnscaled(stored, index, type);
    const isExact = Math.abs(rounded) < ALWAYS_EXACT_UNSCALED;
    if (isExact && mayDivide) return rounded / divisor;
    const text = decimalText(isExact ? rounded : wideUnscaled(stored, index, type), scale);
    if (options.decimals === "string") return text;
    if (options.decimals === "number" || survivesAsNumber(text)) return Number(text);
    throw badInput(
      path,
      `the decimal ${quoted(text)} in column ${quoted(element.name)} has more digits than a number holds. ` +
        'Set decimals: "string" to keep every digit, or decimals: "number" to round.',
    );
  };
}

export function roundedUnscaled({ view, bytes, starts, ends }: StoredValues, index: number, type?: string): number {
  if (type === "INT32") return view.getInt32(4 * index, true);
  if (type === "INT64") return view.getInt32(8 * index + 4, true) * 2 ** 32 + view.getUint32(8 * index, true);
  const end = ends[index];
  let value = starts[index] < end && bytes[starts[index]] >= 0x80 ? -1 : 0;
  for (let at = starts[index]; at < end; at++) value = value * 256 + bytes[at];
  return value;
}

export function wideUnscaled(stored: StoredValues, index: number, type?: string): bigint {
  if (type === "INT64") return stored.view.getBigInt64(8 * index, true);
  const bytes = stored.bytesAt(index);
  return BigInt.asIntN(bytes.length * 8, BigInt(`0x${bytes.toString("hex")}`));
}

function decimalText(unscaled: number | bigint, scale: number): string {
  if (scale <= 0) return `${unscaled}${unscaled ? "0".repeat(-scale) : ""}`;
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, "0");
  return `${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function interval(bytes: Buffer): { months: number; days: number; milliseconds: number } {
  return { months: bytes.readUInt32LE(0), days: bytes.readUInt32LE(4), milliseconds: bytes.readUInt32LE(8) };
}
