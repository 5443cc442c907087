import { LRUCache } from "lru-cache";
import { compile, objectLiteral } from "../../codec/generated-code.ts";
import { mayLeaveOut, partialRecordPrototype } from "../../core/partial-record.ts";
import type { FieldNeeds } from "../../plan/field-needs.ts";

// Rows are made by generated code, because a literal or a constructor is several times faster than setting fields by
// computed names. Names enter its source only as JSON strings.

export type RowMaker = (cells: readonly unknown[]) => Record<string, unknown>;

const STEPS_IN_FUNCTION = 12;
const REMEMBERED_SOURCE_CHARS = 4_000_000;

const compiledReaders = new LRUCache<string, object>({
  maxSize: REMEMBERED_SOURCE_CHARS,
  sizeCalculation: (_, source) => source.length,
});

/** Gives the cells these names. */
export function rowMaker(names: readonly string[]): RowMaker {
  const literal = objectLiteral(names.map((name, index) => [name, `cells[${index}]`]));
  return new Function("cells", `return ${literal};`) as RowMaker;
}

/** Those of a record's fields that a reader leaves out. */
export function omittedFields(names: readonly string[], needs: FieldNeeds): string[] {
  // Code that reads `constructor`, say, could tell a partial record from a plain one.
  if (needs === true || names.includes("__proto__") || ![...needs.keys()].every(mayLeaveOut)) return [];
  const omitted = [...new Set(names)].filter((name) => !needs.has(name) && mayLeaveOut(name));
  return partialRecordPrototype(omitted) ? omitted : [];
}

/**
 * The source that declares a constructor of records which lack what `omittedFields` gave, if anything. They start with
 * null in the fields that are `reserved`, which V8 then keeps inside the object.
 */
export function partialConstructor(name: string, omitted: readonly string[], reserved: readonly string[] = []): string {
  const body = reserved.map((field) => `this[${JSON.stringify(field)}] = null;`).join(" ");
  return `function ${name}() { ${body} }\n${name}.prototype = partialRecordPrototype(${JSON.stringify(omitted)});`;
}

/** Divides the steps of a scanner among functions that are short enough for V8 to optimize well. */
export function inGroups<T>(steps: readonly T[]): T[][] {
  const count = Math.ceil(steps.length / STEPS_IN_FUNCTION);
  return Array.from({ length: count }, (_, at) => steps.slice(at * STEPS_IN_FUNCTION, (at + 1) * STEPS_IN_FUNCTION));
}

/**
 * What `source` returns, when it knows each of `helpers` by name. The same source must always come with the same
 * helpers: later splits and files get the first one's function, which V8 has optimized by then.
 */
export function compiledReader<F extends object>(source: string, helpers: Record<string, unknown>): F {
  let reader = compiledReaders.get(source);
  if (!reader) {
    const known = { ...helpers, partialRecordPrototype };
    const body = `const { ${Object.keys(known).join(", ")} } = helpers;\n${source}`;
    reader = compile<(helpers: object) => F>("helpers", body)(known);
    compiledReaders.set(source, reader);
  }
  return reader as F;
}
