import type { AnyNode } from "acorn";
import { inspectFunction } from "../runtime/inspector.ts";
import { descendants, isCall, keyOf, parseScript, type SyntaxTree } from "../syntax/syntax-tree.ts";

/** None of these globals changes a value that it is given. */
const READING_GLOBALS = new Set(["Math", "Number", "String", "Boolean", "undefined", "NaN", "Infinity"]);

/** No built-in type that a record may hold has a method of one of these names that changes anything. */
const READING_METHODS = new Set(
  `at get has includes indexOf lastIndexOf find findIndex findLast some every map flatMap filter reduce slice concat
  join keys values entries toSorted toReversed startsWith endsWith split trim toLowerCase toUpperCase toFixed getTime
  toISOString abs min max floor ceil round sqrt log exp pow`.split(/\s+/),
);

/**
 * Whether a function's text proves that it changes no record made of built-in types. Workers then need not copy what
 * they give it. Whatever the text leaves open counts as a change.
 */
export function isReadOnly(value: unknown): boolean {
  if (typeof value !== "function") return typeof value !== "object";
  const tree = treeOf(value);
  if (!tree) return false;
  const nodes = [...descendants(tree.program)];
  if (!nodes.every((node) => onlyReads(node, tree))) return false;
  if (!nodes.some(isCall)) return true;
  // A captured object may have a method of any name, and a captured variable may hide a global.
  const names = tree.freeIdentifiers.map(({ name }) => name);
  if (!names.every((name) => READING_GLOBALS.has(name))) return false;
  return names.length === 0 || !inspectFunction(value).scopes.some((scope) => names.some((name) => name in scope));
}

/** The text of a method, or of a bound or native function, is no expression. */
function treeOf(fn: object): SyntaxTree | undefined {
  try {
    return parseScript(`(${Function.prototype.toString.call(fn)})`, false);
  } catch {
    return undefined;
  }
}

function onlyReads(node: AnyNode, tree: SyntaxTree): boolean {
  const isLocal = (target: AnyNode): boolean => target.type === "Identifier" && tree.variableOf(target) !== undefined;
  switch (node.type) {
    case "AssignmentExpression":
      return isLocal(node.left);
    case "UpdateExpression":
      return isLocal(node.argument);
    case "ForInStatement":
    case "ForOfStatement":
      return node.left.type === "VariableDeclaration";
    case "UnaryExpression":
      return node.operator !== "delete";
    case "CallExpression": {
      const { callee } = node;
      if (callee.type === "Identifier") return !isLocal(callee) && READING_GLOBALS.has(callee.name);
      return callee.type === "MemberExpression" && READING_METHODS.has(keyOf(callee.property, callee.computed) ?? "");
    }
    default:
      return !["NewExpression", "TaggedTemplateExpression", "ImportExpression", "ThisExpression"].includes(node.type);
  }
}
