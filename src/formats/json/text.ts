import { HibanaError } from "../../core/errors.ts";
import { isoTextOf } from "../../core/precise-date.ts";
import { ExpansionGuard } from "../../core/shared-references.ts";
import { describeType, MAX_NESTING, typeOfObject } from "../../core/value-kind.ts";
import { CANNOT_SAVE_RECORD, checkedDate, fieldPath, isRow, unwritable } from "../write/field-errors.ts";
import { KnownTypes, NO_SCHEMAS } from "../write/known-types.ts";
import { dayText, isDay } from "../write/times.ts";

const NOTHING_KNOWN = KnownTypes.of(NO_SCHEMAS);

/** Each walk ends before the next begins, so all of them share this. */
const expansion = new ExpansionGuard(CANNOT_SAVE_RECORD);

/**
 * Gives JSON that keeps every digit of a bigint, and refuses what `JSON.stringify` would drop or turn into `null` or
 * `{}`. A date is written as a day where its field is `known` to hold days, unless it has a time of day.
 */
export function jsonText(record: unknown, known: KnownTypes = NOTHING_KNOWN): string {
  return isPlainJson(record, 0) ? JSON.stringify(record) : exactJson(record, "", known, 0);
}

/** Whether the built-in, which is several times faster, writes the value exactly. */
function isPlainJson(value: unknown, depth: number): boolean {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return true;
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER && !Object.is(value, -0);
  if (typeof value !== "object" || depth === MAX_NESTING) return false;
  expansion.enter(value, depth);
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) return (value as unknown[]).every((item) => isPlainJson(item, depth + 1));
  if (prototype !== Object.prototype) return false;
  for (const name in value) {
    if (!isPlainJson((value as Record<string, unknown>)[name], depth + 1)) return false;
  }
  return true;
}

function exactJson(value: unknown, field: string, known: KnownTypes, depth: number): string {
  if (value === null || value === undefined) return "null";
  if (typeof value === "string" || typeof value === "boolean") return JSON.stringify(value);
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") return numberJson(value, field);
  if (depth === MAX_NESTING) {
    throw new HibanaError(
      "TOO_LARGE",
      `Cannot save a record that holds itself, or is over ${MAX_NESTING} levels deep.`,
    );
  }
  if (typeof value === "object") expansion.enter(value, depth);
  if (Array.isArray(value)) {
    return `[${Array.from(value, (item) => exactJson(item, `${field}[]`, known.element, depth + 1)).join(",")}]`;
  }
  if (isRow(value)) return objectJson(value, field, known, depth);
  const kind = typeof value === "object" ? typeOfObject(value).kind : undefined;
  if (kind === "date") return dateJson(checkedDate(value as Date, field), known);
  if (kind === "url") return JSON.stringify(value);
  const remedy = "Convert it to a string, an array or an object, or use saveAsObjectFile.";
  throw unwritable(field, `JSON cannot hold ${describeType(value)}. ${remedy}`);
}

function objectJson(row: Record<string, unknown>, field: string, known: KnownTypes, depth: number): string {
  if (typeof row.toJSON === "function") return exactJson(row.toJSON(), field, known, depth + 1);
  const members = Object.entries(row)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => {
      const json = exactJson(value, fieldPath(field, name), known.field(name), depth + 1);
      return `${JSON.stringify(name)}:${json}`;
    });
  if (typeOfObject(row).isInstance && Object.keys(row).length === 0) {
    const remedy = "Give its class a toJSON method, or map it to a plain object.";
    throw unwritable(field, `it is ${describeType(row)} with no public field, so only {} would be saved. ${remedy}`);
  }
  return `{${members.join(",")}}`;
}

function dateJson(date: Date, known: KnownTypes): string {
  const isKnownDay = isDay(date) && known.leaves.some(({ kind }) => kind === "day");
  return `"${isKnownDay ? dayText(date) : isoTextOf(date)}"`;
}

function numberJson(value: number, field: string): string {
  if (!Number.isFinite(value)) throw unwritable(field, `JSON cannot hold ${value}. Replace it with null or a string.`);
  if (Object.is(value, -0)) return "-0.0";
  // Written in full, its padding zeros would be read as the digits of an exact integer.
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
}
