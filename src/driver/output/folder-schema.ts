// The columns of the files that a folder holds.
import { isDeepStrictEqual } from "node:util";
import { CSV_LAYOUT } from "../../formats/csv/split-probes.ts";
import { FileBytes } from "../../formats/read/file-bytes.ts";
import { openWhole } from "../../formats/read/text-layout.ts";
import type { Field, FolderSchema, SaveFormat } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";

const HEADER_BYTES = 16 * 1024;

/** Merges the files' columns, in order of first sight. Where they already disagree on a type, the newest file decides. */
export async function readFolderSchema(
  store: ObjectStore,
  files: readonly ObjectInfo[],
  { format, delimiter }: { readonly format: SaveFormat; readonly delimiter: string },
): Promise<FolderSchema | undefined> {
  if (format !== "parquet" && format !== "csv") return undefined;
  const oldestFirst = files.filter(({ bytes }) => bytes > 0).sort((a, b) => a.modifiedMs - b.modifiedMs);
  const schemas: (FolderSchema | undefined)[] = [];
  await inParallel(oldestFirst.entries(), async ([index, { url, version, bytes }]) => {
    const file = new FileBytes(store, { path: url, url, version, fileBytes: bytes, start: 0, end: bytes });
    const schema = await (format === "parquet" ? parquetSchemaOf(file) : csvSchemaOf(file, delimiter));
    // Neighbours share one object, so that a large table's schemas take little memory.
    schemas[index] = isDeepStrictEqual(schema, schemas.at(-1)) ? schemas.at(-1) : schema;
  });
  let merged: FolderSchema | undefined;
  for (const schema of schemas) {
    if (schema === undefined || schema.fields.length === 0) continue;
    const csv = merged?.csv?.delimiter === undefined ? schema.csv : merged.csv;
    merged = { fields: mergeFields(merged?.fields ?? [], schema.fields), ...(csv && { csv }) };
  }
  return merged;
}

/** Gives the fields of both, with the first's order and the second's types. */
export function mergeFields(older: readonly Field[], newer: readonly Field[]): Field[] {
  const types = new Map(older.map(({ name, type }) => [name, type]));
  for (const { name, type } of newer) types.set(name, mergeTypes(types.get(name), type));
  return Array.from(types, ([name, type]) => ({ name, type }));
}

function mergeTypes(older: Field["type"] | undefined, newer: Field["type"]): Field["type"] {
  if (older?.kind === "struct" && newer.kind === "struct") {
    return { kind: "struct", fields: mergeFields(older.fields, newer.fields) };
  }
  if (older?.kind === "list" && newer.kind === "list") {
    return { kind: "list", element: mergeTypes(older.element, newer.element) };
  }
  if (older?.kind === "map" && newer.kind === "map") return { ...newer, value: mergeTypes(older.value, newer.value) };
  return newer;
}

async function parquetSchemaOf(file: FileBytes): Promise<FolderSchema> {
  const { parquetSchema } = await import("hyparquet");
  const { readFooter } = await import("../../formats/parquet/footer.ts");
  const { fieldsOfGroup } = await import("../../formats/parquet/schema.ts");
  return { fields: fieldsOfGroup(parquetSchema(await readFooter(file))) };
}

/** The save's own delimiter is tried first, since the reader detects only the usual ones. */
async function csvSchemaOf(file: FileBytes, delimiter: string): Promise<FolderSchema> {
  const given = await csvHeaderOf(file, delimiter).catch(() => undefined);
  if (given?.csv?.delimiter !== undefined) return given;
  return csvHeaderOf(file).catch((error: unknown) => given ?? Promise.reject(error));
}

async function csvHeaderOf(file: FileBytes, delimiter?: string): Promise<FolderSchema> {
  const { bytes, layout } = await openWhole(CSV_LAYOUT, { format: "csv", options: { delimiter } }, file, HEADER_BYTES);
  await bytes.close();
  const fields = (layout.csv.columns ?? []).map(({ name }): Field => ({ name, type: { kind: "any" } }));
  // A lone column shows no delimiter.
  return { fields, csv: fields.length > 1 ? { delimiter: layout.csv.syntax.delimiter } : {} };
}
