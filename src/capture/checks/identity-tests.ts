import { Refusal, type Trail } from "../refusal.ts";
import type { Located } from "../runtime/closure.ts";
import { isFunction, isReassigned, splitPath } from "../syntax/syntax-tree.ts";
import { valuesAt } from "./captured-values.ts";

const REASON = "it compares with a record by identity, though each function has its own copy of it";
const REMEDY = "Compare an id or another primitive instead.";

/** Finds `(row) => row !== MISSING`. The record came from elsewhere, so it is never this function's own `MISSING`. */
export function findIdentityTest(code: Located, trail: Trail): Refusal | undefined {
  const { tree, node: fn, free } = code.facts;
  for (const [label, uses] of isFunction(fn) ? free : []) {
    for (const { node, path } of uses) {
      const test = tree.parentOf(node);
      if (test.type !== "BinaryExpression" || !/^[!=]==?$/.test(test.operator)) continue;
      const other = tree.variableOf(splitPath(test.left === node ? test.right : test.left).root);
      const isRecord = other?.defs[0]?.type === "Parameter" && other.defs[0].node === fn && !isReassigned(other);
      const found = isRecord ? code.lookUp(label) : undefined;
      const values = (typeof found === "object" && valuesAt(found.value, path)) || [];
      const isPlain = (value: object): boolean =>
        Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
      if (values.some(isPlain))
        return new Refusal({ parent: trail, label, place: () => code.placeOf(node) }, REASON, REMEDY);
    }
  }
  return undefined;
}
