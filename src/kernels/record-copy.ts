import { hiddenClasses } from "../codec/hidden-class.ts";
import { extraNames, isBareArray } from "../codec/own-properties.ts";
import { typeRefusal } from "../codec/refusal.ts";
import { cloneValue } from "../codec/value.ts";
import type { ClassRegistry } from "../core/class-registry.ts";
import { hasCode } from "../core/errors.ts";
import { dateAt, extraNanosecondsOf } from "../core/precise-date.ts";
import { typeOfObject } from "../core/value-kind.ts";

/** Gives a value that a function may change without changing the original. */
export type Copy = (value: unknown) => unknown;

/** Searching a list this short is quicker than keeping a Map. */
const MOST_PARTS_SEARCHED = 16;
/** V8 has one hidden class for each of these kinds of array: of objects, integers or fractions, with or without holes. */
const PLAIN_ARRAYS = [[null], [0], [0.5], new Array(1).fill(null), new Array(1).fill(0), new Array(1).fill(0.5)];

const { hasOwnProperty: isOwn } = Object.prototype;

/** Arrays come in runs of one kind. */
let lastKind = PLAIN_ARRAYS[0];

/**
 * Makes deep copies of records, many times faster than the codec would. A part that a record reaches twice is copied
 * once, so cycles are kept and the time is linear. A part that cannot be stored, such as a function or a socket, cannot
 * be copied either, and stays as it is.
 */
export function copierFor(classes: ClassRegistry): Copy {
  return (value) => {
    if (typeof value !== "object" || value === null) return value;
    const copy = shallowCopy(value, classes);
    if (copy === undefined) return copyWhole(value, classes);
    return isFlat(copy) ? copy : new DeepCopy(classes, value, copy).finish();
  };
}

/** Whether a shallow copy is all that is needed, as it is for most records. */
function isFlat(copy: object): boolean {
  if (Array.isArray(copy)) {
    for (let index = 0; index < copy.length; index++) if (typeof copy.at(index) === "object") return false;
    return true;
  }
  for (const name in copy) if (typeof (copy as Record<string, unknown>)[name] === "object") return false;
  return !(copy instanceof Map || copy instanceof Set);
}

/** Whether an array is known to have no named properties. */
export function isPlainArray(array: readonly unknown[]): boolean {
  if (hiddenClasses.areSame(array, lastKind)) return true;
  const kind = PLAIN_ARRAYS.find((sample) => hiddenClasses.areSame(array, sample));
  lastKind = kind ?? lastKind;
  return kind !== undefined || isBareArray(array);
}

class DeepCopy {
  readonly #classes: ClassRegistry;
  /** Each part that has been met, followed by its copy. */
  #parts?: object[];
  #copies?: Map<object, object>;
  /** The copies that still hold their originals' parts. Recursion would overflow the stack on a long chain. */
  #shallow?: object[];
  readonly #root: object;
  readonly #rootCopy: object;

  /** `rootCopy` is a shallow copy of `root`. */
  constructor(classes: ClassRegistry, root: object, rootCopy: object) {
    this.#classes = classes;
    this.#root = root;
    this.#rootCopy = rootCopy;
  }

  finish(): object {
    const copy = this.#rootCopy;
    for (let next: object | undefined = copy; next !== undefined; next = this.#shallow?.pop()) this.#deepen(next);
    return copy;
  }

  #deepen(copy: object): void {
    if (Array.isArray(copy)) {
      for (let index = 0; index < copy.length; index++) {
        // As in `keyOfPair`, `at` leaves an array of numbers unboxed.
        const element = copy.at(index);
        if (typeof element === "object" && element !== null) copy[index] = this.#copyOf(element);
      }
    } else if (copy instanceof Map) {
      const entries = [...copy];
      copy.clear();
      for (const [key, member] of entries) copy.set(this.#copyOfAny(key), this.#copyOfAny(member));
    } else if (copy instanceof Set) {
      const members = [...copy];
      copy.clear();
      for (const member of members) copy.add(this.#copyOfAny(member));
    } else {
      const fields = copy as Record<string, unknown>;
      for (const name in fields) {
        const field = fields[name];
        if (typeof field === "object" && field !== null && Object.hasOwn(fields, name)) {
          fields[name] = this.#copyOf(field);
        }
      }
    }
  }

  #copyOfAny(value: unknown): unknown {
    return typeof value === "object" && value !== null ? this.#copyOf(value) : value;
  }

  #copyOf(part: object): object {
    const known = this.#knownCopyOf(part);
    if (known !== undefined) return known;
    const shallow = shallowCopy(part, this.#classes);
    const copy = shallow ?? copyWhole(part, this.#classes);
    this.#remember(part, copy);
    this.#shallow ??= [];
    if (shallow !== undefined) this.#shallow.push(shallow);
    return copy;
  }

  #knownCopyOf(part: object): object | undefined {
    if (part === this.#root) return this.#rootCopy;
    const parts = this.#parts ?? [];
    for (let index = 0; index < parts.length; index += 2) {
      if (parts[index] === part) return parts[index + 1];
    }
    return this.#copies?.get(part);
  }

  #remember(part: object, copy: object): void {
    this.#parts ??= [];
    if (this.#parts.length < 2 * MOST_PARTS_SEARCHED) {
      this.#parts.push(part, copy);
    } else {
      this.#copies ??= new Map();
      this.#copies.set(part, copy);
    }
  }
}

/** Gives nothing for a value that is more than its elements or enumerable fields. */
function shallowCopy(value: object, classes: ClassRegistry): object | undefined {
  // A hidden class says what the prototype is too, and V8 leaves optimized code to answer either question.
  if (Array.isArray(value) && hiddenClasses.areSame(value, lastKind)) return value.slice();
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) return isPlainArray(value as unknown[]) ? (value as unknown[]).slice() : undefined;
  if (prototype === Object.prototype) return hasHiddenFields(value) ? undefined : { ...value };
  if (prototype === Map.prototype) return hasFields(value) ? undefined : new Map(value as Map<unknown, unknown>);
  if (prototype === Set.prototype) return hasFields(value) ? undefined : new Set(value as Set<unknown>);
  if (typeOfObject(value).kind !== "object" || hasHiddenFields(value)) return undefined;
  const codec = prototype && classes.codecOf(prototype);
  return prototype === null || (codec && !codec.privateFields)
    ? Object.setPrototypeOf({ ...value }, prototype)
    : undefined;
}

function copyWhole(value: object, classes: ClassRegistry): object {
  const { kind, isInstance } = typeOfObject(value);
  if (!isInstance && value instanceof Date && Object.keys(value).every((name) => name === "extraNanoseconds")) {
    return dateAt(value.getTime(), extraNanosecondsOf(value));
  }
  if (!isInstance && kind === "bytes" && extraNames(value, kind).length === 0) {
    if (Buffer.isBuffer(value)) return Buffer.from(value);
    if ("slice" in value) return (value as Uint8Array).slice();
  }
  if (typeRefusal(value, classes) !== undefined) return value;
  try {
    return cloneValue(value, classes);
  } catch (error) {
    if (hasCode(error, "BAD_VALUE")) return value;
    throw error;
  }
}

function hasFields(value: object): boolean {
  return Object.keys(value).length > 0;
}

function hasHiddenFields(value: object): boolean {
  // Unlike `Object.keys`, this loop makes no list. V8 drops the call to `hasOwnProperty` from it.
  let fields = 0;
  for (const name in value) if (isOwn.call(value, name)) fields++;
  return Object.getOwnPropertyNames(value).length !== fields;
}
