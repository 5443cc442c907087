// How the columns of a CSV or Parquet save fit those of the files that it leaves in its folder.
import { HibanaError } from "../../core/errors.ts";
import type { Field, FieldType, FolderFit } from "../../plan/save.ts";
import { fieldPath, unwritable } from "./field-errors.ts";

const REPLACE = 'save the old and new rows together with { overwrite: "all" }, which deletes every earlier file';

/** Gives the columns to write: the folder's, in their order and with their types, and then the new ones. */
export function fitFields(own: readonly Field[] | undefined, fit: FolderFit | undefined): readonly Field[] | undefined {
  // A save of no rows has no columns, and nothing to fit.
  if (fit === undefined || own?.length === 0) return own;
  if (fit.csv !== undefined) return fitCsv(own, fit);
  const declared = new Set(fit.declaredNames);
  return fitStruct(own ?? [], fit.fields, "", (name) => declared.has(name));
}

function fitStruct(
  own: readonly Field[],
  theirs: readonly Field[],
  parent: string,
  isDeclared: (name: string) => boolean,
): Field[] {
  const ownTypes = new Map(own.map(({ name, type }) => [name, type]));
  const fitted = theirs.map(({ name, type }) => {
    const ownType = ownTypes.get(name);
    return { name, type: ownType ? fitType(ownType, type, fieldPath(parent, name), isDeclared(name)) : type };
  });
  return [...fitted, ...newFields(own, theirs, parent)];
}

function fitType(own: FieldType, theirs: FieldType, field: string, isDeclared: boolean): FieldType {
  if (own.kind === "struct" && theirs.kind === "struct") {
    return { kind: "struct", fields: fitStruct(own.fields, theirs.fields, field, () => isDeclared) };
  }
  if (own.kind === "list" && theirs.kind === "list") {
    return { kind: "list", element: fitType(own.element, theirs.element, `${field}[]`, isDeclared) };
  }
  if (own.kind === "map" && theirs.kind === "map") {
    const key = fitType(own.key, theirs.key, `${field} (key)`, isDeclared);
    return { kind: "map", key, value: fitType(own.value, theirs.value, `${field}[]`, isDeclared) };
  }
  if (describe(own) === describe(theirs) || (!isDeclared && mayHold(theirs, own))) return theirs;
  const need = isDeclared ? `it is declared as ${describe(own)}` : `its values need ${describe(own)}`;
  const remedy = isDeclared ? "Declare the folder's type" : "Convert the values";
  throw unwritable(field, `the folder's files have it as ${describe(theirs)}, and ${need}. ${remedy}, or ${REPLACE}.`);
}

/** Inference does not choose these types for such values, though they can hold them. Each value is checked as it is written. */
function mayHold(theirs: FieldType, inferred: FieldType): boolean {
  if (theirs.kind === "number") return inferred.kind === "bigint";
  return theirs.kind === "map" ? inferred.kind === "struct" : theirs.kind === "json" && inferred.kind === "string";
}

/** Most SQL engines take names that differ only in case for one column. */
function newFields(own: readonly Field[], theirs: readonly Field[], parent: string): Field[] {
  const names = new Set(theirs.map(({ name }) => name));
  const spellings = new Map(theirs.map(({ name }) => [name.toLowerCase(), name]));
  const added = own.filter(({ name }) => !names.has(name));
  for (const { name } of added) {
    const spelling = spellings.get(name.toLowerCase());
    if (spelling === undefined || own.some((field) => field.name === spelling)) continue;
    throw unwritable(fieldPath(parent, name), `the folder's files spell it "${spelling}". Rename it, or ${REPLACE}.`);
  }
  return added;
}

/** CSV holds no types, but many readers take its columns by position. */
function fitCsv(
  own: readonly Field[] | undefined,
  { fields: theirs, csv = {}, delimiter, header }: FolderFit,
): readonly Field[] | undefined {
  if (csv.delimiter !== undefined && csv.delimiter !== delimiter) {
    const theirDelimiter = JSON.stringify(csv.delimiter);
    throw misfit(`have ${theirDelimiter} between their cells. Pass { delimiter: ${theirDelimiter} }`);
  }
  const ownTypes = new Map(own?.map(({ name, type }) => [name, type]));
  const sharesName = theirs.some(({ name }) => ownTypes.has(name));
  const writesHeader = header && own !== undefined;
  if (writesHeader && csv.hasHeader === false) throw misfit("have no header. Pass { header: false }");
  if (writesHeader && !sharesName) {
    throw misfit(
      `have no column "${own[0].name}", nor any other of these rows. If they have no header, pass { header: false }. Otherwise rename the fields`,
    );
  }
  if (!writesHeader && (csv.hasHeader ?? sharesName))
    throw misfit("have a header. Save rows with named fields and a header");
  if (own === undefined) return undefined;
  if (writesHeader || sharesName) {
    const fitted = theirs.map(({ name }): Field => ({ name, type: ownTypes.get(name) ?? { kind: "any" } }));
    return [...fitted, ...newFields(own, theirs, "")];
  }
  if (theirs.length === 0 || own.length === theirs.length) return own;
  throw misfit(
    `have ${theirs.length} columns and no header, and these rows have ${own.length}. Give them the same columns`,
  );
}

function misfit(reason: string): HibanaError {
  return new HibanaError("BAD_VALUE", `Cannot save these rows: the folder's CSV files ${reason}, or ${REPLACE}.`);
}

/** Names a type as Parquet's tools do. Two types with one name are the same to a reader. */
function describe(type: FieldType): string {
  switch (type.kind) {
    case "number":
      return { 16: "FLOAT16", 32: "FLOAT", 64: "DOUBLE" }[type.bits];
    case "integer":
    case "bigint":
      return `${type.isSigned ? "" : "U"}INT${type.bits ?? 64}`;
    case "decimal":
      return `DECIMAL(${type.precision},${type.scale})`;
    case "day":
      return "DATE";
    case "time":
    case "timestamp":
      return `${type.kind.toUpperCase()}(${type.unit ?? "ms"}${type.isUtc ? "" : ", not UTC"})`;
    case "bytes":
      return type.length === undefined ? "BYTES" : `BYTES(${type.length})`;
    default:
      return type.kind.toUpperCase();
  }
}
