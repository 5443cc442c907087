import type { Batch } from "../../core/batches.ts";
import { typeOfObject } from "../../core/value-kind.ts";
import { jsonText } from "../json/text.ts";
import { checkedText, unwritable } from "../write/field-errors.ts";
import { type FileEncoder, NO_BYTES } from "../write/file-encoder.ts";
import { scalarText } from "../write/scalar-text.ts";

const BOM = "\ufeff";
const BOM_BYTES = Buffer.from(BOM);

/** Readers drop a BOM that starts a file and a CR that ends a line. So a record's own is written twice. */
export function textEncoder(isPartitioned: boolean): FileEncoder {
  let isFirst = true;
  function encode(records: Batch): Uint8Array {
    if (records.length === 0) return NO_BYTES;
    const lines = records.map((record) => textLine(isPartitioned ? onlyField(record as object) : record));
    // Looking into the joined text spares flattening each line that was made by concatenation.
    let text = [...lines, ""].join("\n");
    if (text.includes("\r\n")) text = lines.map((line) => (line.endsWith("\r") ? `${line}\r\n` : `${line}\n`)).join("");
    if (isFirst && text.startsWith(BOM)) text = BOM + text;
    isFirst = false;
    return Buffer.from(checkedText(text, ""));
  }
  function adopt(lines: Uint8Array): Uint8Array {
    const hasSpareBom = !isFirst && BOM_BYTES.equals(lines.subarray(0, BOM_BYTES.length));
    isFirst = false;
    return hasSpareBom ? lines.subarray(BOM_BYTES.length) : lines;
  }
  return { start: () => NO_BYTES, encode, end: () => NO_BYTES, adopt };
}

/** Arrays and objects are written as JSON, since `[object Object]` would lose them. */
function textLine(record: unknown): string {
  if (typeof record === "string") return record;
  if (record === null || record === undefined) return String(record);
  return scalarText(record, "") ?? (describesItself(record) ? String(record) : jsonText(record));
}

/** With `partitionBy`, the line is the one field that is not in the folder's name. */
function onlyField(row: object): unknown {
  const values = Object.values(row);
  if (values.length === 1) return values[0];
  const reason = `a text file takes one field besides those of partitionBy, and it has ${values.length}.`;
  throw unwritable("", `${reason} Map it to one, or save it as JSON or CSV.`);
}

function describesItself(record: object): boolean {
  const { kind, isInstance } = typeOfObject(record);
  return kind === "url" || (kind === "object" && isInstance && record.toString !== Object.prototype.toString);
}
