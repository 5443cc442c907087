import { HibanaError } from "./errors.ts";
import { MAX_NESTING, typeOfObject } from "./value-kind.ts";

// An object that is reached by several paths is stored, copied, hashed and compared once for each path. So thirty
// objects that each refer twice to the next stand for a billion values.

/** A value is refused when it expands to more values than this, and also to more than the factor times its own. */
const MAX_EXPANDED_VALUES = 10_000_000;
const MAX_EXPANSION_FACTOR = 1000;

/** A smaller part is cheaper to count again than to remember. */
const FEWEST_VALUES_REMEMBERED = 64;
/** Text and bytes count as one value for each run of this length. */
const BYTES_PER_VALUE = 64;
/** Listing the values of a longer array would box every number in it. */
const LONGEST_LISTED_ARRAY = 1024;
/** A walk of fewer objects is over too soon to be worth a check. */
const STEPS_BEFORE_CHECK = 256;

/** Gives the values of an instance's `#fields`. */
export type PrivateFieldReader = (instance: object) => readonly unknown[];

/**
 * Throws if a value's shared references would expand past the limit. The time taken follows the value's size in memory.
 * `failure` starts the message, as in "Cannot store record[3]". Cycles and deep nesting are left to the caller.
 */
export function checkExpansion(root: unknown, failure: string, privateFieldsOf?: PrivateFieldReader): void {
  const counts = new Map<object, number>();
  const ancestors = new Set<object>();
  let visited = 0;
  let isTooDeep = false;

  function expandedCount(value: unknown): number {
    if (typeof value !== "object" || value === null) {
      const count = typeof value === "string" ? 1 + Math.floor(value.length / BYTES_PER_VALUE) : 1;
      visited += count;
      return count;
    }
    const known = counts.get(value);
    visited++;
    if (known !== undefined) return known;
    if (ancestors.has(value) || ancestors.size > MAX_NESTING) isTooDeep = true;
    ancestors.add(value);
    let count = ArrayBuffer.isView(value) ? Math.floor(value.byteLength / BYTES_PER_VALUE) : 0;
    visited += count++;
    for (const part of partsOf(value, privateFieldsOf)) {
      if (isTooDeep) return 0;
      count += expandedCount(part);
      if (count > MAX_EXPANDED_VALUES && count > MAX_EXPANSION_FACTOR * visited) throw tooExpanded(failure);
    }
    ancestors.delete(value);
    if (count >= FEWEST_VALUES_REMEMBERED) counts.set(value, count);
    return count;
  }

  expandedCount(root);
}

/** Keeps the check off the hot path of a recursive walk: it runs only once a walk has grown long. */
export class ExpansionGuard {
  readonly #failure: string;
  readonly #privateFieldsOf: PrivateFieldReader | undefined;
  #root: unknown;
  #steps = 0;

  constructor(failure: string, privateFieldsOf?: PrivateFieldReader) {
    this.#failure = failure;
    this.#privateFieldsOf = privateFieldsOf;
  }

  /** Call it for each object that the walk enters. A depth of 0 starts a new walk. */
  enter(object: object, depth: number): void {
    if (depth === 0) {
      this.#root = object;
      this.#steps = 0;
    } else if (++this.#steps === STEPS_BEFORE_CHECK) {
      checkExpansion(this.#root, this.#failure, this.#privateFieldsOf);
    }
  }
}

function partsOf(value: object, privateFieldsOf: PrivateFieldReader | undefined): readonly unknown[] {
  const { kind, isInstance } = typeOfObject(value);
  if (kind === "bytes") return [];
  const parts = ownParts(value);
  if (kind !== "map" && kind !== "set" && !isInstance) return parts;
  return [
    ...parts,
    ...(kind === "map" ? Map.prototype.keys.call(value) : []),
    ...(kind === "map" ? Map.prototype.values.call(value) : []),
    ...(kind === "set" ? Set.prototype.values.call(value) : []),
    ...((isInstance && privateFieldsOf?.(value)) || []),
  ];
}

function ownParts(value: object): readonly unknown[] {
  if (!Array.isArray(value)) return Object.getOwnPropertyNames(value).map((name) => Reflect.get(value, name));
  const isLongAndDense = value.length > LONGEST_LISTED_ARRAY && value.length >>> 1 in value;
  return isLongAndDense ? value : Object.values(value);
}

function tooExpanded(failure: string): HibanaError {
  return new HibanaError(
    "BAD_VALUE",
    `${failure}: it is too large, because its shared references would expand to more than ` +
      `${MAX_EXPANDED_VALUES.toLocaleString("en-US")} values. Keep each shared object once, and refer to it by an id.`,
  );
}
