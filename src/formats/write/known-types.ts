import type { FieldType, IntegerType, KnownSchemas, LeafType } from "../../plan/save.ts";
import { isLeaf, withDescendants } from "./leaf-types.ts";
import { finerUnit } from "./times.ts";

/**
 * The types that one place in a save's records has in the job's inputs. A field is looked for at the same path. A
 * program may also move it, as `flatMap((order) => order.items)` does, so it is then looked for by its name alone.
 */
export class KnownTypes {
  /** Where inputs disagree, these hold one type of each kind, wide enough for all the inputs of that kind. */
  readonly leaves: readonly LeafType[];
  readonly #types: readonly FieldType[];
  readonly #byName: ReadonlyMap<string, KnownTypes>;
  #fields: Map<string, KnownTypes> | undefined;
  #element: KnownTypes | undefined;
  #entry: readonly [key: KnownTypes, value: KnownTypes] | undefined;

  private constructor(types: readonly FieldType[], byName: ReadonlyMap<string, KnownTypes>) {
    this.leaves = widestOfEachKind(types.filter(isLeaf));
    this.#types = types;
    this.#byName = byName;
  }

  /** Gives the types of whole records. A declared column takes the place of the inputs' columns of its name. */
  static of({ inputs, declared }: KnownSchemas): KnownTypes {
    const records = inputs.map((fields): FieldType => ({ kind: "struct", fields }));
    const byName = new Map<string, KnownTypes>();
    for (const [name, types] of fieldsByName(records.flatMap(withDescendants))) {
      byName.set(name, new KnownTypes(types, byName));
    }
    const root = new KnownTypes(records, byName);
    for (const { name, type } of declared) root.#ownFields().set(name, new KnownTypes([type], new Map()));
    return root;
  }

  /** The type for a place where no record has a value. */
  get typeWithoutValues(): FieldType | undefined {
    return this.leaves[0] ?? this.#types[0];
  }

  /** An object may stand for a map, and then each of its fields is one of the map's values. */
  field(name: string): KnownTypes {
    const [, mapValue] = this.entry;
    const own = this.#ownFields().get(name);
    if (own !== undefined) return own;
    return mapValue.#types.length > 0 ? mapValue : (this.#byName.get(name) ?? mapValue);
  }

  get element(): KnownTypes {
    this.#element ??= this.#inner(this.#types.flatMap((type) => (type.kind === "list" ? [type.element] : [])));
    return this.#element;
  }

  get entry(): readonly [key: KnownTypes, value: KnownTypes] {
    if (this.#entry === undefined) {
      const maps = this.#types.filter((type) => type.kind === "map");
      this.#entry = [this.#inner(maps.map(({ key }) => key)), this.#inner(maps.map(({ value }) => value))];
    }
    return this.#entry;
  }

  #ownFields(): Map<string, KnownTypes> {
    this.#fields ??= new Map(Array.from(fieldsByName(this.#types), ([name, types]) => [name, this.#inner(types)]));
    return this.#fields;
  }

  #inner(types: readonly FieldType[]): KnownTypes {
    return this.#types.length === 0 ? this : new KnownTypes(types, this.#byName);
  }
}

export const NO_SCHEMAS: KnownSchemas = { inputs: [], declared: [] };

function fieldsByName(types: readonly FieldType[]): Map<string, FieldType[]> {
  const byName = new Map<string, FieldType[]>();
  for (const { name, type } of types.flatMap((type) => (type.kind === "struct" ? type.fields : []))) {
    const named = byName.get(name) ?? [];
    if (named.push(type) === 1) byName.set(name, named);
  }
  return byName;
}

function widestOfEachKind(types: readonly LeafType[]): LeafType[] {
  const widest: LeafType[] = [];
  for (const type of types) {
    const index = widest.findIndex((other) => commonType(other, type) !== undefined);
    if (index < 0) widest.push(type);
    else widest[index] = commonType(widest[index], type) as LeafType;
  }
  return widest;
}

/** Gives the narrowest type that takes the values of both, or `undefined` if they are of different kinds. */
function commonType(a: LeafType, b: LeafType): LeafType | undefined {
  if (isInteger(a) && isInteger(b)) return commonInteger(a, b);
  if (a.kind === "number" && b.kind === "number") return a.bits > b.bits ? a : b;
  if (a.kind === "decimal" && b.kind === "decimal") {
    const scale = Math.max(a.scale, b.scale);
    const needed = Math.max(a.precision - a.scale, b.precision - b.scale) + scale;
    // Most readers stop at 38 digits, so only an input that has more leads to more.
    return { kind: "decimal", precision: Math.min(needed, Math.max(38, a.precision, b.precision)), scale };
  }
  if (a.kind === "day" && b.kind === "timestamp") return b;
  if (a.kind === "timestamp" && b.kind === "day") return a;
  if ((a.kind === "timestamp" && b.kind === "timestamp") || (a.kind === "time" && b.kind === "time")) {
    return { kind: a.kind, unit: finerUnit(a.unit ?? "ms", b.unit ?? "ms"), isUtc: a.isUtc || b.isUtc };
  }
  if (a.kind === "bytes" && b.kind === "bytes") return a.length === b.length ? a : { kind: "bytes" };
  return a.kind === b.kind ? a : undefined;
}

export function isInteger(type: LeafType): type is IntegerType {
  return type.kind === "integer" || type.kind === "bigint";
}

function commonInteger(a: IntegerType, b: IntegerType): IntegerType {
  const isSigned = a.isSigned || b.isSigned;
  // Only a signed type of twice the width holds all the values of an unsigned one.
  const bitsFor = ({ bits = 64, ...type }: IntegerType): number => (type.isSigned === isSigned ? bits : 2 * bits);
  const bits = Math.min(64, Math.max(bitsFor(a), bitsFor(b))) as IntegerType["bits"];
  return { kind: bits === 64 ? "bigint" : "integer", bits, isSigned };
}
