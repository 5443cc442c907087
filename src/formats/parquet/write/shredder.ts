// Takes records apart into columns and levels, as Dremel does, with code that is generated for the schema.
import { LRUCache } from "lru-cache";
import { compile } from "../../../codec/generated-code.ts";
import type { Batch } from "../../../core/batches.ts";
import type { Field, FieldType, LeafType } from "../../../plan/save.ts";
import { rowMaker } from "../../read/row-maker.ts";
import { fieldPath, unwritable } from "../../write/field-errors.ts";
import { listItems, mapEntries, rowReader } from "../../write/fit-schema.ts";
import { shapeTest } from "../../write/quick-tests.ts";
import { leafElement } from "../schema.ts";
import type { ColumnWriter, LeafColumn } from "./column-writer.ts";
import { quickCases, valueAdder } from "./leaf-values.ts";

/** V8 does not optimise a very long function, so a wide struct gets several. */
const FIELDS_IN_FUNCTION = 24;

export interface Shredder {
  readonly leaves: readonly LeafColumn[];
  /**
   * Checks the records, and adds them to the writers, of which there is one for each leaf. It stops after a record that
   * has made a page long, and gives the number that it took.
   */
  shred(records: Batch, columns: readonly ColumnWriter[]): number;
}

/** Where a type stands in the schema, and the levels that a value has there. */
type Position = Omit<LeafColumn, "type" | "element">;

const shredders = new LRUCache<string, Shredder>({ max: 8 });

/** The files and tasks of a save share their code, so that it is optimised once. */
export function shredderFor(fields: readonly Field[]): Shredder {
  const key = JSON.stringify(fields);
  const shredder = shredders.get(key) ?? new ShredderSource().compile(fields);
  shredders.set(key, shredder);
  return shredder;
}

/** Each statement that it makes adds `value` to `columns`, at the level `repetition`. */
class ShredderSource {
  readonly #leaves: LeafColumn[] = [];
  readonly #declarations: string[] = [];
  readonly #helpers: unknown[] = [];

  compile(fields: readonly Field[]): Shredder {
    const addRecord = this.#struct(fields, { field: "", path: [], maxDefinition: 0, maxRepetition: 0 });
    const unbounded = this.#leaves.flatMap(({ element, maxRepetition }, index) =>
      element.type?.endsWith("BYTE_ARRAY") || maxRepetition > 0 ? [index] : [],
    );
    const source = `${this.#declarations.join("\n")}
      return (records, columns) => {
        ${unbounded.map((leaf) => `const page${leaf} = columns[${leaf}].values;`).join("\n")}
        for (let index = 0; index < records.length; index++) {
          ${addRecord}(records[index], 0, columns);
          ${unbounded.map((leaf) => `if (page${leaf}.isLong) return index + 1;`).join("\n")}
        }
        return records.length;
      };`;
    const shred = compile<(helpers: unknown[]) => Shredder["shred"]>("helpers", source)(this.#helpers);
    return { leaves: this.#leaves, shred };
  }

  /** Gives the statement for a value that may be null, in a field of its parent that has the given names. */
  #optional(type: FieldType, parent: Position, field: string, names: readonly string[]): string {
    const firstLeaf = this.#leaves.length;
    const position = { ...parent, field, path: [...parent.path, ...names], maxDefinition: parent.maxDefinition + 1 };
    const addPresent = this.#present(type, position);
    const addNull = this.#nulls(firstLeaf, parent.maxDefinition);
    return `if (value === null || value === undefined) { ${addNull} } else { ${addPresent} }`;
  }

