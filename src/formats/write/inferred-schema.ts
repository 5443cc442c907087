import type { Field, FieldType, Inference, LeafType, SaveSpec, SchemaSketch } from "../../plan/save.ts";
import { writerOf } from "../formats.ts";
import { MAX_PRECISION } from "./decimals.ts";
import { checkedText, fieldNotSeen, fieldPath, unwritable } from "./field-errors.ts";
import { isInteger, KnownTypes } from "./known-types.ts";
import { SCALAR_TYPES } from "./scalar-types.ts";
import { HUGE_BIGINT, JSON_VALUE, Sketcher } from "./schema-sketch.ts";

/**
 * Gives the columns that all parts share, in order of first sight, or nothing for CSV rows that are arrays. A column
 * has its declared type; or else its inputs' type, if every value keeps that; or else the type that its values need.
 */
export function inferFields(
  sketches: readonly SchemaSketch[],
  spec: SaveSpec,
  { known, header }: Inference,
): Field[] | undefined {
  const sketcher = new Sketcher(known);
  for (const sketch of sketches) sketcher.addSketch(sketch);
  const root = sketcher.sketch();
  const kinds = kindsOf(root);
  const isCsv = writerOf(spec).columns?.areFlat;

  if (kinds.length === 0) return [];
  if (isCsv && kinds.length === 1 && root.element !== undefined) {
    if (header || known.declared.length > 0) {
      throw unwritable("", "rows that are arrays need a schema to name their columns.");
    }
    return undefined;
  }
  if (kinds.length > 1 || root.fields === undefined) {
    const needed = `objects with named fields${isCsv ? ", or all arrays" : ""}`;
    throw unwritable("", `rows must all be ${needed}. Found: ${kinds.join(", ")}. Map them to objects.`);
  }
  const namesSeen = new Set(root.fields.map(([name]) => name));
  const declared = new Map(known.declared.map(({ name, type }) => [name, type]));
  for (const name of declared.keys()) if (!namesSeen.has(name)) throw fieldNotSeen(name, "types");

  const columns = root.fields.filter(([name]) => !spec.partitionBy.includes(name));
  if (columns.length === 0) throw unwritable("", "it has no field to write, besides any in partitionBy.");
  const knownTypes = KnownTypes.of(known);
  const typeOf = isCsv ? csvType : parquetType;
  return columns.map(([name, sketch]) => ({
    name: checkedText(name, name),
    type: declared.get(name) ?? typeOf(sketch, knownTypes.field(name), name),
  }));
}

/** Gives the inputs' type if every value keeps it. Where inputs leave a choice of kinds, the values decide. */
function keptType({ scalars, misfits }: SchemaSketch, known: KnownTypes): LeafType | undefined {
  const kept = known.leaves.filter(({ kind }) => !misfits.includes(kind));
  if (kept.length !== 1) return undefined;
  // Any string is a JSON value, but the result of JSON.stringify must not be quoted a second time.
  const isOnlyText = scalars.length === 1 && scalars[0] === "string";
  return kept[0].kind === "json" && isOnlyText ? undefined : kept[0];
}

/** Only days and decimals are spelled by their type. */
function csvType(sketch: SchemaSketch, known: KnownTypes): FieldType {
  const kept = keptType(sketch, known);
  return kept?.kind === "day" || kept?.kind === "decimal" ? kept : { kind: "any" };
}

function parquetType(sketch: SchemaSketch, known: KnownTypes, field: string): FieldType {
  const kept = keptType(sketch, known);
  if (kept !== undefined) return kept;
  const kinds = kindsOf(sketch);
  if (kinds.length === 0) return known.typeWithoutValues ?? SCALAR_TYPES.string;
  // Only a JSON column's values are sketched without their fields, and JSON holds all of this one's.
  if (kinds.includes(JSON_VALUE) && !sketch.misfits.includes("json")) return { kind: "json" };
  if (kinds.length > 1) return mixedType(sketch, known, field);

  const { element, entry, fields } = sketch;
  if (element) return { kind: "list", element: parquetType(element, known.element, `${field}[]`) };
  if (entry) {
    const key = parquetType(entry[0], known.entry[0], `${field} (key)`);
    return { kind: "map", key, value: parquetType(entry[1], known.entry[1], `${field}[]`) };
  }
  if (fields) {
    if (fields.length === 0) throw unwritable(field, "Parquet cannot hold an object with no fields. Drop it.");
    const children = fields.map(([name, child]) => ({
      name: checkedText(name, field),
      type: parquetType(child, known.field(name), fieldPath(field, name)),
    }));
    return { kind: "struct", fields: children };
  }
  return scalarType(kinds[0], sketch, known, field);
}

function scalarType(kind: string, { scalars }: SchemaSketch, known: KnownTypes, field: string): LeafType {
  switch (kind) {
    case "string":
    case "number":
    case "boolean":
    case "bytes":
      return SCALAR_TYPES[kind];
    case "bigint": {
      const hasOutgrownInput = scalars.includes(HUGE_BIGINT) && known.leaves.some(isInteger);
      return hasOutgrownInput ? { kind: "decimal", precision: MAX_PRECISION, scale: 0 } : SCALAR_TYPES.bigint;
    }
    case "date": {
      const unit = (["ns", "us"] as const).find((finer) => scalars.includes(`date(${finer})`)) ?? "ms";
      // A clock's reading stays one when it needs another unit.
      const isUtc = !known.leaves.some((type) => type.kind === "timestamp" && !type.isUtc);
      return { kind: "timestamp", unit, isUtc };
    }
    default:
      throw unwritable(field, `Parquet cannot hold ${kind}. Convert it, or use saveAsObjectFile.`);
  }
}

/** An input of 64-bit integers gives bigints, which meet fractions when another input has the column as doubles. */
function mixedType(sketch: SchemaSketch, known: KnownTypes, field: string): LeafType {
  const isExactAsDouble = (kind: string): boolean => kind === "bigint" || kind === "integer" || kind === "number";
  const kinds = kindsOf(sketch);
  const isNumeric = kinds.every(isExactAsDouble) && sketch.scalars.every(isExactAsDouble);
  if (isNumeric && known.leaves.some(isInteger)) return SCALAR_TYPES.number;
  throw unwritable(field, `a Parquet column has one type, and it has several: ${kinds.join(", ")}. Convert it to one.`);
}

/**
 * Names the kinds of value at a place, whatever their sizes. Whole numbers go with bigints, as 64-bit ids from JSON
 * come. Otherwise they stay "number", so that a column's type does not change from one day's save to the next.
 */
function kindsOf({ scalars, fields, element, entry }: SchemaSketch): string[] {
  const unsized = scalars.map((kind) => kind.replace(/^(bigint|date)\(.*/, "$1"));
  const wholeKind = unsized.includes("bigint") ? "bigint" : "number";
  const kinds = new Set(unsized.map((kind) => (kind === "integer" ? wholeKind : kind)));
  if (fields) kinds.add("object");
  if (element) kinds.add("array");
  if (entry) kinds.add("Map");
  return [...kinds];
}
