import { types } from "node:util";
import { describeType } from "../../core/value-kind.ts";
import type { Field, FieldType, ScalarType } from "../../plan/save.ts";
import { checkedDate, fieldPath, isRow, notARow, unwritable } from "./field-errors.ts";

const FITS: Record<ScalarType, (value: unknown) => boolean> = {
  string: (value) => typeof value === "string",
  number: (value) => typeof value === "number",
  integer: (value) => Number.isSafeInteger(value),
  bigint: (value) => typeof value === "bigint" || Number.isSafeInteger(value),
  boolean: (value) => typeof value === "boolean",
  date: types.isDate,
  bytes: types.isUint8Array,
};
const DECIMAL_TEXT = /^([-+]?)(\d+)(?:\.(\d*))?$/;

/** Gives a row's values in the order of `fields`; a missing one is `undefined`. An unknown field is refused. */
export function rowReader(fields: readonly Field[], parent: string): (row: unknown) => unknown[] {
  const positions = new Map(fields.map(({ name }, position) => [name, position]));
  return (row) => {
    if (!isRow(row)) throw notARow(parent, row);
    const values = new Array<unknown>(fields.length);
    for (const name of Object.keys(row)) {
      const position = positions.get(name);
      if (position !== undefined) values[position] = row[name];
      else if (row[name] !== undefined) {
        throw unwritable(fieldPath(parent, name), "it is not in the schema. Add it to the schema, or drop it.");
      }
    }
    return values;
  };
}

/** Gives a function that throws unless its argument is of this type, or is `null` or `undefined`. */
export function typeChecker(type: FieldType, field: string): (value: unknown) => void {
  const check = presentValueChecker(type, field);
  return (value) => {
    if (value !== null && value !== undefined) check(value);
  };
}

function presentValueChecker(type: FieldType, field: string): (value: unknown) => void {
  switch (type.kind) {
    case "any":
      return () => {};
    case "decimal":
      return (value) => unscaledDecimal(value, type, field);
    case "list": {
      const checkElement = typeChecker(type.element, `${field}[]`);
      return (value) => {
        for (const element of listItems(value, field)) checkElement(element);
      };
    }
    case "map": {
      const checkKey = typeChecker(type.key, `${field} (key)`);
      const checkValue = typeChecker(type.value, `${field}[]`);
      return (value) => {
        for (const [key, entry] of mapEntries(value, field)) {
          checkKey(key);
          checkValue(entry);
        }
      };
    }
    case "struct": {
      const valuesOf = rowReader(type.fields, field);
      const checks = type.fields.map((child) => typeChecker(child.type, fieldPath(field, child.name)));
      return (value) => {
        for (const [position, child] of valuesOf(value).entries()) checks[position](child);
      };
    }
    default: {
      const fits = FITS[type.kind];
      return (value) => {
        if (!fits(value)) throw misfit(field, value, type.kind);
        if (type.kind === "date") checkedDate(value as Date, field);
      };
    }
  }
}

export function listItems(value: unknown, field: string): unknown[] {
  if (!Array.isArray(value)) throw misfit(field, value, "list");
  return value;
}

export function mapEntries(value: unknown, field: string): [unknown, unknown][] {
  if (isRow(value)) return Object.entries(value);
  if (!types.isMap(value)) throw misfit(field, value, "map");
  return [...value];
}

/** The decimal's digits as a whole number: 1250n for "12.5" at a scale of 2. Nothing is rounded. */
export function unscaledDecimal(value: unknown, type: { precision: number; scale: number }, field: string): bigint {
  const { precision, scale } = type;
  const name = `decimal(${precision},${scale})`;
  const isNumeric = typeof value === "string" || typeof value === "bigint" || typeof value === "number";
  const [, sign, whole, fraction = ""] = (isNumeric && DECIMAL_TEXT.exec(String(value))) || [];
  if (whole === undefined) throw misfit(field, value, name);
  const digits = whole.replace(/^0+/, "") + fraction.slice(0, scale).padEnd(scale, "0");
  if (digits.length > precision || /[1-9]/.test(fraction.slice(scale))) {
    throw unwritable(field, `it has more digits than ${name} holds. Round it, or widen the schema.`);
  }
  return BigInt(`${sign}0${digits}`);
}

function misfit(field: string, value: unknown, typeName: string): Error {
  const reason = `it is ${describeType(value)} that does not fit the schema's type, ${typeName}.`;
  return unwritable(field, `${reason} Convert it, or change the schema.`);
}
