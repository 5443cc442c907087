import { types } from "node:util";
import type { Batch } from "../../core/batches.ts";
import type { Field, FieldType } from "../../plan/save.ts";
import { fieldPath, isRow, notARow, unwritable } from "./field-errors.ts";
import { misfitOf, wrongType } from "./leaf-types.ts";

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
    default:
      return (value) => {
        const misfit = misfitOf(value, type);
        if (misfit !== undefined) throw unwritable(field, misfit);
      };
  }
}

export function listItems(value: unknown, field: string): unknown[] {
  if (!Array.isArray(value)) throw unwritable(field, wrongType(value, "list"));
  return value;
}

export function mapEntries(value: unknown, field: string): [unknown, unknown][] {
  if (isRow(value)) return Object.entries(value);
  if (!types.isMap(value)) throw unwritable(field, wrongType(value, "map"));
  return [...value];
}

/** Checks records against the `types` option, and notes which of its fields they have. */
export class TypedFields {
  readonly seen = new Set<string>();
  readonly #checks: readonly (readonly [name: string, check: (value: unknown) => void])[];

  constructor(fields: readonly Field[]) {
    this.#checks = fields.map(({ name, type }) => [name, typeChecker(type, name)]);
  }

  check(records: Batch): void {
    for (const [name, check] of this.#checks) {
      for (const record of records) {
        if (!isRow(record) || !Object.hasOwn(record, name)) continue;
        this.seen.add(name);
        check(record[name]);
      }
    }
  }
}
