import type { AnyNode } from "acorn";
import { Refusal, type Trail } from "../refusal.ts";
import { type Located, ownerOf } from "../runtime/closure.ts";
import { nameOf } from "../runtime/members.ts";
import { memberNameOf, type SyntaxTree } from "../syntax/syntax-tree.ts";
import { memberOf } from "./captured-values.ts";

const REASON = "counts on each worker by itself, so its ids would repeat";
const REMEDY = "Number the records with zipWithUniqueId or zipWithIndex, or use crypto.randomUUID().";
const UNWRAPS = /^(value|valueOf|toJSON)$/;

/** lodash keeps the count of `uniqueId` in the package itself, of which tasks get no copy. */
export function refuseUniqueId(code: Located, trail: Trail): void {
  for (const [label, uses] of code.facts.free) {
    const found = code.lookUp(label);
    if (typeof found !== "object") continue;
    for (const { path, node } of uses) {
      const steps = callsWrappedUniqueId(code.facts.tree, node)
        ? [...path.filter((step) => step !== "chain"), "uniqueId"]
        : path;
      const isNamed = steps.length === 0 ? isUniqueId(found.value) : steps.at(-1) === "uniqueId";
      const value = isNamed && steps.reduce((holder, key) => memberOf(holder, key ?? ""), found.value);
      if (typeof value !== "function" || ownerOf(value) !== "package") continue;
      const named = { parent: trail, label: steps.length === 0 ? label : "uniqueId", place: () => code.placeOf(node) };
      throw new Refusal(named, REASON, REMEDY);
    }
  }
}

/** Finds `_(x).uniqueId()` and `_.chain(x).trim().uniqueId()`. Only an explicit chain is sure to stay wrapped. */
function callsWrappedUniqueId(tree: SyntaxTree, start: AnyNode): boolean {
  const isChain = memberNameOf(start) === "chain";
  // A compiler calls an import as `(0, lodash.default)(x)`.
  const first = tree.parentOf(start).type === "SequenceExpression" ? tree.parentOf(start) : start;
  for (let callee = first; isCalled(tree, callee); ) {
    const call = tree.parentOf(callee);
    callee = tree.parentOf(call);
    const method = memberNameOf(callee);
    if (method === "uniqueId") return isCalled(tree, callee);
    if (!isChain || method === undefined || UNWRAPS.test(method)) return false;
  }
  return false;
}

function isCalled(tree: SyntaxTree, node: AnyNode): boolean {
  const parent = tree.parentOf(node);
  return parent.type === "CallExpression" && parent.callee === node;
}

function isUniqueId(value: unknown): boolean {
  return typeof value === "function" && nameOf(value) === "uniqueId";
}
