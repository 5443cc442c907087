import { parquetSchema } from "hyparquet";
import pLimit from "p-limit";
import { HibanaError, hasCode } from "../../core/errors.ts";
import type { FileSplit } from "../../plan/file-scan.ts";
import type { ParquetOptions } from "../../plan/parquet-options.ts";
import type { Field } from "../../plan/save.ts";
import { inParallel, REQUESTS_IN_FLIGHT } from "../../storage/in-parallel.ts";
import type { ObjectStore } from "../../storage/object-store.ts";
import type { SourceFiles } from "../file-format.ts";
import { FileBytes } from "../read/file-bytes.ts";
import { badInput, quoted, quotedList } from "../read/input-errors.ts";
import { damaged, readFooter } from "./footer.ts";
import { type FieldType, NULL_TYPE, rowTypeOf, type StructType } from "./row-type.ts";
import { fieldsOfGroup } from "./schema.ts";

export interface ParquetSplit extends FileSplit {
  /** The type of all the source's rows. It is present where this file's own differs. */
  readonly mergedType?: StructType;
}

/** The driver reads a footer from every file, perhaps over a slow link, so it fetches less than a worker does. */
const FIRST_FETCH_BYTES = 16 * 1024;

/** The numeric kinds, each of which is read as the next where files differ. */
const WIDENING_ORDER = ["integer", "bigint", "number"];

/** Gives the rows of all the files one type, with every column that any file has. */
export async function withMergedSchema(
  options: ParquetOptions,
  wanted: readonly FileSplit[],
  { store }: SourceFiles,
): Promise<readonly ParquetSplit[]> {
  const files = new Map(wanted.flatMap((split) => (split.fileBytes > 0 ? [[fileKey(split), split]] : [])));
  if (options.mergeSchema === false || files.size < 2) return wanted;

  const types = await readRowTypes(store, [...files.values()], options);
  const firstPaths = new Map<StructType, string>();
  for (const [key, { path }] of files) {
    const type = types.get(key) as StructType;
    if (!firstPaths.has(type)) firstPaths.set(type, path);
  }
  const chosen = new Map([...firstPaths.keys()].map((type) => [type, chosenColumns(type, options)]));
  refuseUnknownColumns([...firstPaths.keys()], options);
  const merged = mergeRowTypes([...firstPaths].map(([type, path]) => ({ type: chosen.get(type) as StructType, path })));
  const mergedType = chosenColumns(merged, options);

  const mergedText = JSON.stringify(mergedType);
  const differing = new Set([...chosen].flatMap(([type, part]) => (JSON.stringify(part) === mergedText ? [] : [type])));
  const differs = (split: FileSplit): boolean => differing.has(types.get(fileKey(split)) as StructType);
  return wanted.map((split) => (differs(split) ? { ...split, mergedType } : split));
}

/** Any file may differ from the rest, so every footer is read. */
export async function declaredSchemas({ columns }: ParquetOptions, source: SourceFiles): Promise<Field[][]> {
  const schemas: Field[][] = [];
  await inParallel([...(await source.all())], async (split) => {
    source.signal?.throwIfAborted();
    try {
      const file = new FileBytes(source.store, split, source.signal);
      const fields = file.size === 0 ? [] : fieldsOfGroup(parquetSchema(await readFooter(file)));
      schemas.push(fields.filter(({ name }) => columns?.includes(name) ?? true));
    } catch (error) {
      // A task that needs such a file reports it. The save may not need it, since its records may be cached.
      if (!hasCode(error, "NOT_FOUND", "INPUT_CHANGED", "BAD_INPUT")) throw error;
    }
  });
  return schemas;
}

function fileKey({ url, partitionColumns }: FileSplit): string {
  return JSON.stringify([url, partitionColumns]);
}

/** Files of one type share one object, so memory follows the number of types. */
async function readRowTypes(
  store: ObjectStore,
  files: readonly FileSplit[],
  options: ParquetOptions,
): Promise<Map<string, StructType>> {
  const distinct = new Map<string, StructType>();
  const readType = async (split: FileSplit): Promise<[string, StructType]> => {
    const file = new FileBytes(store, split);
    const metadata = await readFooter(file, FIRST_FETCH_BYTES);
    try {
      const type = rowTypeOf(metadata, file, options);
      const text = JSON.stringify(type);
      if (!distinct.has(text)) distinct.set(text, type);
      return [fileKey(split), distinct.get(text) as StructType];
    } catch (error) {
      throw damaged(file, "its schema", error);
    }
  };
  const limit = pLimit(REQUESTS_IN_FLIGHT);
  return new Map(await Promise.all(files.map((split) => limit(readType, split))).finally(() => limit.clearQueue()));
}

/** Those of the columns asked for that the type has, in the order asked. */
function chosenColumns(type: StructType, { columns }: ParquetOptions): StructType {
  if (columns === undefined) return type;
  const fields = new Map(type.fields);
  const names = [...new Set(columns)].filter((name) => fields.has(name));
  return { kind: "struct", fields: names.map((name) => [name, fields.get(name) as FieldType]) };
}

function refuseUnknownColumns(types: readonly StructType[], { columns }: ParquetOptions): void {
  const names = new Set(types.flatMap(({ fields }) => fields.map(([name]) => name)));
  const unknown = columns?.find((name) => !names.has(name));
  if (unknown === undefined) return;
  throw new HibanaError(
    "BAD_INPUT",
    `The Parquet files have no column ${quoted(unknown)}. Choose columns from ${quotedList([...names])}.`,
  );
}

function mergeRowTypes(files: readonly { readonly type: StructType; readonly path: string }[]): StructType {
  let merged = NULL_TYPE;
  for (const { type, path } of files) {
    try {
      merged = mergeTypes(merged, type, "", path);
    } catch (error) {
      // Merging with each file alone finds the one to name. Only a failing job pays for that.
      for (const earlier of files) mergeTypes(earlier.type, type, "", path, earlier.path);
      throw error;
    }
  }
  return merged as StructType;
}

function mergeTypes(a: FieldType, b: FieldType, field: string, path: string, earlierPath = "another file"): FieldType {
  const merge = (x: FieldType, y: FieldType, inner: string): FieldType => mergeTypes(x, y, inner, path, earlierPath);
  if (a.kind === "null" || b.kind === "null") return a.kind === "null" ? b : a;
  if (a.kind === "list" && b.kind === "list") return { ...a, element: merge(a.element, b.element, `${field}[]`) };
  if (a.kind === "map" && b.kind === "map") {
    return { ...a, key: merge(a.key, b.key, `${field}.key`), value: merge(a.value, b.value, `${field}.value`) };
  }
  if (a.kind === "struct" && b.kind === "struct") {
    const fields = new Map(a.fields);
    for (const [name, type] of b.fields) {
      fields.set(name, merge(fields.get(name) ?? NULL_TYPE, type, field ? `${field}.${name}` : name));
    }
    return { ...a, fields: [...fields] };
  }
  if (a.kind === b.kind) return a;
  const [rankA, rankB] = [a, b].map(({ kind }) => WIDENING_ORDER.indexOf(kind));
  if (rankA >= 0 && rankB >= 0) return rankA > rankB ? a : b;
  throw badInput(
    path,
    `its column ${quoted(field)} has the type ${b.kind}, but in ${earlierPath} it has the type ${a.kind}. ` +
      "Leave the column out with columns, or set mergeSchema: false to get each file's own types.",
  );
}
