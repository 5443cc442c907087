import type { Batches } from "../../core/batches.ts";
import { HibanaError } from "../../core/errors.ts";
import { describeType, typeOfObject } from "../../core/value-kind.ts";
import type { SchemaSketch } from "../../plan/save.ts";

export const MAX_SCHEMA_FIELDS = 10_000;
export const MAX_SCHEMA_DEPTH = 32;

interface Place {
  readonly scalars: Set<string>;
  fields?: Map<string, Place>;
  element?: Place;
  entry?: [key: Place, value: Place];
}

/** Gathers what kinds of value occur where, from records or from other sketches. */
export class Sketcher {
  readonly #root: Place = { scalars: new Set() };
  #places = 0;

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
    if (value === null || value === undefined) {
      // A column may be null; a row may not.
      if (depth === 0) place.scalars.add("null");
    } else if (typeof value === "object") {
      this.#addObject(place, value, depth + 1);
    } else {
      place.scalars.add(Number.isSafeInteger(value) ? "integer" : typeof value);
    }
  }

  #addObject(place: Place, value: object, depth: number): void {
    if (depth > MAX_SCHEMA_DEPTH) {
      const message = `Cannot save a record that holds itself, or is over ${MAX_SCHEMA_DEPTH} levels deep.`;
      throw new HibanaError("TOO_LARGE", message);
    }
    const { kind, builtIn } = typeOfObject(value);
    if (kind === "object") {
      place.fields ??= new Map();
      for (const name of Object.keys(value)) {
        this.#add(this.#field(place.fields, name), (value as Record<string, unknown>)[name], depth);
      }
    } else if (kind === "array") {
      place.element ??= this.#newPlace();
      for (const element of value as unknown[]) this.#add(place.element, element, depth);
    } else if (kind === "map") {
      place.entry ??= [this.#newPlace(), this.#newPlace()];
      for (const [key, entry] of value as Map<unknown, unknown>) {
        this.#add(place.entry[0], key, depth);
        this.#add(place.entry[1], entry, depth);
      }
    } else if (builtIn === "Buffer" || builtIn === "Uint8Array") {
      place.scalars.add("bytes");
    } else {
      place.scalars.add(kind === "date" ? "date" : describeType(value));
    }
  }

  #merge(place: Place, { scalars, fields, element, entry }: SchemaSketch): void {
    for (const scalar of scalars) place.scalars.add(scalar);
    if (fields !== undefined) {
      place.fields ??= new Map();
      for (const [name, sketch] of fields) this.#merge(this.#field(place.fields, name), sketch);
    }
    if (element !== undefined) {
      place.element ??= this.#newPlace();
      this.#merge(place.element, element);
    }
    if (entry !== undefined) {
      place.entry ??= [this.#newPlace(), this.#newPlace()];
      this.#merge(place.entry[0], entry[0]);
      this.#merge(place.entry[1], entry[1]);
    }
  }

  #field(fields: Map<string, Place>, name: string): Place {
    let field = fields.get(name);
    if (field === undefined) {
      field = this.#newPlace();
      fields.set(name, field);
    }
    return field;
  }

  #newPlace(): Place {
    if (++this.#places <= MAX_SCHEMA_FIELDS) return { scalars: new Set() };
    const remedy = "If an object's keys are data, make it a Map, or give it a map type in the schema.";
    throw new HibanaError(
      "TOO_LARGE",
      `Cannot save records with over ${MAX_SCHEMA_FIELDS} different fields. ${remedy}`,
    );
  }
}

function toSketch({ scalars, fields, element, entry }: Place): SchemaSketch {
  return {
    scalars: [...scalars],
    ...(fields && { fields: Array.from(fields, ([name, field]) => [name, toSketch(field)]) }),
    ...(element && { element: toSketch(element) }),
    ...(entry && { entry: [toSketch(entry[0]), toSketch(entry[1])] }),
  };
}

export async function sketchSchema(input: Batches): Promise<SchemaSketch> {
  const sketcher = new Sketcher();
  for await (const batch of input) {
    for (const record of batch) sketcher.addRecord(record);
  }
  return sketcher.sketch();
}
