import { HibanaError } from "../../core/errors.ts";
import { ExpansionGuard } from "../../core/shared-references.ts";
import { describeType, MAX_NESTING, typeOfObject } from "../../core/value-kind.ts";
import { CANNOT_SAVE_RECORD, checkedDate, fieldPath, isRow, unwritable } from "../write/field-errors.ts";
import { KnownTypes, NO_SCHEMAS } from "../write/known-types.ts";
import { bigintText } from "../write/scalar-text.ts";
import { dayText, instantText, isDay } from "../write/times.ts";

const NOTHING_KNOWN = KnownTypes.of(NO_SCHEMAS);
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON escapes them
const MAY_NEED_ESCAPE = /["\\\x00-\x1f\ud800-\udfff]/;
const MOST_KEYS_KEPT = 1000;
const laterKeys = new Map<string, string>();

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
  const scalar = scalarJson(value);
  if (scalar !== undefined) return scalar;
  if (typeof value === "number")
    throw unwritable(field, `JSON cannot hold ${value}. Replace it with null or a string.`);
  if (depth === MAX_NESTING) {
    throw new HibanaError(
      "TOO_LARGE",
      `Cannot save a record that holds itself, or is over ${MAX_NESTING} levels deep.`,
    );
  }
  if (typeof value === "object") expansion.enter(value as object, depth);
  if (Array.isArray(value)) {
    return `[${Array.from(value, (item) => exactJson(item, `${field}[]`, known.element, depth + 1)).join(",")}]`;
  }
  if (isRow(value)) return objectJson(value, field, known, depth);
  const kind = typeof value === "object" ? typeOfObject(value as object).kind : undefined;
  if (kind === "date") return dateJson(checkedDate(value as Date, field), known);
  if (kind === "url") return JSON.stringify(value);
  const remedy = "Convert it to a string, an array or an object, or use saveAsObjectFile.";
  throw unwritable(field, `JSON cannot hold ${describeType(value)}. ${remedy}`);
}

function objectJson(row: Record<string, unknown>, field: string, known: KnownTypes, depth: number): string {
  if (typeof row.toJSON === "function") return exactJson(row.toJSON(), field, known, depth + 1);
  const names = Object.keys(row);
  let members = "";
  for (const name of names) {
    const value = row[name];
    if (value === undefined) continue;
    const json = scalarJson(value) ?? exactJson(value, fieldPath(field, name), known.field(name), depth + 1);
    members += (members === "" ? `${stringJson(name)}:` : laterKey(name)) + json;
  }
  if (names.length === 0 && typeOfObject(row).isInstance) {
    const remedy = "Give its class a toJSON method, or map it to a plain object.";
    throw unwritable(field, `it is ${describeType(row)} with no public field, so only {} would be saved. ${remedy}`);
  }
  return `{${members}}`;
}

function dateJson(date: Date, known: KnownTypes): string {
  const isKnownDay = isDay(date) && known.leaves.some(({ kind }) => kind === "day");
  return `"${isKnownDay ? dayText(date) : instantText(date)}"`;
}

/** Gives nothing for an object, or for a value that JSON cannot hold. */
function scalarJson(value: unknown): string | undefined {
  if (typeof value === "string") return stringJson(value);
  if (typeof value === "number") return Number.isFinite(value) ? numberJson(value) : undefined;
  if (typeof value === "bigint") return bigintText(value);
  if (typeof value === "boolean") return String(value);
  return value === null || value === undefined ? "null" : undefined;
}

function stringJson(text: string): string {
  return MAY_NEED_ESCAPE.test(text) ? JSON.stringify(text) : `"${text}"`;
}

/** Gives what comes between one member's value and the next one's. */
function laterKey(name: string): string {
  let key = laterKeys.get(name);
  if (key === undefined) {
    if (laterKeys.size === MOST_KEYS_KEPT) laterKeys.clear();
    // Joining makes one flat string, which is quicker to copy into each line.
    key = [",", stringJson(name), ":"].join("");
    laterKeys.set(name, key);
  }
  return key;
}

function numberJson(value: number): string {
  if (Object.is(value, -0)) return "-0.0";
  // Written in full, its padding zeros would be read as the digits of an exact integer.
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : String(value);
}
