import { describeType } from "../../core/value-kind.ts";
import type { SaveFormat, SaveSpec, SaveTarget } from "../../plan/save.ts";
import { NULL_FOLDER_VALUE } from "../folder-names.ts";
import { writerOf } from "../formats.ts";
import { checkedText, unwritable } from "./field-errors.ts";
import { scalarText } from "./scalar-text.ts";

const FORMATS = new Map<string, SaveFormat>([
  ["csv", "csv"],
  ["tsv", "csv"],
  ["json", "json"],
  ["jsonl", "json"],
  ["parquet", "parquet"],
  ["objects", "object"],
]);
// biome-ignore lint/suspicious/noControlCharactersInRegex: Hive escapes them
const HIVE_ESCAPED = /[\x00-\x1f\x7f"#%'*/:=?\\{[\]^]/g;
const MAX_NAME_BYTES = 255;

export function isGzipped({ format, compression }: SaveSpec): boolean {
  return compression === "gzip" && !writerOf({ format }).compressesBlocks;
}

/** Names sort as text in the order of their records: `part-00007.csv`, `part-00007_00001.csv`, `part-00008.csv`. */
export function partName(spec: SaveSpec, partition: number, piece: number): string {
  return `${partStem(spec, partition, piece)}${writerOf(spec).extension}${isGzipped(spec) ? ".gz" : ""}`;
}

/** A part's name without its extensions. */
export function partStem({ firstPart, partSuffix }: SaveTarget, partition: number, piece: number): string {
  const continuation = piece > 0 ? `_${sortable(piece)}` : "";
  return `part-${sortable(firstPart + partition)}${continuation}${partSuffix}`;
}

/** Tells a part's format by its name, as Hibana, Spark or Hadoop gave it. It gives nothing for one that no save writes. */
export function formatOfPart(path: string): SaveFormat | undefined {
  const extensions = path.slice(path.lastIndexOf("/") + 1).split(".");
  if (extensions.includes("orc") || extensions.includes("avro")) return undefined;
  return extensions.map((extension) => FORMATS.get(extension)).find((format) => format !== undefined) ?? "text";
}

/** An `x` for each digit past five puts 100000 after 99999. */
function sortable(index: number): string {
  const digits = String(index).padStart(5, "0");
  return "x".repeat(digits.length - 5) + digits;
}

/** How a field's folders begin. Readers would pass over one that began with `_` or `.`. */
export function folderPrefix(field: string): string {
  return `${field.replace(HIVE_ESCAPED, percentEncode).replace(/^[_.]/, percentEncode)}=`;
}

/** Always a single name that holds `=`, so that no value can lead out of the output folder. */
export function partitionFolder(field: string, value: unknown): string {
  const name = folderPrefix(field) + folderValue(field, value);
  if (Buffer.byteLength(name) > MAX_NAME_BYTES) {
    throw unwritable(field, `its value makes a folder name of over ${MAX_NAME_BYTES} bytes. Shorten or hash it.`);
  }
  return name;
}

function folderValue(field: string, value: unknown): string {
  if (value === null || value === undefined) return NULL_FOLDER_VALUE;
  if (value === NULL_FOLDER_VALUE) return NULL_FOLDER_VALUE.replace("_", percentEncode);
  const text = scalarText(value, field);
  if (text === undefined) {
    throw unwritable(field, `partitionBy cannot name a folder after ${describeType(value)}. Make it a string.`);
  }
  const shortened = typeof value === "object" ? text.replace("T00:00:00.000Z", "") : text;
  return checkedText(shortened, field).replace(HIVE_ESCAPED, percentEncode);
}

function percentEncode(character: string): string {
  return `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
}
