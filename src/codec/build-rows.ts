import type { ClassCodec } from "../core/class-registry.ts";
import { compile, MIN_ROWS_TO_COMPILE, ShapeCache } from "./generated-code.ts";
import { doublesAt } from "./number-column.ts";
import { packedArray } from "./packed-array.ts";

/** Decoded values, or the offset of doubles that are still in the block: rows read those straight from it. */
export type Column =
  { readonly kind: "integer" | "any"; readonly data: unknown[] } | { readonly kind: "double"; readonly data: number };

/** Arrays when there are no `names`, instances when there is a `codec`, and otherwise plain objects. */
export interface RowShape {
  readonly names?: readonly string[];
  readonly codec?: ClassCodec;
}

type Build = (rows: unknown[], data: unknown[], view: DataView, codec: unknown, define: typeof defineField) => void;

/** Wider rows get one function whatever their columns' kinds, which have too many combinations. */
const MAX_SPECIALIZED_COLUMNS = 16;

const buildsByShape = new ShapeCache<Build>();

export function valuesOf(column: Column, view: DataView, count: number): unknown[] {
  return column.kind === "double" ? doublesAt(view, column.data, count) : column.data;
}

/** Sets an own field without running a setter that the target inherits, such as `__proto__`. */
export function defineField(target: object, name: string, value: unknown, enumerable = true): void {
  if (enumerable && !(name in target)) (target as Record<string, unknown>)[name] = value;
  else Object.defineProperty(target, name, { value, enumerable, writable: true, configurable: true });
}

/** Makes `count` rows from one column for each field. */
export function buildRows(shape: RowShape, fields: readonly Column[], view: DataView, count: number): unknown[] {
  const rows = packedArray(count);
  const columns =
    fields.length <= MAX_SPECIALIZED_COLUMNS
      ? fields
      : fields.map((column): Column => ({ kind: "any", data: valuesOf(column, view, count) }));
  const key = JSON.stringify([columns.map((column) => column.kind[0]).join(""), shape.codec?.id, shape.names]);
  let build = buildsByShape.get(key);
  if (build === undefined && count >= MIN_ROWS_TO_COMPILE) build = buildsByShape.add(key, compileBuild(shape, columns));

  if (build === undefined) {
    const values = columns.map((column) => valuesOf(column, view, count));
    for (let index = 0; index < count; index++) rows[index] = buildRow(shape, values, index);
  } else {
    const data = columns.map((column) => column.data);
    build(rows, data, view, shape.codec, defineField);
  }
  return rows;
}

function buildRow({ names, codec }: RowShape, columns: readonly unknown[][], index: number): object {
  if (names === undefined) return Array.from(columns, (column) => column[index]);
  const row = codec?.create() ?? {};
  for (let at = 0; at < names.length; at++) defineField(row, names[at], columns[at][index]);
  return row;
}

function compileBuild(shape: RowShape, columns: readonly Column[]): Build {
  const cells = columns.map(({ kind }, at) =>
    kind === "double" ? `view.getFloat64(c${at} + i * 8, true)` : `c${at}[i]`,
  );
  return compile(
    "rows, data, view, codec, define",
    `${columns.map((_, at) => `const c${at} = data[${at}];`).join("\n")}
    for (let i = 0; i < rows.length; i++) {
      ${rowSource(shape, cells)}
      rows[i] = row;
    }`,
  );
}

/** Field names come from data, so they enter the source only as JSON strings. */
function rowSource({ names, codec }: RowShape, cells: readonly string[]): string {
  if (names === undefined) return `const row = [${cells.join(", ")}];`;
  const quoted = names.map((name) => JSON.stringify(name));
  if (codec === undefined) {
    // In a literal, `__proto__` sets the prototype unless it is a computed key.
    const fields = quoted.map((name, at) => `${names[at] === "__proto__" ? `[${name}]` : name}: ${cells[at]}`);
    return `const row = { ${fields.join(", ")} };`;
  }
  const steps = quoted.map((name, at) =>
    names[at] in codec.prototype ? `define(row, ${name}, ${cells[at]});` : `row[${name}] = ${cells[at]};`,
  );
  return `const row = codec.create();\n${steps.join("\n")}`;
}
