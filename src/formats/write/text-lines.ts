import { typeOfObject } from "../../core/value-kind.ts";
import { checkedText, unwritable } from "./field-errors.ts";
import { jsonText } from "./json-text.ts";
import { scalarText } from "./scalar-text.ts";

/** Arrays and objects are written as JSON, since `[object Object]` would lose them. */
export function textLine(record: unknown): string {
  if (typeof record === "string") return checkedText(record, "");
  if (record === null || record === undefined) return String(record);
  return scalarText(record, "") ?? (describesItself(record) ? checkedText(String(record), "") : jsonText(record));
}

/** With `partitionBy`, the line is the one field that is not in the folder's name. */
export function onlyField(row: object): unknown {
  const values = Object.values(row);
  if (values.length === 1) return values[0];
  const reason = `a text file takes one field besides those of partitionBy, and it has ${values.length}.`;
  throw unwritable("", `${reason} Map it to one, or save it as JSON or CSV.`);
}

function describesItself(record: object): boolean {
  const { kind, isInstance } = typeOfObject(record);
  return kind === "url" || (kind === "object" && isInstance && record.toString !== Object.prototype.toString);
}
