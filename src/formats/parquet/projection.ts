import type { SchemaElement, SchemaTree } from "hyparquet";
import { type FieldNeeds, NO_FIELDS, needsOf } from "../../plan/field-needs.ts";
import type { FileScan } from "../../plan/file-scan.ts";
import type { FileBytes } from "../read/file-bytes.ts";
import { badInput, quoted, quotedList } from "../read/input-errors.ts";
import { omittedFields } from "../read/row-maker.ts";
import { calendarsOf } from "./calendar.ts";
import type { Footer } from "./footer.ts";
import { groupKind, isElementWrapper, leavesOf } from "./nesting.ts";
import type { Levels } from "./pages.ts";
import type { FieldType, StructType } from "./row-type.ts";
import type { ValueSource } from "./times.ts";
import { type LeafValues, leafValues, widened } from "./values.ts";

/** A leaf column that is read. */
export interface Leaf {
  /** Its place among a row group's chunks. */
  readonly column: number;
  readonly element: SchemaElement;
  readonly levels: Levels;
  readonly values: LeafValues;
}

/** How one value of a record is made. `leaves` are all those that it takes entries from. */
export type Shape =
  | { readonly kind: "leaf"; readonly leaf: Leaf }
  | { readonly kind: "folder"; readonly value: string | null }
  | { readonly kind: "null" }
  | { readonly kind: "optional" | "list"; readonly levels: Levels; readonly leaves: Leaf[]; readonly content: Shape }
  | { readonly kind: "map"; readonly entries: Shape }
  | { readonly kind: "entry"; readonly parts: readonly Shape[] }
  | StructShape;

export interface StructShape {
  readonly kind: "struct";
  readonly fields: ReadonlyMap<string, Shape>;
  /** The fields that no function reads. */
  readonly omitted: readonly string[];
}

/** What a scan reads of one file, and how that becomes its records. */
export interface Projection {
  readonly record: StructShape;
  readonly leaves: readonly Leaf[];
  readonly source: ValueSource;
}

/** What is wanted of one field. */
interface Target {
  readonly name: string;
  readonly needs: FieldNeeds;
  /** Its type in all the source's files together, if this file's rows differ from that. */
  readonly type: FieldType | undefined;
}

/** A field is in the file, or is a folder's value, or else only other files have it. */
type Origin = SchemaTree | Shape;

const NULL: Shape = { kind: "null" };

export function projectionOf(footer: Footer, file: FileBytes, scan: FileScan, mergedType?: StructType): Projection {
  const source = { path: file.path, options: scan.options, calendars: calendarsOf(footer, scan.options) };
  const columns = new Map(leavesOf(footer.root).map((leaf, column) => [leaf, column]));
  const leaves: Leaf[] = [];

  function field(node: SchemaTree, above: Levels, target: Target, contentOf = content): Shape {
    const repetition = node.element.repetition_type;
    if (repetition === "REQUIRED") return contentOf(node, above, target);
    const isList = repetition === "REPEATED";
    const levels = { definition: above.definition + 1, repetition: above.repetition + (isList ? 1 : 0) };
    const firstLeaf = leaves.length;
    const inner = contentOf(node, levels, isList ? elementOf(target) : target);
    return { kind: isList ? "list" : "optional", levels, leaves: leaves.slice(firstLeaf), content: inner };
  }

  function content(node: SchemaTree, levels: Levels, target: Target): Shape {
    const { element, children } = node;
    const [inner] = children;
    if (!inner) {
      const values = widened(leafValues(element, source), target.type?.kind, target.name, source);
      const leaf = { column: columns.get(node) as number, element, levels, values };
      leaves.push(leaf);
      return { kind: "leaf", leaf };
    }
    const kind = groupKind(node);
    if (kind === "list") return field(inner, levels, target, isElementWrapper(inner, node) ? onlyChild : content);
    if (kind === "map") return { kind, entries: field(inner, levels, target, entry) };
    return struct(new Map(children.map((child) => [child.element.name, child])), levels, target);
  }

  function onlyChild(node: SchemaTree, levels: Levels, target: Target): Shape {
    return field(node.children[0], levels, target);
  }

  function entry(node: SchemaTree, levels: Levels, target: Target): Shape {
    const types = target.type?.kind === "map" ? [target.type.key, target.type.value] : [];
    const parts = node.children.map((child, index) => field(child, levels, { ...target, type: types[index] }));
    return { kind: "entry", parts };
  }

  function struct(origins: ReadonlyMap<string, Origin>, levels: Levels, { needs, type }: Target): StructShape {
    const types = type?.kind === "struct" ? new Map(type.fields) : undefined;
    const names = [...(types ?? origins).keys()];
    let omitted = new Set(omittedFields(names, needs));
    const own = names.filter((name) => origins.has(name));
    if (levels.definition > 0 && needs !== true && own.every((name) => omitted.has(name))) {
      // Only a leaf's levels can tell whether the struct is null, so one field is read for them.
      omitted = new Set(omittedFields(names, new Map([...needs, [own[0], NO_FIELDS]])));
    }
    const fields = new Map<string, Shape>();
    for (const name of names.filter((name) => !omitted.has(name))) {
      const origin = origins.get(name) ?? NULL;
      const target = { name, needs: needsOf(needs, name), type: types?.get(name) };
      fields.set(name, "element" in origin ? field(origin, levels, target) : origin);
    }
    return { kind: "struct", fields, omitted: [...omitted] };
  }

  const origins = recordOrigins(footer.root, file, scan.options.columns, mergedType !== undefined);
  const whole = { name: "", needs: scan.fields ?? true, type: mergedType };
  return { record: struct(origins, { definition: 0, repetition: 0 }, whole), leaves, source };
}

/** The elements of lists and maps stay whole. */
function elementOf({ name, type }: Target): Target {
  return { name, needs: true, type: type?.kind === "list" ? type.element : type };
}

/** The file's columns and its folders' values, or those of them that are `chosen`. */
function recordOrigins(
  root: SchemaTree,
  file: FileBytes,
  chosen: readonly string[] | undefined,
  mayLackColumns: boolean,
): Map<string, Origin> {
  const origins = new Map<string, Origin>();
  for (const node of root.children) {
    const { name } = node.element;
    if (origins.has(name) && (chosen?.includes(name) ?? true)) {
      throw badInput(file.path, `it has two columns named ${quoted(name)}. Leave them out with columns.`);
    }
    origins.set(name, node);
  }
  for (const [name, value] of file.partitionColumns) {
    if (!origins.has(name)) origins.set(name, { kind: "folder", value });
  }
  if (!chosen) return origins;
  const missing = mayLackColumns ? undefined : chosen.find((name) => !origins.has(name));
  if (missing !== undefined) {
    const choices = quotedList([...origins.keys()]);
    throw badInput(file.path, `it has no column ${quoted(missing)}. Choose columns from ${choices}.`);
  }
  return new Map(chosen.filter((name) => origins.has(name)).map((name) => [name, origins.get(name) as Origin]));
}
