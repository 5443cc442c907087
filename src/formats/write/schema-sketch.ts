import { LRUCache } from "lru-cache";
import { compile } from "../../codec/generated-code.ts";
import type { Batch } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { ExpansionGuard } from "../../core/shared-references.ts";
import { describeType, typeOfObject } from "../../core/value-kind.ts";
import type { KnownSchemas, SchemaSketch } from "../../plan/save.ts";
import { CANNOT_SAVE_RECORD } from "./field-errors.ts";
import { KnownTypes } from "./known-types.ts";
import { isRespelled, isSafeBigint, keepsType } from "./leaf-types.ts";
import { type QuickKind, quickTest, shapeTest } from "./quick-tests.ts";
import { unitOf } from "./times.ts";

export const MAX_SCHEMA_FIELDS = 10_000;
export const MAX_SCHEMA_DEPTH = 32;

/** Some kinds of scalar are sketched by the size of the value, which decides the column's type. */
const LONG_BIGINT = "bigint(64)";
export const HUGE_BIGINT = "bigint(more)";
export const JSON_VALUE = "JSON";

/** Source that recognises the usual kinds of scalar. */
const SCALAR_TESTS: Record<string, readonly [kind: QuickKind, test: string]> = {
  string: ["string", 'typeof value === "string"'],
  boolean: ["boolean", 'typeof value === "boolean"'],
  integer: ["number", "Number.isSafeInteger(value)"],
  number: ["number", 'typeof value === "number" && !Number.isSafeInteger(value)'],
  bigint: ["bigint", 'typeof value === "bigint" && BigInt.asIntN(53, value) === value'],
  [LONG_BIGINT]: [
    "bigint",
    'typeof value === "bigint" && BigInt.asIntN(64, value) === value && BigInt.asIntN(55, value) !== value',
  ],
  "date(ms)": ["date", "value instanceof Date && value.extraNanoseconds === undefined"],
  "date(us)": ["date", "value instanceof Date && value.extraNanoseconds > 0 && value.extraNanoseconds % 1000 === 0"],
};

/** Code is compiled after this many records, and again whenever their number has grown fourfold. */
const RECORDS_BEFORE_COMPILING = 256;
/** V8 would not optimise the code for more fields. */
const MOST_COMPILED_FIELDS = 200;

/** Gives false, and adds nothing, for a record of another shape. `add` takes a field's position and its value. */
type QuickAdd = (record: unknown, add: (position: number, value: unknown) => void) => boolean;

/** Tasks whose records are alike share their code, so that it is optimised once. */
const quickAdds = new LRUCache<string, QuickAdd>({ max: 16 });

interface Place {
  readonly known: KnownTypes;
  /** A declared column's values are not looked at, since they decide nothing. */
  readonly isDeclared: boolean;
  readonly scalars: Set<string>;
  readonly misfits: Set<string>;
  fields?: Map<string, Place>;
  element?: Place;
  entry?: [key: Place, value: Place];
}

/** Gathers what kinds of value occur where, from records or from other sketches. */
export class Sketcher {
  /** Grows whenever a record shows something new. */
  revision = 0;
  /** Some value would be read back in another spelling from a column of its inputs' type. */
  hasRespelledValue = false;
  readonly #root: Place;
  readonly #declaredNames: ReadonlySet<string>;
  readonly #expansion = new ExpansionGuard(CANNOT_SAVE_RECORD);
  #places = 0;
  #records = 0;
  #recordsAtNextCompiling = RECORDS_BEFORE_COMPILING;
  #quickAdd: QuickAdd | undefined;
  #compiledPlaces: Place[] = [];
  readonly #addField = (position: number, value: unknown): void => this.#add(this.#compiledPlaces[position], value, 1);

  constructor(known: KnownSchemas) {
    this.#root = emptyPlace(KnownTypes.of(known), false);
    this.#declaredNames = new Set(known.declared.map(({ name }) => name));
  }

  addRecords(records: Batch): void {
    for (const record of records) {
      if (++this.#records === this.#recordsAtNextCompiling) this.#compile();
      if (typeof record === "object" && record !== null) this.#expansion.enter(record, 0);
      if (!this.#quickAdd?.(record, this.#addField)) this.#add(this.#root, record, 0);
    }
  }

  addSketch(sketch: SchemaSketch): void {
    this.#merge(this.#root, sketch);
  }

  sketch(): SchemaSketch {
    return toSketch(this.#root);
  }

  /** A sketch only grows, so code that was compiled for an earlier one stays right. */
  #compile(): void {
    this.#recordsAtNextCompiling *= 4;
    const { fields } = this.#root;
    if (fields === undefined || fields.size > MOST_COMPILED_FIELDS) return;
    this.#compiledPlaces = [...fields.values()];
    this.#quickAdd = compileQuickAdd(fields);
  }

  #note(kinds: Set<string>, kind: string): void {
    if (kinds.has(kind)) return;
    kinds.add(kind);
    this.revision++;
  }

  #add(place: Place, value: unknown, depth: number): void {
    if (value === null || value === undefined || place.isDeclared) {
      // A column may be null; a row may not.
      if (depth === 0) this.#note(place.scalars, "null");
      return;
    }
    let isJson = false;
    for (const type of place.known.leaves) {
      if (place.misfits.has(type.kind)) continue;
      if (!keepsType(value, type)) this.#note(place.misfits, type.kind);
      else if (type.kind === "json") isJson = true;
      else if (!this.hasRespelledValue && isRespelled(value, type)) {
        this.hasRespelledValue = true;
        this.revision++;
      }
    }
    if (typeof value !== "object") this.#note(place.scalars, primitiveKind(value));
    // A JSON column's keys are often data, and would pass the limit on fields.
    else if (isJson) this.#note(place.scalars, JSON_VALUE);
    else this.#addObject(place, value, depth + 1);
  }

