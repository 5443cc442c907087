import type { ClassCodec, ClassRegistry } from "../core/class-registry.ts";
import { PRECISE_DATE, typeOfPrototype, type ValueKind, type ValueType } from "../core/value-kind.ts";
import { ValueMap } from "../core/value-map.ts";
import { hiddenClasses } from "./hidden-class.ts";
import * as layouts from "./layouts.ts";
import { extraNames, hasHoles, isBareArray, symbolKeyOf } from "./own-properties.ts";
import { typeRefusal } from "./refusal.ts";

type Layout = layouts.Layout;

/** Past these limits, objects are being used as dictionaries, and their keys are stored as data. */
const MAX_SHAPES = 32;
const MAX_FIELDS = 512;

/** A column's first objects often lack the hidden class that V8 settles on. */
const EXAMINED_BEFORE_MODEL = 2;

/** An object that has been examined. Other objects with its hidden class get the same layout. */
interface Model {
  readonly value: object;
  readonly layout: Layout;
  /** The number of fields is undefined for an array. */
  readonly fields?: number;
}

/** The objects of one prototype in one column. */
interface Family {
  readonly prototype: object | null;
  readonly kind: ValueKind;
  readonly codec: ClassCodec | undefined;
  /** The layout of the built-in content, without the class or any added properties. */
  readonly base: Layout;
  readonly shapes: { readonly names: readonly string[]; readonly layout: Layout }[];
  /** Each base layout, with the class added, and with properties too. */
  readonly wrapped: Map<Layout, { readonly bare: Layout; readonly withProperties: Layout }>;
}

/** Picks layouts for the values of one column. Values that can be stored together get the very same one. */
export class LayoutPicker {
  readonly #classes: ClassRegistry;
  #families: Map<object | null, Family> | undefined;
  #lastFamily: Family | undefined;
  #examined = 0;
  #model: Model | undefined;

  constructor(classes: ClassRegistry) {
    this.#classes = classes;
  }

  /** Gives the value's layout, or undefined if the value cannot be stored. */
  pick(value: unknown): Layout | undefined {
    if (typeof value === "object") return value === null ? layouts.NULLS : this.#pickForObject(value);
    if (typeof value === "string") return layouts.STRINGS;
    if (typeof value === "number") return layouts.NUMBERS;
    if (typeof value === "boolean") return layouts.BOOLEANS;
    if (typeof value === "bigint") return layouts.BIGINTS;
    return value === undefined ? layouts.UNDEFINEDS : undefined;
  }

  #pickForObject(value: object): Layout | undefined {
    const model = this.#model;
    // Numbered properties are no part of a hidden class, so an object's are counted.
    const isLikeModel = model !== undefined && hiddenClasses.areSame(value, model.value);
    if (isLikeModel && (model.fields === undefined || Object.keys(value).length === model.fields)) return model.layout;
    const layout = this.#examine(value);
    if (layout !== undefined && ++this.#examined === EXAMINED_BEFORE_MODEL) this.#model = modelOf(value, layout);
    return layout;
  }

  #examine(value: object): Layout | undefined {
    if (Array.isArray(value) && value.constructor === Array && isBareArray(value)) {
      return symbolKeyOf(value) === undefined ? layouts.ARRAYS : undefined;
    }
    const family = this.#familyOf(value);
    if (family === undefined || symbolKeyOf(value) !== undefined) return undefined;
    return (family.kind === "object" ? shapeLayout(value, family) : undefined) ?? generalLayout(value, family);
  }

  #familyOf(value: object): Family | undefined {
    const prototype: object | null = Object.getPrototypeOf(value);
    if (this.#lastFamily?.prototype === prototype) return this.#lastFamily;
    this.#families ??= new Map();
    let family = this.#families.get(prototype);
    if (family === undefined) {
      if (typeRefusal(value, this.#classes) !== undefined) return undefined;
      const type = typeOfPrototype(prototype);
      const codec = type.isInstance ? this.#classes.codecOf(prototype as object) : undefined;
      const base = prototype === null ? layouts.BARE_OBJECTS : baseLayout(type, codec);
      family = { prototype, kind: type.kind, codec, base, shapes: [], wrapped: new Map() };
      this.#families.set(prototype, family);
    }
    this.#lastFamily = family;
    return family;
  }
}

function modelOf(value: object, layout: Layout): Model | undefined {
  if (!hiddenClasses.isTelling(value)) return undefined;
  if (layout === layouts.ARRAYS) return { value, layout };
  if (Object.getPrototypeOf(value) !== Object.prototype) return undefined;
  // Numbered properties are listed first.
  const names = Object.keys(value);
  return /^\d/.test(names[0] ?? "") ? undefined : { value, layout, fields: names.length };
}

function shapeLayout(value: object, { prototype, shapes, codec }: Family): Layout | undefined {
  if (prototype === null) return undefined;
  const names = Object.keys(value);
  if (names.length > MAX_FIELDS || names.length !== Object.getOwnPropertyNames(value).length) return undefined;
  for (const shape of shapes) {
    if (sameNames(shape.names, names)) return shape.layout;
  }
  if (shapes.length === MAX_SHAPES) return undefined;
  const layout = layouts.structLayout(names, codec);
  shapes.push({ names, layout });
  return layout;
}

function sameNames(a: readonly string[], b: readonly string[]): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) {
    if (a[index] !== b[index]) return false;
  }
  return true;
}

function generalLayout(value: object, family: Family): Layout {
  const { kind, codec } = family;
  let base = family.base;
  if (kind === "array" && hasHoles(value as unknown[])) base = layouts.HOLES;
  if (kind === "map" && value instanceof ValueMap) base = layouts.VALUE_MAPS;

  let wrapped = family.wrapped.get(base);
  if (wrapped === undefined) {
    const bare = codec === undefined || kind === "object" ? base : layouts.subclassLayout(base, codec);
    wrapped = { bare, withProperties: layouts.withProperties(bare, kind) };
    family.wrapped.set(base, wrapped);
  }
  return extraNames(value, kind).length === 0 ? wrapped.bare : wrapped.withProperties;
}

function baseLayout(type: ValueType, codec: ClassCodec | undefined): Layout {
  const { kind, builtIn } = type;
  switch (kind) {
    case "array":
      return layouts.ARRAYS;
    case "map":
      return layouts.MAPS;
    case "set":
      return layouts.SETS;
    case "date":
      return type === PRECISE_DATE ? layouts.PRECISE_DATES : layouts.DATES;
    case "regexp":
      return layouts.REGEXPS;
    case "url":
      return layouts.URLS;
    case "bytes":
      return layouts.bytesLayout(builtIn);
    case "error":
      return layouts.errorLayout(builtIn);
    default:
      return layouts.structLayout([], codec);
  }
}
