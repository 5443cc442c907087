import type { ClassCodec } from "../core/class-registry.ts";
import { type Column, defineField, type RowsColumn } from "./columns.ts";
import { cacheByShape, compile, MIN_ROWS_TO_COMPILE } from "./generated-code.ts";

/** Builds the values of every column of one shape. `leaves` is what `leavesOf` gives. */
export interface RowCode {
  fill(rows: unknown[], leaves: unknown[], view: DataView, codec: ClassCodec | undefined): void;
  /** Gives a function that builds one value at a time. It cannot build instances of classes. */
  cursor(leaves: unknown[], view: DataView): (index: number) => unknown;
}

const codeByShape = cacheByShape<RowCode>();

/**
 * Gives the code for a column's shape, or undefined if the shape is new and has too few values to be worth compiling.
 */
export function rowCodeFor(column: Column, count: number): RowCode | undefined {
  const shape = shapeOf(column);
  const known = codeByShape.get(shape);
  if (known || count < MIN_ROWS_TO_COMPILE) return known;
  const code = compileRowCode(column);
  codeByShape.set(shape, code);
  return code;
}

function shapeOf(column: Column): string {
  if (column.kind === "vector") return `v${column.width}`;
  if (column.kind !== "rows") return column.kind[0];
  let shape = column.names ? JSON.stringify([column.codec?.id, column.names]) : "";
  for (const field of column.fields) shape += shapeOf(field);
  return `(${shape})`;
}

function compileRowCode(column: Column): RowCode {
  const declarations: string[] = [];
  const nextLeaf = (): string => {
    const name = `c${declarations.length}`;
    declarations.push(`const ${name} = leaves[${declarations.length}];`);
    return name;
  };
  const build =
    column.kind === "rows" && column.codec
      ? instanceSource(column, column.codec, nextLeaf)
      : `const row = ${valueSource(column, nextLeaf)};`;
  const source = `return {
    fill(rows, leaves, view, codec) {
      ${declarations.join("\n")}
      for (let i = 0; i < rows.length; i++) {
        ${build}
        rows[i] = row;
      }
    },
    cursor(leaves, view) {
      ${declarations.join("\n")}
      return (i) => {
        ${build}
        return row;
      };
    },
  };`;
  return compile<(define: typeof defineField) => RowCode>("define", source)(defineField);
}

/** An expression for the value at `i`. It is made of literals, which V8 allocates without a call. */
function valueSource(column: Column, nextLeaf: () => string): string {
  if (column.kind === "double") return `view.getFloat64(${nextLeaf()} + i * 8, true)`;
  if (column.kind === "vector") {
    const start = `${nextLeaf()} + i * ${column.width * 8}`;
    return `[${Array.from({ length: column.width }, (_, at) => `view.getFloat64(${start} + ${at * 8}, true)`)}]`;
  }
  if (column.kind !== "rows") return `${nextLeaf()}[i]`;
  const cells = column.fields.map((field) => valueSource(field, nextLeaf));
  if (column.names === undefined) return `[${cells}]`;
  // In a literal, `__proto__` sets the prototype unless it is a computed key.
  const keys = column.names.map((name) => (name === "__proto__" ? `[${quoted(name)}]` : quoted(name)));
  return `{ ${keys.map((key, at) => `${key}: ${cells[at]}`)} }`;
}

function instanceSource({ names = [], fields }: RowsColumn, codec: ClassCodec, nextLeaf: () => string): string {
  const steps = names.map((name, at) => {
    const cell = valueSource(fields[at], nextLeaf);
    return name in codec.prototype ? `define(row, ${quoted(name)}, ${cell});` : `row[${quoted(name)}] = ${cell};`;
  });
  return `const row = codec.create();\n${steps.join("\n")}`;
}

/** Field names come from data, so they enter the source only as JSON strings. */
function quoted(name: string): string {
  return JSON.stringify(name);
}
