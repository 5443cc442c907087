import { cacheByShape, compile, MIN_ROWS_TO_COMPILE } from "./generated-code.ts";
import { numberColumn } from "./number-column.ts";
import { packedArray } from "./packed-array.ts";

/** Values on their way into a block. Numbers travel unboxed where they can. */
export type Values = readonly unknown[] | Float64Array;

type Field = string | number;

/** Copies one field of every row into the column. False when a number was expected and something else was met. */
type Copy = (rows: readonly object[], column: Values) => boolean;

interface FieldCopies {
  numbers?: Copy;
  anything?: Copy;
}

const copiesByShape = cacheByShape<FieldCopies[]>();

/** Gives a function from a field's position to its column, for rows that all have these fields. */
export function splitRows(rows: readonly object[], fields: readonly Field[], shape: string): (at: number) => Values {
  if (rows.length < MIN_ROWS_TO_COMPILE) return (at) => rows.map((row) => Reflect.get(row, fields[at]));

  const key = shape + JSON.stringify(fields);
  const copies = copiesByShape.get(key) ?? Array.from(fields, (): FieldCopies => ({}));
  copiesByShape.set(key, copies);
  return (at) => {
    if (typeof Reflect.get(rows[0], fields[at]) === "number") {
      const numbers = numberColumn(rows.length);
      copies[at].numbers ??= compileCopy(fields[at], 'if (typeof value !== "number") return false;');
      if (copies[at].numbers(rows, numbers)) return numbers;
    }
    const column = packedArray(rows.length);
    copies[at].anything ??= compileCopy(fields[at], "");
    copies[at].anything(rows, column);
    return column;
  };
}

function compileCopy(field: Field, guard: string): Copy {
  return compile(
    "rows, column",
    `for (let i = 0; i < rows.length; i++) {
      const value = rows[i][${JSON.stringify(field)}];
      ${guard}
      column[i] = value;
    }
    return true;`,
  );
}

/** All the elements of these lists, if they are all numbers. */
export function flattenNumbers(lists: readonly (readonly unknown[])[], total: number): Float64Array | undefined {
  if (typeof lists.find((list) => list.length > 0)?.at(0) !== "number") return undefined;
  const numbers = numberColumn(total);
  let filled = 0;
  for (const list of lists) {
    for (let index = 0; index < list.length; index++) {
      const value = list[index];
      if (typeof value !== "number") return undefined;
      numbers[filled++] = value;
    }
  }
  return numbers;
}

export function flatten(lists: readonly (readonly unknown[])[], total: number): unknown[] {
  const values = packedArray(total);
  let filled = 0;
  for (const list of lists) {
    for (let index = 0; index < list.length; index++) values[filled++] = list[index];
  }
  return values;
}
