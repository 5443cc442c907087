// How a JavaScript value becomes a stored one, for each type of column.
import { jsonText } from "../../json/text.ts";
import { unscaledDecimal } from "../../write/decimals.ts";
import { typeChecker } from "../../write/fit-schema.ts";
import { INTERVAL_FIELDS } from "../../write/leaf-types.ts";
import { quickTest } from "../../write/quick-tests.ts";
import { daysSinceEpoch, unitsSinceEpoch, unitsSinceMidnight } from "../../write/times.ts";
import type { LeafColumn, PageValues } from "./column-writer.ts";
import type { ByteValues, NumberValues } from "./plain-values.ts";
import type { TextValues } from "./text-values.ts";

/** Gives source that adds a usual `value` to `values`, as pairs of a test and a statement. */
export function quickCases({ type, element }: LeafColumn): [test: string, statement: string][] {
  const when = (kind: Parameters<typeof quickTest>[1], call: string): [string, string] => [
    quickTest(type, kind),
    `values.${call};`,
  ];
  switch (type.kind) {
    case "string":
    case "enum":
      return [when("string", "addText(value)")];
    case "boolean":
      return [when("boolean", "addInt32(value ? 1 : 0)")];
    case "number":
      return type.bits === 16 ? [] : [when("number", type.bits === 32 ? "addFloat(value)" : "addDouble(value)")];
    case "integer":
      return [when("number", "addInt32(value)")];
    case "bigint":
      return [when("bigint", "addBigint(value)"), when("number", "addInt64(value)")];
    case "decimal":
      return element.type === "INT64" ? [when("number", `addInt64(Math.round(value * 1e${type.scale}))`)] : [];
    case "day":
      return [when("date", "addInt32(value.getTime() / 86400000)")];
    case "timestamp":
      if (type.unit === "ns") return [];
      if (type.unit !== "us") return [when("date", "addInt64(value.getTime())")];
      return [when("date", "addInt64(value.getTime() * 1000 + (value.extraNanoseconds ?? 0) / 1000)")];
    default:
      return [];
  }
}

/** Gives a function that adds any value that fits the column, and refuses any other. */
export function valueAdder(leaf: LeafColumn): (values: PageValues, value: unknown) => void {
  const check = typeChecker(leaf.type, leaf.field);
  return (values, value) => {
    check(value);
    const stored = storedValue(value, leaf);
    if (typeof stored === "string") (values as TextValues).addText(stored);
    else if (typeof stored === "object") (values as ByteValues).addBytes(stored);
    else if (leaf.element.type === "INT64") (values as NumberValues).addBigint(BigInt(stored));
    else if (leaf.element.type === "DOUBLE") (values as NumberValues).addDouble(Number(stored));
    else if (leaf.element.type === "FLOAT") (values as NumberValues).addFloat(Number(stored));
    else (values as NumberValues).addInt32(Number(stored));
  };
}

/** Converts a value that is known to fit its type. */
function storedValue(value: unknown, { type, element }: LeafColumn): string | Uint8Array | number | bigint | boolean {
  switch (type.kind) {
    case "json":
      return jsonText(value);
    case "uuid":
      return Buffer.from((value as string).replaceAll("-", ""), "hex");
    case "number":
      return type.bits === 16 ? float16Bytes(Number(value)) : Number(value);
    case "decimal": {
      const unscaled = unscaledDecimal(value, type) as bigint;
      return element.type_length === undefined ? unscaled : twosComplement(unscaled, element.type_length);
    }
    case "day":
      return daysSinceEpoch(value as Date);
    case "timestamp":
      return unitsSinceEpoch(value as Date, type.unit ?? "ms");
    case "time":
      return unitsSinceMidnight(value as string, type.unit) as bigint;
    case "interval":
      return new Uint8Array(
        Uint32Array.from(INTERVAL_FIELDS, (name) => (value as Record<string, number>)[name]).buffer,
      );
    default:
      return value as string | Uint8Array | number | bigint | boolean;
  }
}

function twosComplement(value: bigint, length: number): Uint8Array {
  const digits = BigInt.asUintN(8 * length, value).toString(16);
  return Buffer.from(digits.padStart(2 * length, "0"), "hex");
}

/** Takes a number that half precision holds exactly. It has a sign, five bits of exponent and ten of fraction. */
function float16Bytes(value: number): Uint8Array {
  const size = Math.abs(value);
  const exponent = Math.max(-14, Math.floor(Math.log2(size)));
  // The leading one of a normal number carries into the exponent, which is therefore one short of its bias.
  const finiteBits = ((exponent + 14) << 10) + size / 2 ** (exponent - 10);
  const specialBits = Number.isNaN(value) ? 0x7e00 : 0x7c00;
  const sign = value < 0 || Object.is(value, -0) ? 0x8000 : 0;
  return new Uint8Array(Uint16Array.of(sign | (Number.isFinite(value) ? finiteBits : specialBits)).buffer);
}
