import { HibanaError } from "../../core/errors.ts";
import { fieldPath, isRow } from "../../formats/write/field-errors.ts";
import { MAX_SCHEMA_DEPTH } from "../../formats/write/schema-sketch.ts";
import type { Field, FieldType, SaveFormat, ScalarType } from "../../plan/save.ts";

const TEXT_SCALARS: readonly string[] = ["string", "number", "integer", "bigint", "boolean", "date"];
const MAX_PRECISION = 38;

/** Checks the user's `schema` option, and that the format can hold its types. */
export function parseSchema(schema: unknown, format: SaveFormat): Field[] {
  return parseFields(schema, "", format, 1);
}

function parseFields(schema: unknown, parent: string, format: SaveFormat, depth: number): Field[] {
  if (!isRow(schema) || Object.keys(schema).length === 0) {
    throw badSchema(parent, 'must be an object that names at least one column, such as { age: "number" }');
  }
  return Object.entries(schema).map(([name, type]) => ({
    name,
    type: parseType(type, fieldPath(parent, name), format, depth),
  }));
}

function parseType(type: unknown, field: string, format: SaveFormat, depth: number): FieldType {
  if (depth > MAX_SCHEMA_DEPTH) throw badSchema(field, `is over ${MAX_SCHEMA_DEPTH} levels deep`);
  if (typeof type === "string") {
    if (TEXT_SCALARS.includes(type) || (type === "bytes" && format === "parquet")) return { kind: type as ScalarType };
    if (type.startsWith("decimal")) return parseDecimal(type, field);
  } else if (format !== "csv" && isRow(type) && Object.keys(type).length === 1) {
    const inner = (child: unknown): FieldType => parseType(child, `${field}[]`, format, depth + 1);
    if ("list" in type) return { kind: "list", element: inner(type.list) };
    if ("struct" in type) return { kind: "struct", fields: parseFields(type.struct, field, format, depth + 1) };
    if (Array.isArray(type.map)) return { kind: "map", key: inner(type.map[0]), value: inner(type.map[1]) };
  }
  const scalars = [...TEXT_SCALARS, "decimal(p,s)", ...(format === "parquet" ? ["bytes"] : [])];
  const nested = format === "csv" ? "" : ", { list: type }, { struct: schema }, { map: [key, value] }";
  throw badSchema(field, `must be one of ${scalars.map((name) => `"${name}"`).join(", ")}${nested}`);
}

function parseDecimal(type: string, field: string): FieldType {
  const [precision, scale] = (/^decimal\((\d+), ?(\d+)\)$/.exec(type) ?? []).slice(1).map(Number);
  if (precision >= 1 && precision <= MAX_PRECISION && scale <= precision) return { kind: "decimal", precision, scale };
  throw badSchema(field, `must be like "decimal(12,2)": up to ${MAX_PRECISION} digits, then those after the point`);
}

function badSchema(field: string, fault: string): HibanaError {
  return new HibanaError("BAD_ARGUMENT", `The schema${field === "" ? "" : `'s type for "${field}"`} ${fault}.`);
}
