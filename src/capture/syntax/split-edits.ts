// Splitting lines is much of what many jobs do, and a worker has a quicker way than V8's. Calls are rewritten to try it
// first. The call itself stays in the code, so any other receiver gives its own result or error.
import type { AnyNode } from "acorn";
import { debugging } from "../../plan/debugging.ts";
import { SPLIT_HOOK } from "../../plan/shipped-graph.ts";
import type { Edit } from "../classes/class-source.ts";
import { fieldUsesOf } from "./split-fields.ts";
import { isInWith, keyOf, type SyntaxTree, stringOf } from "./syntax-tree.ts";

type Call = AnyNode & { type: "CallExpression" };
type MethodCall = Call & { callee: { type: "MemberExpression" } };

/** On a string, these have no effect and cannot fail. */
const TIDYING_METHODS = new Set(["trim", "trimStart", "trimEnd", "toLowerCase", "toUpperCase"]);

export function isSplitCall(node: AnyNode): node is MethodCall {
  return isMethodCall(node) && methodOf(node) === "split" && node.arguments.length === 1;
}

/**
 * Turns `line.split(" ")` into `$hibanaSplit.result(typeof line==="string"?$hibanaSplit.split(line," "):line.split(" "))`.
 * `captured` are the names that the worker declares around the code.
 */
export function splitEdits(
  tree: SyntaxTree,
  calls: readonly AnyNode[],
  captured: readonly string[],
  isUsualNumber: boolean,
): Edit[] {
  return calls.filter(isSplitCall).flatMap((call) => {
    const receiver = receiverOf(tree, call.callee.object);
    const separator = separatorOf(tree, call.arguments[0], captured);
    if (!receiver || !separator || callsUnknownMethod(tree, call)) return [];
    const uses = mayLeaveFields(call) ? fieldUsesOf(tree, call, isUsualNumber) : undefined;
    const quickCall = uses
      ? `${SPLIT_HOOK}.fields(${receiver.text},${separator},${uses.count},${uses.texts},${uses.numbers})`
      : `${SPLIT_HOOK}.split(${receiver.text},${separator})`;
    const opening = ` ${SPLIT_HOOK}.result(typeof ${receiver.variable}==="string"?${quickCall}:`;
    return [
      { start: call.start, end: call.start, text: opening },
      { start: call.end - 1, end: call.end, text: "))" },
    ];
  });
}

/** The separator must be known to be no part of a number. Someone at a debugger would look at every field. */
function mayLeaveFields(call: Call): boolean {
  return /^[^\d.-]$/.test(stringOf(call.arguments[0]) ?? "") && !debugging();
}

/** A local variable, perhaps tidied as in `line.trim()`. Nothing can tell that the variable is read twice. */
function receiverOf(tree: SyntaxTree, node: AnyNode): { variable: string; text: string } | undefined {
  if (node.type === "Identifier") return isLocal(tree, node) ? { variable: node.name, text: node.name } : undefined;
  if (!isMethodCall(node) || node.arguments.length > 0 || !TIDYING_METHODS.has(methodOf(node))) return undefined;
  const inner = receiverOf(tree, node.callee.object);
  return inner && { variable: inner.variable, text: `${inner.text}.${methodOf(node)}()` };
}

function separatorOf(tree: SyntaxTree, node: AnyNode, captured: readonly string[]): string | undefined {
  if (node.type === "Identifier") return isLocal(tree, node) || captured.includes(node.name) ? node.name : undefined;
  const separator = stringOf(node);
  // An escape, because some characters would begin a new line of code.
  return separator?.length === 1 ? `"\\u${separator.charCodeAt(0).toString(16).padStart(4, "0")}"` : undefined;
}

/** V8 quotes the code in "line.split(...).mapp is not a function", so a call that may fail like that stays as it is. */
function callsUnknownMethod(tree: SyntaxTree, call: Call): boolean {
  for (const above of tree.ancestorsOf(call)) {
    if (above.start !== call.start) break;
    if (above.type !== "CallExpression") continue;
    const name = above.callee.type === "MemberExpression" ? keyOf(above.callee.property, above.callee.computed) : "";
    if (![[], ""].some((sample) => typeof Reflect.get(Object(sample), name ?? "") === "function")) return true;
  }
  return false;
}

function isLocal(tree: SyntaxTree, identifier: AnyNode): boolean {
  return !isInWith(tree, identifier) && tree.variableOf(identifier) !== undefined;
}

function isMethodCall(node: AnyNode): node is MethodCall {
  return (
    node.type === "CallExpression" && !node.optional && node.callee.type === "MemberExpression" && !node.callee.optional
  );
}

function methodOf({ callee }: MethodCall): string {
  return keyOf(callee.property, callee.computed) ?? "";
}
