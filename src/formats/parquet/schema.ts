// Column types as Parquet's footers spell them, in both directions.
import type { ConvertedType, LogicalType, SchemaElement, SchemaTree } from "hyparquet";
import type { DecimalType, Field, FieldType, IntegerType, LeafType, TimeUnit } from "../../plan/save.ts";
import { groupKind, isElementWrapper } from "./nesting.ts";

type LeafElement = Omit<SchemaElement, "name">;

const PARQUET_UNITS = { ms: "MILLIS", us: "MICROS", ns: "NANOS" } as const;
const UNITS = { MILLIS: "ms", MICROS: "us", NANOS: "ns" } as const;
const INT64_DIGITS = 18;
/** Arrow's widest decimal, of 256 bits, has this many digits. */
const MOST_DECIMAL_DIGITS = 76;
const STRING: LeafType = { kind: "string" };
const ANNOTATED_TYPES: Partial<Record<ConvertedType | LogicalType["type"], LeafType>> = {
  STRING,
  UTF8: STRING,
  NULL: STRING,
  ENUM: { kind: "enum" },
  JSON: { kind: "json" },
  UUID: { kind: "uuid" },
  DATE: { kind: "day" },
  INTERVAL: { kind: "interval" },
  FLOAT16: { kind: "number", bits: 16 },
  TIME_MILLIS: { kind: "time", unit: "ms", isUtc: true },
  TIME_MICROS: { kind: "time", unit: "us", isUtc: true },
  TIMESTAMP_MILLIS: { kind: "timestamp", unit: "ms", isUtc: true },
  TIMESTAMP_MICROS: { kind: "timestamp", unit: "us", isUtc: true },
  INT_8: integerType(8, true),
  INT_16: integerType(16, true),
  UINT_8: integerType(8, false),
  UINT_16: integerType(16, false),
  UINT_32: integerType(32, false),
  UINT_64: integerType(64, false),
};

/** Parquet lists its schema tree depth first. Everything but a map's key may be null. */
export function schemaElements(fields: readonly Field[]): SchemaElement[] {
  return [{ name: "schema", num_children: fields.length }, ...fields.flatMap(({ name, type }) => elements(name, type))];
}

function elements(name: string, type: FieldType, repetition: "OPTIONAL" | "REQUIRED" = "OPTIONAL"): SchemaElement[] {
  const self = { name, repetition_type: repetition };
  switch (type.kind) {
    case "struct":
      return [{ ...self, num_children: type.fields.length }, ...schemaElements(type.fields).slice(1)];
    case "list":
      return [
        { ...self, num_children: 1, converted_type: "LIST", logical_type: { type: "LIST" } },
        { name: "list", repetition_type: "REPEATED", num_children: 1 },
        ...elements("element", type.element),
      ];
    case "map":
      return [
        { ...self, num_children: 1, converted_type: "MAP", logical_type: { type: "MAP" } },
        { name: "key_value", repetition_type: "REPEATED", num_children: 2 },
        ...elements("key", type.key, "REQUIRED"),
        ...elements("value", type.value),
      ];
    default:
      return [{ ...self, ...leafElement(type) }];
  }
}

export function leafElement(type: LeafType): LeafElement {
  switch (type.kind) {
    case "any":
    case "string":
      return { type: "BYTE_ARRAY", converted_type: "UTF8", logical_type: { type: "STRING" } };
    case "enum":
      return { type: "BYTE_ARRAY", converted_type: "ENUM", logical_type: { type: "ENUM" } };
    case "json":
      return { type: "BYTE_ARRAY", converted_type: "JSON", logical_type: { type: "JSON" } };
    case "boolean":
      return { type: "BOOLEAN" };
    case "number":
      if (type.bits === 16) return { ...fixedLength(2), logical_type: { type: "FLOAT16" } };
      return { type: type.bits === 32 ? "FLOAT" : "DOUBLE" };
    case "integer":
    case "bigint":
      return integerElement(type);
    case "decimal":
      return decimalElement(type);
    case "day":
      return { type: "INT32", converted_type: "DATE", logical_type: { type: "DATE" } };
    case "timestamp":
      return { type: "INT64", ...timeAnnotation("TIMESTAMP", type.unit ?? "ms", type.isUtc) };
    case "time":
      return { type: type.unit === "ms" ? "INT32" : "INT64", ...timeAnnotation("TIME", type.unit, type.isUtc) };
    case "uuid":
      return { ...fixedLength(16), logical_type: { type: "UUID" } };
    case "interval":
      return { ...fixedLength(12), converted_type: "INTERVAL" };
    case "bytes":
      return type.length === undefined ? { type: "BYTE_ARRAY" } : fixedLength(type.length);
  }
}

