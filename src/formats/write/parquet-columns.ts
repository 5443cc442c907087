import type { ParquetWriter } from "hyparquet-writer";
import { detachString } from "../../core/detach-string.ts";
import type { Field, FieldType, ScalarType } from "../../plan/save.ts";
import { checkedText, fieldPath, unwritable } from "./field-errors.ts";
import { listItems, mapEntries, rowReader, typeChecker, unscaledDecimal } from "./fit-schema.ts";

type SchemaElement = ParquetWriter["schema"][number];
type Physical = Omit<SchemaElement, "name">;
export type Converter = (value: unknown) => unknown;

/** What converting one column's values has met. */
export interface ColumnNotes {
  hasNegativeZero: boolean;
  hasNaN: boolean;
}

const SCALARS: Record<ScalarType, Physical> = {
  string: { type: "BYTE_ARRAY", converted_type: "UTF8", logical_type: { type: "STRING" } },
  number: { type: "DOUBLE" },
  integer: { type: "INT32" },
  bigint: { type: "INT64" },
  boolean: { type: "BOOLEAN" },
  bytes: { type: "BYTE_ARRAY" },
  date: {
    type: "INT64",
    converted_type: "TIMESTAMP_MILLIS",
    logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MILLIS" },
  },
};

/** Parquet lists its schema tree depth first. Everything but a map's key may be null. */
export function parquetSchema(fields: readonly Field[]): SchemaElement[] {
  return [{ name: "schema", num_children: fields.length }, ...fields.flatMap(({ name, type }) => elements(name, type))];
}

function elements(name: string, type: FieldType, repetition: "OPTIONAL" | "REQUIRED" = "OPTIONAL"): SchemaElement[] {
  const self = { name, repetition_type: repetition };
  switch (type.kind) {
    case "struct":
      return [{ ...self, num_children: type.fields.length }, ...parquetSchema(type.fields).slice(1)];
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
    case "decimal": {
      const { precision, scale } = type;
      const physical: Physical =
        precision <= 18 ? { type: "INT64" } : { type: "FIXED_LEN_BYTE_ARRAY", type_length: 16 };
      const logical_type = { type: "DECIMAL", precision, scale } as const;
      return [{ ...self, ...physical, converted_type: "DECIMAL", logical_type, precision, scale }];
    }
    default:
      return [{ ...self, ...SCALARS[type.kind as ScalarType] }];
  }
}

/** Checks a value, and copies it into the shape that the Parquet library writes exactly. */
export function converter(type: FieldType, field: string, notes: ColumnNotes): Converter {
  const convert = presentValueConverter(type, field, notes);
  return (value) => (value === null || value === undefined ? null : convert(value));
}

function presentValueConverter(type: FieldType, field: string, notes: ColumnNotes): Converter {
  switch (type.kind) {
    case "decimal":
      return (value) => unscaledDecimal(value, type, field);
    case "list": {
      const convertElement = converter(type.element, `${field}[]`, notes);
      return (value) => Array.from(listItems(value, field), convertElement);
    }
    case "map": {
      const convertKey = converter(type.key, `${field} (key)`, notes);
      const convertValue = converter(type.value, `${field}[]`, notes);
      return (map) =>
        mapEntries(map, field).map(([key, value]) => {
          if (key === null || key === undefined) throw unwritable(field, "a key of a Parquet map cannot be null.");
          return { key: convertKey(key), value: convertValue(value) };
        });
    }
    case "struct": {
      const valuesOf = rowReader(type.fields, field);
      const converters = type.fields.map((child) => converter(child.type, fieldPath(field, child.name), notes));
      return (row) => {
        const values = valuesOf(row);
        return Object.fromEntries(type.fields.map(({ name }, index) => [name, converters[index](values[index])]));
      };
    }
    default: {
      const check = typeChecker(type, field);
      return (value) => {
        check(value);
        return physicalValue(value, type.kind, field, notes);
      };
    }
  }
}

function physicalValue(value: unknown, kind: ScalarType | "any", field: string, notes: ColumnNotes): unknown {
  switch (kind) {
    case "string":
      // A row group lives long, and must not keep whole input chunks alive.
      return detachString(checkedText(value as string, field));
    case "number":
      if (Object.is(value, -0)) notes.hasNegativeZero = true;
      if (Number.isNaN(value)) notes.hasNaN = true;
      return value;
    case "integer":
      if (((value as number) | 0) === value) return value;
      throw unwritable(field, 'it needs more than the 32 bits of an "integer". Make it "bigint" in the schema.');
    case "bigint": {
      const whole = BigInt(value as bigint | number);
      if (BigInt.asIntN(64, whole) === whole) return whole;
      throw unwritable(field, 'it needs more than 64 bits. Make it "decimal(38,0)" in the schema.');
    }
    case "date":
      return BigInt((value as Date).getTime());
    case "bytes":
      return new Uint8Array(value as Uint8Array);
    default:
      return value;
  }
}
