// Which values each type of column holds exactly. No encoder decides that for itself.
import { types } from "node:util";
import { ExpansionGuard } from "../../core/shared-references.ts";
import { describeType, MAX_NESTING, typeOfObject } from "../../core/value-kind.ts";
import type { DecimalType, Field, FieldType, IntegerType, LeafType, TimestampType } from "../../plan/save.ts";
import { decimalText, isDecimal, unscaledDecimal } from "./decimals.ts";
import { CANNOT_SAVE_RECORD, INVALID_DATE, isRow } from "./field-errors.ts";
import { finerUnit, isDay, unitOf, unitsSinceEpoch, unitsSinceMidnight } from "./times.ts";

export const INTERVAL_FIELDS = ["months", "days", "milliseconds"] as const;

const UUID = /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const PLAIN_DECIMAL = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;
/** A fraction is read in groups of three digits, of which the last is not 000. */
const TIME_AS_READ = /^[\d:]{8}(?:\.(?:\d{3})+(?<!000))?$/;
const LARGEST_FLOAT16 = 65_504;

export function isLeaf(type: FieldType): type is LeafType {
  return type.kind !== "list" && type.kind !== "struct" && type.kind !== "map";
}

/** Lists a type and all the types inside it. */
export function withDescendants(type: FieldType): FieldType[] {
  if (type.kind === "struct") return [type, ...type.fields.flatMap((field) => withDescendants(field.type))];
  if (type.kind === "list") return [type, ...withDescendants(type.element)];
  if (type.kind === "map") return [type, ...withDescendants(type.key), ...withDescendants(type.value)];
  return [type];
}

/** A walk that follows a schema is bounded by the schema's size, except in lists and maps. */
export function hasCollections(fields: readonly Field[]): boolean {
  return withDescendants({ kind: "struct", fields }).some(({ kind }) => kind === "list" || kind === "map");
}

/** Says why the type cannot hold a value exactly, and what to do. It gives `undefined` for a value that fits. */
export function misfitOf(value: unknown, type: LeafType): string | undefined {
  if (!isOfKind(value, type)) return wrongType(value, typeName(type));
  switch (type.kind) {
    case "integer":
    case "bigint":
      return integerMisfit(value as number | bigint, type);
    case "decimal":
      return decimalMisfit(value, type);
    case "day":
      return dayMisfit(value as Date);
    case "timestamp":
      return timestampMisfit(value as Date, type);
    default:
      return undefined;
  }
}

/**
 * Tells whether a value lets its field keep the type that it has in the job's inputs. That asks more than fitting a
 * declared type does: a program that made a number into a bigint, or padded it with zeros, has changed its type.
 */
export function keepsType(value: unknown, type: LeafType): boolean {
  if (type.kind === "number" && typeof value !== "number") return false;
  if (type.kind === "decimal" && typeof value === "string" && !PLAIN_DECIMAL.test(value)) return false;
  return misfitOf(value, type) === undefined;
}

/** Tells whether a value that keeps its type would be read back in another spelling, as "9.5" is read as "9.50". */
export function isRespelled(value: unknown, type: LeafType): boolean {
  if (Object.is(value, -0)) return type.kind === "integer" || type.kind === "bigint" || type.kind === "decimal";
  if (typeof value !== "string") return false;
  if (type.kind === "time") return !TIME_AS_READ.test(value);
  return type.kind === "decimal" && value !== decimalText(value, type);
}

export function wrongType(value: unknown, name: string): string {
  return `it is ${describeType(value)} that does not fit its declared type, ${name}. Convert it, or change the type.`;
}

function typeName(type: LeafType): string {
  if (type.kind === "decimal") return `decimal(${type.precision},${type.scale})`;
  if (type.kind === "timestamp") return type.unit === "us" || type.unit === "ns" ? `timestamp(${type.unit})` : "date";
  return type.kind;
}

