import { type Column, defineField, leavesOf, type RowShape, type RowsColumn } from "./columns.ts";
import { doublesAt } from "./number-column.ts";
import { packedArray } from "./packed-array.ts";
import { rowCodeFor } from "./row-code.ts";

/** Wider rows get one function whatever their columns' kinds, which have too many combinations. */
const MAX_SPECIALIZED_LEAVES = 16;
/** Each level of rows looks at all those inside it, so deep ones are built a few levels at a time. */
const MAX_NESTED_ROWS = 16;

/** Rows with one column for each field. */
export function rowsColumn(shape: RowShape, fields: readonly Column[], view: DataView, count: number): RowsColumn {
  const column: RowsColumn = { kind: "rows", names: shape.names, codec: shape.codec, fields };
  if (leavesOf(column).length <= MAX_SPECIALIZED_LEAVES && rowsIn(column) <= MAX_NESTED_ROWS) return column;
  return { ...column, fields: fields.map((field) => ({ kind: "any", data: valuesOf(field, view, count) })) };
}

function rowsIn(column: Column): number {
  return column.kind === "rows" ? column.fields.reduce((rows, field) => rows + rowsIn(field), 1) : 0;
}

export function valuesOf(column: Column, view: DataView, count: number): unknown[] {
  if (column.kind === "double") return doublesAt(view, column.data, count);
  if (column.kind !== "rows" && column.kind !== "vector") return column.data;
  const rows = packedArray(count);
  const code = rowCodeFor(column, count);
  if (code) {
    code.fill(rows, leavesOf(column), view, column.kind === "rows" ? column.codec : undefined);
  } else if (column.kind === "vector") {
    const { data, width } = column;
    for (let index = 0; index < count; index++) rows[index] = doublesAt(view, data + index * width * 8, width);
  } else {
    const fields = column.fields.map((field) => valuesOf(field, view, count));
    for (let index = 0; index < count; index++) rows[index] = buildRow(column, fields, index);
  }
  return rows;
}

/** Gives a cursor that builds one value at a time, or undefined where that gains nothing over `valuesOf`. */
export function cursorOver(column: Column, view: DataView, count: number): ((index: number) => unknown) | undefined {
  if (column.kind !== "rows" && column.kind !== "vector") return undefined;
  return rowCodeFor(column, count)?.cursor(leavesOf(column), view);
}

function buildRow({ names, codec }: RowShape, fields: readonly unknown[][], index: number): object {
  if (names === undefined) return Array.from(fields, (field) => field[index]);
  const row = codec?.create() ?? {};
  for (let at = 0; at < names.length; at++) defineField(row, names[at], fields[at][index]);
  return row;
}