  #addObject(place: Place, value: object, depth: number): void {
    if (depth > MAX_SCHEMA_DEPTH) {
      const message = `Cannot save a record that holds itself, or is over ${MAX_SCHEMA_DEPTH} levels deep.`;
      throw new HibanaError("TOO_LARGE", message);
    }
    this.#expansion.enter(value, depth - 1);
    const { kind, builtIn } = typeOfObject(value);
    if (kind === "object") {
      if (place.fields === undefined) this.revision++;
      place.fields ??= new Map();
      for (const name of Object.keys(value)) {
        this.#add(this.#field(place, name), (value as Record<string, unknown>)[name], depth);
      }
    } else if (kind === "array") {
      place.element ??= this.#newPlace(place.known.element);
      for (const element of value as unknown[]) this.#add(place.element, element, depth);
    } else if (kind === "map") {
      place.entry ??= [this.#newPlace(place.known.entry[0]), this.#newPlace(place.known.entry[1])];
      for (const [key, entry] of value as Map<unknown, unknown>) {
        this.#add(place.entry[0], key, depth);
        this.#add(place.entry[1], entry, depth);
      }
    } else if (builtIn === "Buffer" || builtIn === "Uint8Array") {
      this.#note(place.scalars, "bytes");
    } else {
      this.#note(place.scalars, kind === "date" ? `date(${unitOf(value as Date)})` : describeType(value));
    }
  }

  #merge(place: Place, { scalars, misfits, fields, element, entry }: SchemaSketch): void {
    for (const scalar of scalars) place.scalars.add(scalar);
    for (const kind of misfits) place.misfits.add(kind);
    if (fields !== undefined) {
      place.fields ??= new Map();
      for (const [name, sketch] of fields) this.#merge(this.#field(place, name), sketch);
    }
    if (element !== undefined) {
      place.element ??= this.#newPlace(place.known.element);
      this.#merge(place.element, element);
    }
    if (entry !== undefined) {
      place.entry ??= [this.#newPlace(place.known.entry[0]), this.#newPlace(place.known.entry[1])];
      this.#merge(place.entry[0], entry[0]);
      this.#merge(place.entry[1], entry[1]);
    }
  }

  #field(parent: Place, name: string): Place {
    const fields = parent.fields as Map<string, Place>;
    let field = fields.get(name);
    if (field === undefined) {
      field = this.#newPlace(parent.known.field(name), parent === this.#root && this.#declaredNames.has(name));
      fields.set(name, field);
    }
    return field;
  }

  #newPlace(known: KnownTypes, isDeclared: boolean = false): Place {
    this.revision++;
    if (++this.#places <= MAX_SCHEMA_FIELDS) return emptyPlace(known, isDeclared);
    const remedy = "If an object's keys are data, make it a Map, or give it a map type in the types option.";
    throw new HibanaError(
      "TOO_LARGE",
      `Cannot save records with over ${MAX_SCHEMA_FIELDS} different fields. ${remedy}`,
    );
  }
}

function emptyPlace(known: KnownTypes, isDeclared: boolean): Place {
  return { known, isDeclared, scalars: new Set(), misfits: new Set() };
}

function primitiveKind(value: unknown): string {
  if (typeof value !== "bigint") return Number.isSafeInteger(value) ? "integer" : typeof value;
  if (isSafeBigint(value)) return "bigint";
  return BigInt.asIntN(64, value) === value ? LONG_BIGINT : HUGE_BIGINT;
}

function toSketch({ scalars, misfits, fields, element, entry }: Place): SchemaSketch {
  return {
    scalars: [...scalars],
    misfits: [...misfits],
    ...(fields && { fields: Array.from(fields, ([name, field]) => [name, toSketch(field)]) }),
    ...(element && { element: toSketch(element) }),
    ...(entry && { entry: [toSketch(entry[0]), toSketch(entry[1])] }),
  };
}

/** Gives code for records with just these fields. It passes over a value that would leave its place as it is. */
function compileQuickAdd(fields: ReadonlyMap<string, Place>): QuickAdd {
  const statements = Array.from(fields, ([name, place], index) => {
    if (place.isDeclared) return "";
    const tests = ["value === null", ...Array.from(place.scalars, (scalar) => seenTest(scalar, place))];
    return `value = record[${JSON.stringify(name)}];
      if (!(${tests.map((test) => `(${test})`).join(" || ")})) add(${index}, value);`;
  });
  const source = `const hasShape = ${shapeTest([...fields.keys()])};
    return (record, add) => {
      if (!hasShape(record)) return false;
      let value;
      ${statements.join("\n")}
      return true;
    };`;
  const quickAdd = quickAdds.get(source) ?? compile<() => QuickAdd>("", source)();
  quickAdds.set(source, quickAdd);
  return quickAdd;
}

/** Gives an expression that is true only if `value` is of this kind of scalar, and keeps the types that others kept. */
function seenTest(scalar: string, { known, misfits }: Place): string {
  if (!Object.hasOwn(SCALAR_TESTS, scalar)) return "false";
  const [kind, test] = SCALAR_TESTS[scalar];
  const keptTypes = known.leaves.filter((type) => !misfits.has(type.kind));
  const excludesNegativeZero = kind === "number" && keptTypes.some((type) => isRespelled(-0, type));
  const zeroTests = excludesNegativeZero ? ["!Object.is(value, -0)"] : [];
  return [test, ...keptTypes.map((type) => quickTest(type, kind)), ...zeroTests].join(" && ");
}
