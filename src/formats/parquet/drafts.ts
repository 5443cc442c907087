// Reads a draft back with the ordinary reader, as values that the settled columns take.
import type { Batches } from "../../core/batches.ts";
import type { ScanOptions } from "../../plan/file-scan.ts";
import type { Field, FieldType, SaveSpec } from "../../plan/save.ts";
import type { DraftFile, DraftFormat, FileFormat, ReadContext } from "../file-format.ts";
import { FileBytes } from "../read/file-bytes.ts";
import { setField } from "../read/hive-columns.ts";
import { withDescendants } from "../write/leaf-types.ts";

type Conversion = (value: never) => unknown;

export function parquetDrafts(read: FileFormat["read"]): DraftFormat {
  return {
    // Only `decimals: "string"` reads every decimal exactly, and it also makes strings of the numbers in JSON.
    columnsOf: (fields = []) =>
      has(fields, "decimal") && has(fields, "json") ? undefined : { fields, textDecimals: [] },
    read: (file, spec, context) => draftRecords(read, file, spec, context),
  };
}

async function* draftRecords(
  read: FileFormat["read"],
  { url, bytes, columns: { fields = [] } }: DraftFile,
  spec: SaveSpec,
  { store, classes, signal }: Pick<ReadContext, "store" | "classes" | "signal">,
): Batches {
  const options = { decimals: has(fields, "decimal") ? "string" : "exact", mergeSchema: false } as ScanOptions;
  const version = (await store.stat(url))?.version ?? "";
  const split = { path: url, url, version, fileBytes: bytes, start: 0, end: bytes };
  const context: ReadContext = { store, classes, signal, onFile() {}, onBadRecord() {}, count() {} };
  const convert = conversion({ kind: "struct", fields }, { kind: "struct", fields: spec.fields ?? [] });
  for await (const records of read(
    { format: "parquet", options },
    split,
    new FileBytes(store, split, signal),
    context,
  )) {
    yield convert ? (records as never[]).map(convert) : records;
  }
}

function has(fields: readonly Field[], kind: FieldType["kind"]): boolean {
  return withDescendants({ kind: "struct", fields }).some((type) => type.kind === kind);
}

/** Gives nothing where `to` takes the values as they are read. Where the two differ in shape, all values are null. */
function conversion(from: FieldType, to: FieldType | undefined): Conversion | undefined {
  const convert = to && presentConversion(from, to);
  return convert && ((value) => (value === null ? null : convert(value)));
}

function presentConversion(from: FieldType, to: FieldType): Conversion | undefined {
  if (from.kind === "struct" && to.kind === "struct") return structConversion(from.fields, to.fields);
  if (from.kind === "list" && to.kind === "list") {
    const convert = conversion(from.element, to.element);
    return convert && ((list: never[]) => list.map(convert));
  }
  if (from.kind === "map" && to.kind === "map") {
    const convertKey = conversion(from.key, to.key);
    const convertValue = conversion(from.value, to.value);
    if (!convertKey && !convertValue) return undefined;
    return (map: Map<never, never>) =>
      new Map(Array.from(map, ([key, value]) => [convertKey?.(key) ?? key, convertValue?.(value) ?? value]));
  }
  if (from.kind === "decimal" && to.kind === "bigint") return (text: string) => BigInt(text.split(".")[0]);
  const isReadAsOther = from.kind === "decimal" || from.kind === "bigint";
  return isReadAsOther && (to.kind === "number" || to.kind === "integer") ? Number : undefined;
}

function structConversion(from: readonly Field[], to: readonly Field[]): Conversion | undefined {
  const settled = new Map(to.map(({ name, type }) => [name, type]));
  const changes = from.flatMap(({ name, type }) => {
    // A struct that had no values was given its inputs' fields, which the settled one may lack.
    const convert = settled.has(name) ? conversion(type, settled.get(name)) : () => undefined;
    return convert ? [{ name, convert }] : [];
  });
  if (changes.length === 0) return undefined;
  return (row: Record<string, never>) => {
    for (const { name, convert } of changes) setField(row, name, convert(row[name]));
    return row;
  };
}
