import type { Batches } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { ExpansionGuard } from "../../core/shared-references.ts";
import { describeType, typeOfObject } from "../../core/value-kind.ts";
import type { KnownSchemas, SchemaSketch } from "../../plan/save.ts";
import { CANNOT_SAVE_RECORD } from "./field-errors.ts";
import { KnownTypes } from "./known-types.ts";
import { isSafeBigint, keepsType } from "./leaf-types.ts";
import { unitOf } from "./times.ts";

export const MAX_SCHEMA_FIELDS = 10_000;
export const MAX_SCHEMA_DEPTH = 32;

/** Some kinds of scalar are sketched by the size of the value, which decides the column's type. */
const LONG_BIGINT = "bigint(64)";
export const HUGE_BIGINT = "bigint(more)";
export const JSON_VALUE = "JSON";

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
  readonly #root: Place;
  readonly #declaredNames: ReadonlySet<string>;
  readonly #expansion = new ExpansionGuard(CANNOT_SAVE_RECORD);
  #places = 0;

  constructor(known: KnownSchemas) {
    this.#root = emptyPlace(KnownTypes.of(known), false);
    this.#declaredNames = new Set(known.declared.map(({ name }) => name));
  }

  addRecord(record: unknown): void {
    this.#add(this.#root, record, 0);
  }

  addSketch(sketch: SchemaSketch): void {
    this.#merge(this.#root, sketch);
  }

  sketch(): SchemaSketch {
    return toSketch(this.#root);
  }

  #add(place: Place, value: unknown, depth: number): void {
    if (value === null || value === undefined || place.isDeclared) {
      // A column may be null; a row may not.
      if (depth === 0) place.scalars.add("null");
      return;
    }
    let isJson = false;
    for (const type of place.known.leaves) {
      if (place.misfits.has(type.kind)) continue;
      if (!keepsType(value, type)) place.misfits.add(type.kind);
      else if (type.kind === "json") isJson = true;
    }
    if (typeof value !== "object") place.scalars.add(primitiveKind(value));
    // A JSON column's keys are often data, and would pass the limit on fields.
    else if (isJson) place.scalars.add(JSON_VALUE);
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
      place.scalars.add("bytes");
    } else {
      place.scalars.add(kind === "date" ? `date(${unitOf(value as Date)})` : describeType(value));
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

export async function sketchSchema(input: Batches, known: KnownSchemas): Promise<SchemaSketch> {
  const sketcher = new Sketcher(known);
  for await (const batch of input) {
    for (const record of batch) sketcher.addRecord(record);
  }
  return sketcher.sketch();
}