function isOfKind(value: unknown, type: LeafType): boolean {
  switch (type.kind) {
    case "any":
      return true;
    case "string":
    case "enum":
      return typeof value === "string";
    case "boolean":
      return typeof value === "boolean";
    case "number":
      return isFloat(typeof value === "bigint" && isSafeBigint(value) ? Number(value) : value, type.bits);
    case "integer":
      return Number.isSafeInteger(value);
    case "bigint":
      return typeof value === "bigint" || Number.isSafeInteger(value);
    case "decimal":
      return isDecimal(value);
    case "day":
    case "timestamp":
      return types.isDate(value);
    case "time":
      return typeof value === "string" && unitsSinceMidnight(value, type.unit) !== undefined;
    case "uuid":
      return typeof value === "string" && UUID.test(value);
    case "bytes":
      return types.isUint8Array(value) && (type.length === undefined || value.length === type.length);
    case "interval":
      return isInterval(value);
    case "json":
      return isJson(value, 0, new ExpansionGuard(CANNOT_SAVE_RECORD));
  }
}

/** Tells whether a number holds this bigint, and no other, exactly. */
export function isSafeBigint(value: bigint): boolean {
  return Number.isSafeInteger(Number(value));
}

function isFloat(value: unknown, bits: 16 | 32 | 64): boolean {
  if (typeof value !== "number") return false;
  if (bits === 64 || !Number.isFinite(value)) return true;
  if (bits === 32) return Math.fround(value) === value;
  // A half-precision number has ten bits after its leading one, and an exponent of at least -14.
  const exponent = Math.max(-14, Math.floor(Math.log2(Math.abs(value))));
  return Math.abs(value) <= LARGEST_FLOAT16 && Number.isInteger(value / 2 ** (exponent - 10));
}

function isInterval(value: unknown): boolean {
  if (!isRow(value) || Object.keys(value).length !== INTERVAL_FIELDS.length) return false;
  return INTERVAL_FIELDS.map((name) => value[name]).every((part) => typeof part === "number" && part >>> 0 === part);
}

/** Tells whether a value comes back from JSON text as it is, which a `Date`, for one, does not. */
function isJson(value: unknown, depth: number, expansion: ExpansionGuard): boolean {
  if (value === null || value === undefined) return true;
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object") return ["string", "boolean", "bigint"].includes(typeof value);
  const { kind, isInstance } = typeOfObject(value);
  if ((kind !== "object" && kind !== "array") || isInstance || depth === MAX_NESTING) return false;
  expansion.enter(value, depth);
  return Object.values(value).every((member) => isJson(member, depth + 1, expansion));
}

function integerMisfit(value: number | bigint, { kind, bits, isSigned }: IntegerType): string | undefined {
  if (bits === undefined) return undefined;
  const limit = 2 ** (isSigned ? bits - 1 : bits);
  if (value < limit && value >= (isSigned ? -limit : 0)) return undefined;
  return `it needs more than ${bits} bits. Declare it as "${kind === "integer" ? "bigint" : "decimal(38,0)"}".`;
}

function decimalMisfit(value: unknown, type: DecimalType): string | undefined {
  if (unscaledDecimal(value, type) !== undefined) return undefined;
  return `it has more digits than ${typeName(type)} holds. Round it, or declare a wider decimal.`;
}

function dayMisfit(date: Date): string | undefined {
  if (Number.isNaN(date.getTime())) return INVALID_DATE;
  if (isDay(date)) return undefined;
  const remedy = 'Make it with Date.UTC(year, month, day), or declare it as "date" to keep its time.';
  return `a "day" is a Date at midnight UTC, and this one has a time of day. ${remedy}`;
}

function timestampMisfit(date: Date, type: TimestampType): string | undefined {
  if (Number.isNaN(date.getTime())) return INVALID_DATE;
  if (type.unit === undefined) return undefined;
  const needed = finerUnit(unitOf(date), type.unit);
  if (needed !== type.unit) {
    return `it has finer digits than "${typeName(type)}" holds. Declare it as "timestamp(${needed})".`;
  }
  // Every Date fits in 64 bits of microseconds.
  if (type.unit !== "ns") return undefined;
  const count = unitsSinceEpoch(date, "ns");
  if (BigInt.asIntN(64, count) === count) return undefined;
  const remedy = "Replace it with null, or drop the column's finer digits with new Date(value).";
  return `a column of nanoseconds reaches only from September 1677 to April 2262. ${remedy}`;
}
