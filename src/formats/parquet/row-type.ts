import type { SchemaTree } from "hyparquet";
import type { ParquetOptions } from "../../plan/parquet-options.ts";
import type { FileBytes } from "../read/file-bytes.ts";
import { calendarsOf } from "./calendar.ts";
import type { Footer } from "./footer.ts";
import { groupKind, isElementWrapper, leavesOf } from "./nesting.ts";
import { type LeafType, leafValues } from "./values.ts";

/** What a field's values are in JavaScript, as plain data. A field of kind `"null"` holds nothing else. */
export type FieldType =
  | { readonly kind: LeafType | "null" }
  | { readonly kind: "list"; readonly element: FieldType }
  | { readonly kind: "map"; readonly key: FieldType; readonly value: FieldType }
  | StructType;

export interface StructType {
  readonly kind: "struct";
  readonly fields: readonly (readonly [name: string, type: FieldType])[];
}

export const NULL_TYPE: FieldType = { kind: "null" };

/** Files whose footers share their `root` have the same row type if they have the same key. */
export function rowTypeKey(footer: Footer, file: FileBytes): string {
  const folders = file.partitionColumns.map(([name, value]) => [name, value === null]);
  return JSON.stringify([emptyColumns(footer), folders]);
}

/** The type of the rows that one file gives by itself: its own columns, and those of its folders. */
export function rowTypeOf(footer: Footer, file: FileBytes, options: ParquetOptions): StructType {
  const { root } = footer;
  const source = { path: file.path, options, calendars: calendarsOf(footer, options) };
  const leaves = leavesOf(root);
  const emptyLeaves = new Set(emptyColumns(footer).map((column) => leaves[column]));

  function fieldType(node: SchemaTree): FieldType {
    const content = contentType(node);
    return node.element.repetition_type === "REPEATED" ? { kind: "list", element: content } : content;
  }

  function contentType(node: SchemaTree): FieldType {
    const [inner] = node.children;
    if (!inner) {
      const isEmpty = emptyLeaves.has(node) || node.element.logical_type?.type === "NULL";
      return isEmpty ? NULL_TYPE : { kind: leafValues(node.element, source).type };
    }
    const kind = groupKind(node);
    if (kind === "struct")
      return { kind, fields: node.children.map((child) => [child.element.name, fieldType(child)]) };
    if (kind === "list") {
      return { kind, element: isElementWrapper(inner, node) ? fieldType(inner.children[0]) : contentType(inner) };
    }
    const [key = NULL_TYPE, value = NULL_TYPE] = inner.children.map(fieldType);
    return { kind, key, value };
  }

  const fields = new Map(root.children.map((node) => [node.element.name, fieldType(node)]));
  for (const [name, value] of file.partitionColumns) {
    if (!fields.has(name)) fields.set(name, value === null ? NULL_TYPE : { kind: "string" });
  }
  return { kind: "struct", fields: [...fields] };
}

/** A writer that met only nulls in a column has had to make up its type, so that type says nothing. */
function emptyColumns({ root, rowGroups }: Footer): number[] {
  let columns = [...leavesOf(root).keys()];
  for (const { rows, chunks } of rowGroups) {
    if (rows === 0) continue;
    columns = columns.filter((column) => chunks[column] && chunks[column].statistics?.nulls === chunks[column].entries);
  }
  return columns;
}