function fixedLength(bytes: number): LeafElement {
  return { type: "FIXED_LEN_BYTE_ARRAY", type_length: bytes };
}

function integerElement({ bits = 64, isSigned }: IntegerType): LeafElement {
  const type = bits === 64 ? "INT64" : "INT32";
  if (isSigned && bits >= 32) return { type };
  // Every reader knows this annotation, which says all that the newer logical type would.
  return { type, converted_type: `${isSigned ? "INT" : "UINT"}_${bits}` };
}

function decimalElement({ precision, scale }: DecimalType): LeafElement {
  const bytes = Math.max(16, Math.ceil((precision * Math.log2(10) + 1) / 8));
  const physical: LeafElement = precision <= INT64_DIGITS ? { type: "INT64" } : fixedLength(bytes);
  const logical = { type: "DECIMAL", precision, scale } as const;
  return { ...physical, converted_type: "DECIMAL", logical_type: logical, precision, scale };
}

/** The older annotation, a converted type, always means UTC and has no nanoseconds. */
function timeAnnotation(type: "TIME" | "TIMESTAMP", unit: TimeUnit, isUtc: boolean): LeafElement {
  const logical = { type, isAdjustedToUTC: isUtc, unit: PARQUET_UNITS[unit] };
  if (!isUtc || unit === "ns") return { logical_type: logical };
  return { logical_type: logical, converted_type: `${type}_${PARQUET_UNITS[unit]}` };
}

/** Gives the columns of an input file, or the fields of one of its groups, in the shape that its records have. */
export function fieldsOfGroup({ children }: SchemaTree): Field[] {
  return children.map((child) => ({ name: child.element.name, type: fieldType(child) }));
}

function fieldType(node: SchemaTree): FieldType {
  const content = contentType(node);
  return node.element.repetition_type === "REPEATED" ? { kind: "list", element: content } : content;
}

function contentType(node: SchemaTree): FieldType {
  const { children, element } = node;
  if (children.length === 0) return leafType(element);
  const [inner] = children;
  const kind = groupKind(node);
  if (kind === "list") {
    return { kind: "list", element: isElementWrapper(inner, node) ? fieldType(inner.children[0]) : contentType(inner) };
  }
  if (kind === "map") {
    const [key = STRING, value = STRING] = inner.children.map(fieldType);
    return { kind: "map", key, value };
  }
  return { kind: "struct", fields: fieldsOfGroup(node) };
}

export function leafType(element: SchemaTree["element"]): LeafType {
  const { logical_type: logical, converted_type: converted } = element;
  switch (logical?.type) {
    case "INTEGER":
      return integerType(logical.bitWidth, logical.isSigned);
    case "DECIMAL":
      return decimalType(logical.precision, logical.scale);
    case "TIME":
      return { kind: "time", unit: UNITS[logical.unit], isUtc: logical.isAdjustedToUTC };
    case "TIMESTAMP":
      return { kind: "timestamp", unit: UNITS[logical.unit], isUtc: logical.isAdjustedToUTC };
  }
  if (converted === "DECIMAL") return decimalType(element.precision ?? 0, element.scale ?? 0);
  const annotation = logical?.type ?? converted;
  return (annotation && ANNOTATED_TYPES[annotation]) ?? physicalType(element);
}

function physicalType({ type, type_length: length }: SchemaTree["element"]): LeafType {
  switch (type) {
    case "BOOLEAN":
      return { kind: "boolean" };
    case "INT32":
      return integerType(32, true);
    case "INT64":
      return integerType(64, true);
    case "INT96":
      // Parquet has retired this type. Spark, which still writes it, counts microseconds.
      return { kind: "timestamp", unit: "us", isUtc: true };
    case "FLOAT":
      return { kind: "number", bits: 32 };
    case "DOUBLE":
      return { kind: "number", bits: 64 };
    default:
      return type === "FIXED_LEN_BYTE_ARRAY" ? { kind: "bytes", length } : { kind: "bytes" };
  }
}

function integerType(bits: number, isSigned: boolean): IntegerType {
  return { kind: bits === 64 ? "bigint" : "integer", bits: bits as IntegerType["bits"], isSigned };
}

/** Some writers give a precision or a scale that the format forbids, and which must not be copied. */
function decimalType(precision: number, scale: number): LeafType {
  const isValid = precision >= 1 && precision <= MOST_DECIMAL_DIGITS && scale >= 0 && scale <= precision;
  return isValid ? { kind: "decimal", precision, scale } : { kind: "number", bits: 64 };
}
