// The columns of the files that a folder holds.
import { isDeepStrictEqual } from "node:util";
import { writerOf } from "../../formats/formats.ts";
import { FileBytes } from "../../formats/read/file-bytes.ts";
import type { Field, FolderSchema, SaveFormat } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { ObjectInfo, ObjectStore } from "../../storage/object-store.ts";

/** Merges the files' columns, in order of first sight. Where they already disagree on a type, the newest file decides. */
export async function readFolderSchema(
  store: ObjectStore,
  files: readonly ObjectInfo[],
  { format, delimiter }: { readonly format: SaveFormat; readonly delimiter: string },
): Promise<FolderSchema | undefined> {
  const { readSchema } = writerOf({ format });
  if (readSchema === undefined) return undefined;
  const oldestFirst = files.filter(({ bytes }) => bytes > 0).sort((a, b) => a.modifiedMs - b.modifiedMs);
  const schemas: (FolderSchema | undefined)[] = [];
  await inParallel(oldestFirst.entries(), async ([index, { url, version, bytes }]) => {
    const file = new FileBytes(store, {
      path: url,
      url,
      version,
      fileBytes: bytes,
      start: 0,
      end: bytes,
      origin: "saved",
    });
    const schema = await readSchema(file, delimiter);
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
