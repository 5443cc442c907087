import type { AnyNode } from "acorn";
import { descendants, isFunction } from "../syntax/syntax-tree.ts";
import type { ShippedCode } from "./shipped-code.ts";

/** Whether a function can return nothing but a literal such as `[key, value]`, which has no named properties. */
export function returnsPairLiterals({ syntax, tree }: ShippedCode): boolean {
  if (syntax.body.type !== "BlockStatement") return isPairLiteral(syntax.body);
  const isOwn = (node: AnyNode): boolean => [...tree.ancestorsOf(node)].find(isFunction) === syntax;
  return [...descendants(syntax.body)].every(
    (node) => node.type !== "ReturnStatement" || !isOwn(node) || isPairLiteral(node.argument),
  );
}

function isPairLiteral(node: AnyNode | null | undefined): boolean {
  if (node?.type !== "ArrayExpression" || node.elements.length !== 2) return false;
  return node.elements.every((element) => element !== null && element.type !== "SpreadElement");
}
