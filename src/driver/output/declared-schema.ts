import { HibanaError } from "../../core/errors.ts";
import { writerOf } from "../../formats/formats.ts";
import { MAX_PRECISION } from "../../formats/write/decimals.ts";
import { fieldPath, isRow } from "../../formats/write/field-errors.ts";
import { MAX_SCHEMA_DEPTH, MAX_SCHEMA_FIELDS } from "../../formats/write/schema-sketch.ts";
import type { Field, FieldType, SaveFormat } from "../../plan/save.ts";

/** A schema may be far wider than inference allows. The limit stops one that holds the same part over and over. */
const MAX_DECLARED_TYPES = 100 * MAX_SCHEMA_FIELDS;

/** Checks the user's `schema` or `types` option, and that the format can hold its types. */
export function parseSchema(option: "schema" | "types", schema: unknown, format: SaveFormat): Field[] {
  const { columns } = writerOf({ format });
  const scalarTypes = Object.entries(columns?.scalarTypes ?? {});
  const scalars = new Map(scalarTypes.filter(([, type]) => type !== undefined));
  let typeCount = 0;

  function parseFields(fields: unknown, parent: string, depth: number): Field[] {
    if (!isRow(fields) || Object.keys(fields).length === 0) {
      throw refusal(parent, 'must be an object that names at least one column, such as { age: "number" }');
    }
    return Object.entries(fields).map(([name, type]) => ({
      name,
      type: parseType(type, fieldPath(parent, name), depth),
    }));
  }

  function parseType(type: unknown, field: string, depth: number): FieldType {
    if (depth > MAX_SCHEMA_DEPTH) throw refusal(field, `is over ${MAX_SCHEMA_DEPTH} levels deep`);
    if (++typeCount > MAX_DECLARED_TYPES) throw refusal("", `has over ${MAX_DECLARED_TYPES} fields`);
    if (typeof type === "string") {
      const scalar = scalars.get(type);
      if (scalar !== undefined) return scalar;
      if (type.startsWith("decimal")) return parseDecimal(type, field);
    } else if (!columns?.areFlat && isRow(type) && Object.keys(type).length === 1) {
      const inner = (child: unknown): FieldType => parseType(child, `${field}[]`, depth + 1);
      if ("list" in type) return { kind: "list", element: inner(type.list) };
      if ("struct" in type) return { kind: "struct", fields: parseFields(type.struct, field, depth + 1) };
      if (Array.isArray(type.map)) return { kind: "map", key: inner(type.map[0]), value: inner(type.map[1]) };
    }
    const names = [...scalars.keys(), "decimal(p,s)"].map((name) => `"${name}"`);
    const nested = columns?.areFlat ? "" : ", { list: type }, { struct: schema }, { map: [key, value] }";
    throw refusal(field, `must be one of ${names.join(", ")}${nested}`);
  }

  function parseDecimal(type: string, field: string): FieldType {
    const [precision, scale] = (/^decimal\((\d+), ?(\d+)\)$/.exec(type) ?? []).slice(1).map(Number);
    if (precision >= 1 && precision <= MAX_PRECISION && scale <= precision)
      return { kind: "decimal", precision, scale };
    throw refusal(field, `must be like "decimal(12,2)": up to ${MAX_PRECISION} digits, then those after the point`);
  }

  function refusal(field: string, fault: string): HibanaError {
    const subject = option === "schema" ? "The schema" : "The types option";
    return new HibanaError("BAD_ARGUMENT", `${subject}${field === "" ? "" : `'s type for "${field}"`} ${fault}.`);
  }

  return parseFields(schema, "", 1);
}
