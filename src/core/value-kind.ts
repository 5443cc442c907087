import { URL } from "node:url";
import { isPreciseDatePrototype } from "./precise-date.ts";

/** How many containers deep a record or a key may be. Keeps every recursive walk well inside the stack. */
export const MAX_NESTING = 500;

export type ValueKind =
  | "object"
  | "array"
  | "map"
  | "set"
  | "date"
  | "bytes"
  | "regexp"
  | "url"
  | "error"
  /** The value keeps its state where nothing can read it, as a promise, a WeakMap or an iterator does. */
  | "opaque";

/** What a prototype says about the objects that have it. Built-ins of another realm count as built-ins. */
export interface ValueType {
  readonly kind: ValueKind;
  /** The built-in that these objects are, or extend. */
  readonly builtIn: string;
  /** The prototype is a class's rather than the built-in's own. */
  readonly isInstance: boolean;
  readonly name: string;
}

const NAMES_BY_KIND = {
  object: /^Object$/,
  array: /^Array$/,
  map: /^Map$/,
  set: /^Set$/,
  date: /^Date$/,
  bytes: /^(Buffer|ArrayBuffer|DataView|(Big)?(Int|Uint|Float)\d+(Clamped)?Array)$/,
  regexp: /^RegExp$/,
  url: /^URL$/,
  error: /^(Eval|Range|Reference|Syntax|Type|URI|Aggregate)?Error$/,
} as const;

const NATIVE_CONSTRUCTOR = /^function (\w+)\(\) \{\s*\[native code\]\s*\}$/;
const PLAIN: ValueType = { kind: "object", builtIn: "Object", isInstance: false, name: "Object" };
/** `PreciseDate` counts as a built-in, since every process has the class and none needs it sent. */
export const PRECISE_DATE: ValueType = { kind: "date", builtIn: "Date", isInstance: false, name: "PreciseDate" };
const typesByPrototype = new WeakMap<object, ValueType>();

export function typeOfObject(value: object): ValueType {
  return typeOfPrototype(Object.getPrototypeOf(value));
}

export function typeOfPrototype(prototype: object | null): ValueType {
  if (prototype === Object.prototype || prototype === null) return PLAIN;
  let type = typesByPrototype.get(prototype);
  if (type === undefined) {
    type = classify(prototype);
    typesByPrototype.set(prototype, type);
  }
  return type;
}

function classify(prototype: object): ValueType {
  if (isPreciseDatePrototype(prototype)) return PRECISE_DATE;
  const builtIn = builtInName(prototype);
  if (builtIn !== undefined) {
    const match = Object.entries(NAMES_BY_KIND).find(([, names]) => names.test(builtIn));
    return { kind: (match?.[0] ?? "opaque") as ValueKind, builtIn, isInstance: false, name: builtIn };
  }
  const parent = typeOfPrototype(Object.getPrototypeOf(prototype));
  return { ...parent, isInstance: true, name: constructorOf(prototype)?.name || "(anonymous)" };
}

function builtInName(prototype: object): string | undefined {
  if (prototype === Buffer.prototype) return "Buffer";
  if (prototype === URL.prototype) return "URL";
  if (constructorOf(prototype) !== undefined) return NATIVE_CONSTRUCTOR.exec(constructorSource(prototype))?.[1];
  // Iterators and generators have a tag but no constructor.
  const tag: unknown = Object.getOwnPropertyDescriptor(prototype, Symbol.toStringTag)?.value;
  return typeof tag === "string" ? tag : undefined;
}

function constructorOf(prototype: object): { name: string } | undefined {
  const found: unknown = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
  return typeof found === "function" ? found : undefined;
}

/** The text of the class that this prototype belongs to; empty when it has none. */
export function constructorSource(prototype: object): string {
  const found = constructorOf(prototype);
  return found === undefined ? "" : Function.prototype.toString.call(found);
}

/** Names a value's type for a message, never its content: "a function", "a Promise". */
export function describeType(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value !== "object") return `a ${typeof value}`;
  const type = typeOfObject(value);
  if (type.isInstance) return `an instance of ${type.name}`;
  if (type.kind === "object") return "a plain object";
  return `${/^[AEIO]/.test(type.name) ? "an" : "a"} ${type.name}`;
}

/** The memory of a value whose kind is "bytes", not a copy. */
export function bytesOf(value: object): Uint8Array {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return new Uint8Array(value as ArrayBuffer);
}

export function isObject(value: unknown): value is object {
  return typeof value === "function" || (typeof value === "object" && value !== null);
}
