import { HibanaError, hasCode } from "../../core/errors.ts";
import type { FileSplit } from "../../plan/file-scan.ts";
import type { ParquetOptions } from "../../plan/parquet-options.ts";
import type { Field } from "../../plan/save.ts";
import { inParallel } from "../../storage/in-parallel.ts";
import type { SourceFiles } from "../file-format.ts";
import { FileBytes } from "../read/file-bytes.ts";
import { badInput, quoted, quotedList } from "../read/input-errors.ts";
import { damaged, type Footer, readFooter } from "./footer.ts";
import { type FieldType, NULL_TYPE, rowTypeKey, rowTypeOf, type StructType } from "./row-type.ts";
import { fieldsOfGroup } from "./schema.ts";
import type { ParquetSplit } from "./splits.ts";

/** The driver reads a footer from every file, perhaps over a slow link, so it fetches less than a worker does. */
const FIRST_FETCH_BYTES = 16 * 1024;

/** Any read of the file would meet these faults, unlike a store that is down for a while. */
const UNREADABLE = ["NOT_FOUND", "INPUT_CHANGED", "BAD_INPUT", "ACCESS_DENIED", "TOO_LARGE"] as const;
/** The numeric kinds, each of which is read as the next where files differ. */
const WIDENING_ORDER = ["integer", "bigint", "number"];

/** What a file's footer says about its columns. */
interface FileSchema {
  readonly rowType: StructType;
  readonly fields: readonly Field[];
}

/** Each footer is read once for a source. The keys are the splits of `SourceFiles.all`. */
const fileSchemas = new WeakMap<FileSplit, FileSchema>();

/**
 * Gives the rows of the wanted files one type, with every column that any file of the source has. Files that a filter
 * rules out count too, since the type must not depend on the filter.
 */
export async function withMergedSchema(
  options: ParquetOptions,
  wanted: readonly FileSplit[],
  source: SourceFiles,
): Promise<readonly ParquetSplit[]> {
  if (options.mergeSchema === false || wanted.length === 0) return wanted;
  const files = (await source.all()).filter(({ fileBytes }) => fileBytes > 0);
  if (new Set(files.map(fileKey)).size < 2) return wanted;
  const wantedKeys = new Set(wanted.map(fileKey));
  await readSchemas(files, options, source, (file) => wantedKeys.has(fileKey(file)));
  const types = new Map<string, StructType>();
  const firstPaths = new Map<StructType, string>();
  for (const file of files) {
    const type = fileSchemas.get(file)?.rowType;
    if (type === undefined) continue;
    types.set(fileKey(file), type);
    if (!firstPaths.has(type)) firstPaths.set(type, file.path);
  }
  if (types.size === 0) return wanted;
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
export async function declaredSchemas(options: ParquetOptions, source: SourceFiles): Promise<Field[][]> {
  const files = (await source.all()).filter(({ fileBytes }) => fileBytes > 0);
  // A task that needs an unreadable file reports it. The save may not need it, since its records may be cached.
  await readSchemas(files, options, source, () => false);
  const schemas = new Set(files.flatMap((file) => fileSchemas.get(file) ?? []));
  return [...schemas].map(({ fields }) => fields.filter(({ name }) => options.columns?.includes(name) ?? true));
}

export async function fieldsOfFile(file: FileBytes): Promise<Field[]> {
  return fieldsOfGroup((await readFooter(file)).root);
}

function fileKey({ url, partitionColumns }: FileSplit): string {
  return JSON.stringify([url, partitionColumns]);
}

/** Fills in `fileSchemas`. A file that cannot be read is passed over, unless it is required. */
async function readSchemas(
  files: readonly FileSplit[],
  options: ParquetOptions,
  { store, signal }: SourceFiles,
  isRequired: (file: FileSplit) => boolean,
): Promise<void> {
  const schemas = new DistinctSchemas(options);
  const unread = files.filter((split) => !fileSchemas.has(split));
  await inParallel(unread, async (split) => {
    signal?.throwIfAborted();
    try {
      const file = new FileBytes(store, split, signal);
      fileSchemas.set(split, schemas.of(await readFooter(file, FIRST_FETCH_BYTES), file));
    } catch (error) {
      if (isRequired(split) || !hasCode(error, ...UNREADABLE)) throw error;
    }
  });
}

/** Gives files of one schema one object, so that memory and time follow the number of schemas. */
class DistinctSchemas {
  readonly #options: ParquetOptions;
  readonly #byText = new Map<string, FileSchema>();
  readonly #byRoot = new WeakMap<Footer["root"], Map<string, FileSchema>>();

  constructor(options: ParquetOptions) {
    this.#options = options;
  }

  of(footer: Footer, file: FileBytes): FileSchema {
    try {
      const alike = this.#byRoot.get(footer.root) ?? new Map<string, FileSchema>();
      const key = rowTypeKey(footer, file);
      const schema = alike.get(key) ?? this.#workOut(footer, file);
      this.#byRoot.set(footer.root, alike.set(key, schema));
      return schema;
    } catch (error) {
      throw damaged(file, "its schema", error);
    }
  }

  #workOut(footer: Footer, file: FileBytes): FileSchema {
    const schema = { rowType: rowTypeOf(footer, file, this.#options), fields: fieldsOfGroup(footer.root) };
    const text = JSON.stringify(schema);
    if (!this.#byText.has(text)) this.#byText.set(text, schema);
    return this.#byText.get(text) as FileSchema;
  }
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
