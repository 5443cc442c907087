import { HibanaError } from "../../core/errors.ts";
import { describeType, typeOfObject } from "../../core/value-kind.ts";

export const CANNOT_SAVE_RECORD = "Cannot save a record";
export const INVALID_DATE = "it is an invalid Date. Replace it with null.";

/** `field` is a path such as `user.tags[]`; it is empty for the record itself. */
export function unwritable(field: string, reason: string): HibanaError {
  return new HibanaError("BAD_VALUE", `Cannot save ${field === "" ? "a record" : `the field "${field}"`}: ${reason}`);
}

export function fieldPath(parent: string, name: string): string {
  return parent === "" ? name : `${parent}.${name}`;
}

/** A plain object or an instance of the user's class, whose own fields are its columns. */
export function isRow(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && typeOfObject(value).kind === "object";
}

export function notARow(field: string, value: unknown): HibanaError {
  return unwritable(field, `it is ${describeType(value)}, where an object with named fields is needed. Map it to one.`);
}

export function fieldNotSeen(field: string, option: "partitionBy" | "types"): HibanaError {
  return unwritable(field, `it is in ${option}, but no record has it. Check its spelling.`);
}

/** Encoding as UTF-8 would silently replace half a surrogate pair. */
export function checkedText(text: string, field: string): string {
  if ((text as string & { isWellFormed(): boolean }).isWellFormed()) return text;
  throw unwritable(field, "its text holds half a surrogate pair, which UTF-8 cannot. Call toWellFormed() on it.");
}

export function checkedDate(date: Date, field: string): Date {
  if (Number.isNaN(date.getTime())) throw unwritable(field, INVALID_DATE);
  return date;
}
