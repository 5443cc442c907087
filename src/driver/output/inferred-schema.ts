import { fieldPath, unwritable } from "../../formats/write/field-errors.ts";
import { Sketcher } from "../../formats/write/schema-sketch.ts";
import type { Field, FieldType, ScalarType, SchemaSketch } from "../../plan/save.ts";
import type { SaveSettings } from "./save-options.ts";

const SCALARS: readonly string[] = ["string", "number", "integer", "bigint", "boolean", "date", "bytes"];

/** The columns that all parts share, in order of first sight. Nothing for CSV rows that are arrays. */
export function inferFields(sketches: readonly SchemaSketch[], settings: SaveSettings): Field[] | undefined {
  const sketcher = new Sketcher();
  for (const sketch of sketches) sketcher.addSketch(sketch);
  const root = sketcher.sketch();
  const kinds = kindsOf(root);
  const isCsv = settings.format === "csv";

  if (kinds.length === 0) return [];
  if (isCsv && kinds.length === 1 && root.element !== undefined) {
    if (settings.header) throw unwritable("", "rows that are arrays need a schema to name the header's columns.");
    return undefined;
  }
  if (kinds.length > 1 || root.fields === undefined) {
    const needed = `objects with named fields${isCsv ? ", or all arrays" : ""}`;
    throw unwritable("", `rows must all be ${needed}. Found: ${kinds.join(", ")}. Map them to objects.`);
  }
  const columns = root.fields.filter(([name]) => !settings.partitionBy.includes(name));
  if (columns.length === 0) throw unwritable("", "it has no field to write, besides any in partitionBy.");
  return columns.map(([name, sketch]) => ({ name, type: isCsv ? { kind: "any" } : typeOf(sketch, name) }));
}

function typeOf(sketch: SchemaSketch, field: string): FieldType {
  const kinds = kindsOf(sketch);
  if (kinds.length > 1) {
    throw unwritable(
      field,
      `a Parquet column has one type, and it has several: ${kinds.join(", ")}. Convert it to one.`,
    );
  }
  const { element, entry, fields } = sketch;
  if (element) return { kind: "list", element: typeOf(element, `${field}[]`) };
  if (entry) return { kind: "map", key: typeOf(entry[0], `${field} (key)`), value: typeOf(entry[1], `${field}[]`) };
  if (fields) {
    if (fields.length === 0) throw unwritable(field, "Parquet cannot hold an object with no fields. Drop it.");
    const children = fields.map(([name, child]) => ({ name, type: typeOf(child, fieldPath(field, name)) }));
    return { kind: "struct", fields: children };
  }
  // A column that is always null could be of any type.
  const [kind = "string"] = kinds;
  if (SCALARS.includes(kind)) return { kind: kind as ScalarType };
  throw unwritable(field, `Parquet cannot hold ${kind}. Convert it, or use saveAsObjectFile.`);
}

/**
 * Whole numbers go with bigints, as 64-bit ids from JSON come. Otherwise they stay "number",
 * so that a column's type does not change from one day's save to the next.
 */
function kindsOf({ scalars, fields, element, entry }: SchemaSketch): string[] {
  const wholeKind = scalars.includes("bigint") ? "bigint" : "number";
  const kinds = new Set(scalars.map((kind) => (kind === "integer" ? wholeKind : kind)));
  if (fields) kinds.add("object");
  if (element) kinds.add("array");
  if (entry) kinds.add("Map");
  return [...kinds];
}
