import type { AnyNode } from "acorn";
import type { Alias } from "../graph/rebuild.ts";
import { isStatement } from "../packages/package-set-up.ts";
import { type CallSyntax, isFunction, mentionsOf, type SyntaxTree } from "../syntax/syntax-tree.ts";
import { RESULT, type Use, usesOf } from "../syntax/uses.ts";

/** Called for their effect on something else, or to check a value. */
const LEAVES_UNCHANGED =
  /^(parse\w*|safeParse\w*|validate\w*|assert\w*|send|query|then|catch|finally|forEach|destroy|close|end|log|trace|debug|info|warn|error)$/;
const CHANGES = /^(push|unshift|splice|use|on|once|register\w*|(add|set|remove)([A-Z]\w*)?|delete|clear)$/;

/**
 * Code that may give a constant's object another state than its declaration did. Assignments to the variable that
 * stand before the offset `madeAt`, in the function that declares it, do not count.
 */
export function findLaterChange({ script, variable, path }: Alias, madeAt: number): AnyNode | undefined {
  const { tree } = script;
  const declarer = variable.scope.variableScope.block as AnyNode;
  const uses = usesOf(tree, mentionsOf(variable)).filter((use) => path.every((key, index) => use.path[index] === key));
  return uses.find((use) => {
    const isEarlier =
      use.node.end < madeAt && ([...tree.ancestorsOf(use.node)].find(isFunction) ?? tree.program) === declarer;
    return (
      !isEarlier &&
      !use.path.includes(RESULT) &&
      use.path.length >= path.length &&
      mayChange(tree, use, use.path.length > path.length)
    );
  })?.node;
}

function mayChange(tree: SyntaxTree, { kind, node, path }: Use, isInside: boolean): boolean {
  if (kind === "write") return true;
  if (kind === "read") return false;
  const call = tree.parentOf(node) as CallSyntax;
  if (kind === "argument")
    return call.arguments[0] === node && /^Object\.(assign|definePropert)/.test(tree.textOf(call.callee));
  if (!isInside) return false;

  const method = path.at(-1) ?? "";
  // A result that is kept is taken for a new object, as `schema.extend(...)` and `date.add(...)` give.
  let chain: AnyNode = call;
  while (
    /^(Member|Call|Chain)Expression$/.test(tree.parentOf(chain).type) &&
    tree.parentOf(chain).start === chain.start
  ) {
    chain = tree.parentOf(chain);
  }
  if (!isStatement(tree, chain)) return false;
  return chain === call ? !LEAVES_UNCHANGED.test(method) : CHANGES.test(method);
}
