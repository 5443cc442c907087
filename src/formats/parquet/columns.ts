import { detachString } from "../../core/detach-string.ts";
import type { FieldType, LeafType } from "../../plan/save.ts";
import { jsonText } from "../json/text.ts";
import { unscaledDecimal } from "../write/decimals.ts";
import { checkedText, fieldPath, unwritable } from "../write/field-errors.ts";
import { listItems, mapEntries, rowReader, typeChecker } from "../write/fit-schema.ts";
import { INTERVAL_FIELDS } from "../write/leaf-types.ts";
import { daysSinceEpoch, unitsSinceEpoch, unitsSinceMidnight } from "../write/times.ts";

export type Converter = (value: unknown) => unknown;

/** What converting one column's values has met. */
export interface ColumnNotes {
  hasNegativeZero: boolean;
  hasNaN: boolean;
}

/** Checks a value, and copies it into the shape that the Parquet library writes exactly. */
export function converter(type: FieldType, field: string, notes: ColumnNotes): Converter {
  const convert = presentValueConverter(type, field, notes);
  return (value) => (value === null || value === undefined ? null : convert(value));
}

function presentValueConverter(type: FieldType, field: string, notes: ColumnNotes): Converter {
  switch (type.kind) {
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
        return physicalValue(value, type, field, notes);
      };
    }
  }
}

/** Converts a value that is known to fit its type. */
function physicalValue(value: unknown, type: LeafType, field: string, notes: ColumnNotes): unknown {
  switch (type.kind) {
    case "string":
    case "uuid":
      // A row group lives long, and must not keep whole input chunks alive.
      return detachString(checkedText(value as string, field));
    case "enum":
      return Buffer.from(checkedText(value as string, field));
    case "json":
      return jsonText(value);
    case "number":
      if (Object.is(value, -0)) notes.hasNegativeZero = true;
      if (Number.isNaN(value)) notes.hasNaN = true;
      return Number(value);
    case "bigint":
      return BigInt(value as bigint | number);
    case "decimal":
      return unscaledDecimal(value, type);
    case "day":
      return daysSinceEpoch(value as Date);
    case "timestamp":
      return unitsSinceEpoch(value as Date, type.unit ?? "ms");
    case "time": {
      const count = unitsSinceMidnight(value as string, type.unit);
      return type.unit === "ms" ? Number(count) : count;
    }
    case "interval":
      return intervalBytes(value as Record<string, number>);
    case "bytes":
      return new Uint8Array(value as Uint8Array);
    default:
      return value;
  }
}

function intervalBytes(interval: Record<string, number>): Uint8Array {
  const bytes = Buffer.alloc(4 * INTERVAL_FIELDS.length);
  for (const [index, name] of INTERVAL_FIELDS.entries()) bytes.writeUInt32LE(interval[name], 4 * index);
  return bytes;
}
