import type { AnyNode } from "acorn";
import { descendants, isCall, keyOf, type SyntaxTree } from "../syntax/syntax-tree.ts";
import type { ShippedCode } from "./shipped-code.ts";

/** None of these globals changes a value that it is given. */
const READING_GLOBALS = new Set(["Math", "Number", "String", "Boolean", "undefined", "NaN", "Infinity"]);

/** No built-in type that a record may hold has a method of one of these names that changes anything. */
export const READING_METHODS: ReadonlySet<string> = new Set(
  `at get has includes indexOf lastIndexOf find findIndex findLast some every map flatMap filter reduce slice concat
  join keys values entries toSorted toReversed startsWith endsWith split trim toLowerCase toUpperCase toFixed getTime
  toISOString abs min max floor ceil round sqrt log exp pow`.split(/\s+/),
);

/**
 * Whether a function's text proves that it changes no record made of built-in types. Workers then need not copy what
 * they give it. Whatever the text leaves open counts as a change.
 */
export function isReadOnly(code: ShippedCode): boolean {
  const { tree } = code;
  const nodes = [...descendants(code.syntax)];
  if (!nodes.every((node) => onlyReads(node, tree))) return false;
  if (!nodes.some(isCall)) return true;
  // A captured object may have a method of any name, and a captured variable may hide a global.
  return tree.freeIdentifiers.every(({ name }) => READING_GLOBALS.has(name) && code.isGlobal(name));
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
