import { objectLiteral } from "../../codec/generated-code.ts";
import { compiledReader, partialConstructor } from "../read/row-maker.ts";
import type { Leaf, Projection, Shape, StructShape } from "./projection.ts";
import { missingValue } from "./value-runs.ts";

/** One batch of one leaf column. */
export interface LeafBatch {
  /** For each entry, how many of the optional and repeated fields above it are present. */
  readonly definitions: Int32Array;
  /** For each entry, the level at which it continues a list, or 0 if it starts a row. A 0 follows the last. */
  readonly repetitions: Int32Array;
  /** The values that are not null, as records hold them. */
  readonly values: readonly unknown[];
}

/** Builds the first `rows` records of a batch, from one `LeafBatch` for each leaf of the projection. */
export type Assembler = (leaves: readonly LeafBatch[], rows: number) => unknown[];

type Loop = (leaves: readonly LeafBatch[], rows: number, folderValues: readonly unknown[]) => unknown[];

/** Generates one loop for the records' shape. Names enter its source only as JSON strings. */
export function assemblerFor({ record, leaves }: Projection): Assembler {
  const writer = new LoopWriter(leaves);
  const loop = compiledReader<Loop>(writer.source(record), { missingValue });
  return (batches, rows) => loop(batches, rows, writer.folderValues);
}

/** Each method adds the statements that make a value, and gives an expression for it. */
class LoopWriter {
  readonly folderValues: unknown[] = [];
  readonly #positions: ReadonlyMap<Leaf, number>;
  readonly #constructors: string[] = [];
  readonly #statements: string[] = [];
  #variableCount = 0;

  constructor(leaves: readonly Leaf[]) {
    this.#positions = new Map(leaves.map((leaf, position) => [leaf, position]));
  }

  source(record: StructShape): string {
    const made = this.#value(record);
    const positions = [...this.#positions.values()];
    const cursors = positions.map(
      (n) => `const { values: values${n}, definitions: definitions${n}, repetitions: repetitions${n} } = leaves[${n}];
        let value${n} = 0, entry${n} = 0;`,
    );
    return `${this.#constructors.join("\n")}
      return (leaves, rows, folderValues) => {
        ${cursors.join("\n")}
        const records = new Array(rows);
        for (let row = 0; row < rows; row++) {
          ${this.#statements.join("\n")}
          records[row] = ${made};
        }
        return records;
      };`;
  }

  #value(shape: Shape): string {
    switch (shape.kind) {
      case "null":
        return "null";
      case "folder":
        return `folderValues[${this.folderValues.push(shape.value) - 1}]`;
      case "leaf": {
        const n = this.#positions.get(shape.leaf);
        const value = this.#variable(`values${n}[value${n}++]`);
        // Leaves whose levels disagree would take values that are not there.
        this.#statements.push(`if (${value} === undefined) throw missingValue();`, this.#passEntry([shape.leaf]));
        return value;
      }
      case "optional":
      case "list":
        return this.#ifPresent(shape);
      case "map":
        return `new Map(${this.#value(shape.entries)})`;
      case "entry":
        return `[${shape.parts.map((part) => this.#value(part)).join(", ")}]`;
      case "struct":
        return this.#struct(shape);
    }
  }

  #ifPresent({ kind, levels, leaves, content }: Extract<Shape, { content: Shape }>): string {
    const n = this.#positions.get(leaves[0]);
    const entry = leaves[0].levels.repetition > 0 ? `entry${n}` : "row";
    const result = this.#variable(kind === "list" ? "[]" : "null");
    const add = (statement: string): number => this.#statements.push(statement);
    add(`if (definitions${n}[${entry}] < ${levels.definition}) { ${this.#passEntry(leaves)} } else {`);
    if (kind === "list") {
      add("do {");
      add(`${result}.push(${this.#value(content)});`);
      add(`} while (repetitions${n}[${entry}] === ${levels.repetition});`);
    } else {
      add(`${result} = ${this.#value(content)};`);
    }
    add("}");
    return result;
  }

  /** A leaf outside any list has one entry for each row, so it needs no count of its own. */
  #passEntry(leaves: readonly Leaf[]): string {
    const repeated = leaves.filter(({ levels }) => levels.repetition > 0);
    return repeated.map((leaf) => `entry${this.#positions.get(leaf)}++;`).join(" ");
  }

  #struct({ fields, omitted }: StructShape): string {
    const values = [...fields].map(([name, field]) => [name, this.#value(field)] as const);
    if (omitted.length === 0) return objectLiteral(values);
    const constructorName = `Partial${this.#constructors.length}`;
    this.#constructors.push(partialConstructor(constructorName, omitted));
    const result = this.#variable(`new ${constructorName}()`);
    for (const [name, value] of values) this.#statements.push(`${result}[${JSON.stringify(name)}] = ${value};`);
    return result;
  }

  #variable(expression: string): string {
    const name = `made${this.#variableCount++}`;
    this.#statements.push(`let ${name} = ${expression};`);
    return name;
  }
}
