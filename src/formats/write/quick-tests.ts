// Tests for generated code. Each passes only what the rules in leaf-types.ts and fit-schema.ts would, and does so in a
// few instructions. What fails one is not refused, but handed to those rules.
import { keysTest } from "../../codec/generated-code.ts";
import type { LeafType } from "../../plan/save.ts";

export type QuickKind = "string" | "boolean" | "number" | "bigint" | "date";

/** A decimal of up to this many digits is what its nearest double prints as. */
const DOUBLE_DIGITS = 15;
/** The greatest power of ten that a double holds exactly. */
const EXACT_SCALE = 22;
/** Within this many milliseconds of 1970, a count of microseconds is a safe integer. */
const SAFE_MS = 9e12;

/** Gives an expression that is true only if `value` is of this kind and the type holds it exactly. */
export function quickTest(type: LeafType, kind: QuickKind): string {
  const fits = fitTest(type, kind);
  if (fits === undefined) return "false";
  return `${kind === "date" ? "value instanceof Date" : `typeof value === "${kind}"`} && ${fits}`;
}

function fitTest(type: LeafType, kind: QuickKind): string | undefined {
  switch (`${kind} in ${type.kind}`) {
    case "string in string":
    case "string in enum":
    case "boolean in boolean":
      return "true";
    case "date in day":
      return "value.getTime() % 86400000 === 0 && value.extraNanoseconds === undefined";
  }
  if (type.kind === "timestamp" && kind === "date") {
    const step = type.unit === "ms" ? 1_000_000 : type.unit === "us" ? 1000 : 1;
    return `Math.abs(value.getTime()) < ${SAFE_MS} && (value.extraNanoseconds ?? 0) % ${step} === 0`;
  }
  if (type.kind === "bigint" && kind === "bigint") {
    return `BigInt.${type.isSigned ? "asIntN" : "asUintN"}(64, value) === value`;
  }
  return kind === "number" ? numberTest(type) : undefined;
}

function numberTest(type: LeafType): string | undefined {
  switch (type.kind) {
    case "number":
      return { 64: "true", 32: "Math.fround(value) === value", 16: undefined }[type.bits];
    case "integer":
    case "bigint": {
      const limit = 2 ** ((type.bits ?? 64) - (type.isSigned ? 1 : 0));
      return `Number.isSafeInteger(value) && value >= ${type.isSigned ? -limit : 0} && value < ${limit}`;
    }
    case "decimal": {
      if (type.scale > EXACT_SCALE) return undefined;
      const unscaled = `Math.round(value * 1e${type.scale})`;
      const limit = `1e${Math.min(type.precision, DOUBLE_DIGITS)}`;
      return `${unscaled} / 1e${type.scale} === value && Math.abs(${unscaled}) < ${limit}`;
    }
    default:
      return undefined;
  }
}

/** Gives an expression for a function that is true only of a plain object with just these fields, in this order. */
export function shapeTest(names: readonly string[]): string {
  // Once it has read a field, V8 knows the row's prototype without a call.
  return `((hasKeys) => (row) =>
    typeof row === "object" && row !== null && row.constructor === Object &&
    Object.getPrototypeOf(row) === Object.prototype && hasKeys(row))(${keysTest(names)})`;
}