  #present(type: FieldType, position: Position): string {
    const { field } = position;
    switch (type.kind) {
      case "struct":
        return `${this.#struct(type.fields, position)}(value, repetition, columns);`;
      case "list":
        return this.#repeated(
          position,
          (list) => listItems(list, field),
          (item) => `const value = item; ${this.#optional(type.element, item, `${field}[]`, ["list", "element"])}`,
        );
      case "map":
        return this.#repeated(
          position,
          (map) => entriesWithKeys(map, field),
          (item) => {
            const key = { ...item, field: `${field} (key)`, path: [...item.path, "key_value", "key"] };
            return `let value = item[0]; ${this.#present(type.key, key)}
            value = item[1]; ${this.#optional(type.value, item, `${field}[]`, ["key_value", "value"])}`;
          },
        );
      default:
        return this.#leaf(type, position);
    }
  }

  /** Gives a function's name. A row of another shape is copied into the usual one, which refuses an unknown field. */
  #struct(fields: readonly Field[], position: Position): string {
    const names = fields.map(({ name }) => name);
    const hasShape = this.#declare(shapeTest(names));
    const valuesOf = this.#helper(rowReader(fields, position.field));
    const rowOf = this.#helper(rowMaker(names));
    const statements = fields.map(
      ({ name, type }) => `value = row[${JSON.stringify(name)}];
        ${this.#optional(type, position, fieldPath(position.field, name), [name])}`,
    );
    const calls: string[] = [];
    for (let start = 0; start < statements.length; start += FIELDS_IN_FUNCTION) {
      const body = statements.slice(start, start + FIELDS_IN_FUNCTION).join("\n");
      const addFields = this.#declare(`(row, repetition, columns) => { let value; ${body} }`);
      calls.push(`${addFields}(row, repetition, columns);`);
    }
    return this.#declare(`(given, repetition, columns) => {
      const row = ${hasShape}(given) ? given : ${rowOf}(${valuesOf}(given));
      ${calls.join("\n")}
    }`);
  }

  /** `itemSource` gives the statements that add `item`. */
  #repeated(
    position: Position,
    itemsOf: (value: unknown) => unknown[],
    itemSource: (item: Position) => string,
  ): string {
    const firstLeaf = this.#leaves.length;
    const maxRepetition = position.maxRepetition + 1;
    const addItem = itemSource({ ...position, maxDefinition: position.maxDefinition + 1, maxRepetition });
    const addItems = this.#declare(`(items, repetition, columns) => {
      if (items.length === 0) { ${this.#nulls(firstLeaf, position.maxDefinition)} }
      for (let index = 0; index < items.length; index++, repetition = ${maxRepetition}) {
        const item = items[index];
        ${addItem}
      }
    }`);
    return `${addItems}(${this.#helper(itemsOf)}(value), repetition, columns);`;
  }

  #leaf(type: LeafType, position: Position): string {
    const leaf = { ...position, type, element: { name: position.path.at(-1) as string, ...leafElement(type) } };
    const column = `columns[${this.#leaves.push(leaf) - 1}]`;
    const cases = quickCases(leaf).map(([test, statement]) => `if (${test}) ${statement} else`);
    return `{
      ${position.maxRepetition > 0 ? `${column}.addRepetition(repetition);` : ""}
      const values = ${column}.values;
      ${cases.join(" ")} ${this.#helper(valueAdder(leaf))}(values, value);
    }`;
  }

  /** Gives the statement that adds a null to each leaf that has been made since `firstLeaf`. */
  #nulls(firstLeaf: number, definition: number): string {
    const leaves = this.#leaves.slice(firstLeaf);
    if (leaves.length === 1 && leaves[0].maxRepetition === 0) return `columns[${firstLeaf}].addNull(${definition});`;
    const addNulls = (repetition: number, columns: readonly ColumnWriter[]): void => {
      for (let index = 0; index < leaves.length; index++) {
        if (leaves[index].maxRepetition > 0) columns[firstLeaf + index].addRepetition(repetition);
        columns[firstLeaf + index].addNull(definition);
      }
    };
    return `${this.#helper(addNulls)}(repetition, columns);`;
  }

  #helper(helper: unknown): string {
    return this.#declare(`helpers[${this.#helpers.push(helper) - 1}]`);
  }

  /** Gives the name of a new constant. */
  #declare(expression: string): string {
    const name = `f${this.#declarations.length}`;
    this.#declarations.push(`const ${name} = ${expression};`);
    return name;
  }
}

function entriesWithKeys(map: unknown, field: string): [unknown, unknown][] {
  const entries = mapEntries(map, field);
  if (entries.every(([key]) => key !== null && key !== undefined)) return entries;
  throw unwritable(field, "a key of a Parquet map cannot be null.");
}
