import { HibanaError } from "./errors.ts";
import { extraNanosecondsOf } from "./precise-date.ts";
import { privateFieldsOfKey } from "./private-fields.ts";
import { ExpansionGuard } from "./shared-references.ts";
import { bytesOf, describeType, MAX_NESTING, type ValueType } from "./value-kind.ts";

/** What makes an object the key that it is. Hash and equality both go by this, so they cannot disagree. */
export interface KeyParts {
  /** Keys of different families are never equal. */
  readonly family: string;
  readonly ordered: ArrayLike<unknown>;
  readonly unordered: readonly unknown[];
}

const NONE: readonly unknown[] = [];

/** Plain arrays and plain objects are common enough that callers walk them directly. */
export function keyParts(key: object, type: ValueType): KeyParts {
  const parts = builtInParts(key, type);
  if (!type.isInstance) return parts;
  const names = Object.getOwnPropertyNames(key).filter((name) => type.kind !== "error" || name !== "stack");
  const fields = [...names.sort(), ...Object.getOwnPropertySymbols(key)];
  const values = fields.map((field) => Reflect.get(key, field));
  return { ...parts, ordered: [Array.from(parts.ordered), fields, values, privateFieldsOfKey(key)] };
}

function builtInParts(key: object, type: ValueType): KeyParts {
  switch (type.kind) {
    case "object":
      return inOrder("Object", NONE);
    case "array":
      return inOrder("Array", key as unknown[]);
    case "date":
      return inOrder("Date", timeParts(key as Date));
    case "bytes":
      return inOrder(bytesFamily(type), elementsOf(key));
    case "regexp":
    case "url":
      return inOrder(type.builtIn, [String(key)]);
    case "error":
      return inOrder(type.builtIn, [(key as Error).message, (key as Error).cause, { ...key }]);
    case "map":
    case "set":
      return { family: type.builtIn, ordered: NONE, unordered: Array.from(key as Iterable<unknown>) };
    case "opaque":
      throw unsupportedKey(key);
  }
}

/** A whole millisecond has one part, whatever the date's class: stored partitions were placed by that hash. */
function timeParts(date: Date): number[] {
  const extra = extraNanosecondsOf(date);
  return extra === 0 ? [date.getTime()] : [date.getTime(), extra];
}

function inOrder(family: string, ordered: ArrayLike<unknown>): KeyParts {
  return { family, ordered, unordered: NONE };
}

/** A Buffer meets a Uint8Array with the same bytes. */
export function bytesFamily(type: ValueType): string {
  return type.builtIn === "Buffer" ? "Uint8Array" : type.builtIn;
}

export function elementsOf(bytes: object): ArrayLike<number | bigint> {
  return "length" in bytes ? (bytes as ArrayLike<number | bigint>) : bytesOf(bytes);
}

export function unsupportedKey(key: unknown): HibanaError {
  const remedy = key instanceof Promise ? "Await it in an async map first." : "Key by plain data instead.";
  return new HibanaError("BAD_VALUE", `A key cannot be or hold ${describeType(key)}. ${remedy}`);
}

/** Each walk of keys has its own guard, since comparing two keys may hash their members. */
export function keyGuard(): ExpansionGuard {
  return new ExpansionGuard("Cannot use a value as a key", privateFieldsOfKey);
}

export function checkKeyDepth(depth: number): void {
  if (depth < MAX_NESTING) return;
  throw new HibanaError(
    "BAD_VALUE",
    `A key is circular, or nested more than ${MAX_NESTING} levels deep. Key by a flatter value, such as an id.`,
  );
}
