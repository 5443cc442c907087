import { hashKey } from "./key-hash.ts";
import { checkKeyDepth, keyGuard, keyParts, unsupportedKey } from "./key-parts.ts";
import { typeOfObject } from "./value-kind.ts";

const guard = keyGuard();

/**
 * Whether two keys are the same by value. `NaN` meets `NaN`, `0` meets `-0` and `5` meets `5n`. The order of an
 * object's fields and of a Map's or Set's entries does not count. Instances must be of the same class.
 */
export function keysEqual(a: unknown, b: unknown): boolean {
  if (typeof a === "string") return a === b;
  return equal(a, b, 0);
}

function equal(a: unknown, b: unknown, depth: number): boolean {
  if (typeof a === "string") return a === b;
  if (typeof a === "number" && typeof b === "number") return a === b || (Number.isNaN(a) && Number.isNaN(b));
  if (typeof a === "object" && typeof b === "object" && a !== null && b !== null) return objectsEqual(a, b, depth);
  if (typeof a === "function" || typeof a === "symbol") throw unsupportedKey(a);
  if (typeof b === "function" || typeof b === "symbol") throw unsupportedKey(b);
  // biome-ignore lint/suspicious/noDoubleEquals: compares a number with a bigint exactly
  return isNumeric(a) && isNumeric(b) ? a == b : a === b;
}

function isNumeric(value: unknown): boolean {
  return typeof value === "number" || typeof value === "bigint";
}

function objectsEqual(a: object, b: object, depth: number): boolean {
  checkKeyDepth(depth);
  guard.enter(a, depth);
  if (Array.isArray(a) && Array.isArray(b) && a.constructor === Array && b.constructor === Array) {
    return sequencesEqual(a, b, depth + 1);
  }
  const typeA = typeOfObject(a);
  const typeB = typeOfObject(b);
  if (typeA.isInstance || typeB.isInstance) {
    if (typeA !== typeB) return false;
  } else if (typeA.kind === "object" && typeB.kind === "object") {
    return fieldsEqual(a as Record<string, unknown>, b as Record<string, unknown>, depth + 1);
  }
  const partsA = keyParts(a, typeA);
  const partsB = keyParts(b, typeB);
  return (
    partsA.family === partsB.family &&
    sequencesEqual(partsA.ordered, partsB.ordered, depth + 1) &&
    membersEqual(partsA.unordered, partsB.unordered, depth + 1)
  );
}

function sequencesEqual(a: ArrayLike<unknown>, b: ArrayLike<unknown>, depth: number): boolean {
  if (a.length !== b.length) return false;
  for (let index = 0; index < a.length; index++) {
    if (!equal(a[index], b[index], depth)) return false;
  }
  return true;
}

function fieldsEqual(a: Record<string, unknown>, b: Record<string, unknown>, depth: number): boolean {
  const names = Object.keys(a);
  if (names.length !== Object.keys(b).length) return false;
  return names.every((name) => Object.hasOwn(b, name) && equal(a[name], b[name], depth));
}

/** Pairs members off one to one, since a Set may hold several that are equal by value. */
function membersEqual(a: readonly unknown[], b: readonly unknown[], depth: number): boolean {
  if (a.length !== b.length) return false;
  if (a.length === 0) return true;
  const unmatched = new Map<number, unknown[]>();
  for (const member of b) {
    const hash = hashKey(member);
    const candidates = unmatched.get(hash);
    if (candidates === undefined) unmatched.set(hash, [member]);
    else candidates.push(member);
  }
  return a.every((member) => {
    const candidates = unmatched.get(hashKey(member)) ?? [];
    const match = candidates.findLastIndex((candidate) => equal(member, candidate, depth));
    if (match >= 0) candidates.splice(match, 1);
    return match >= 0;
  });
}
