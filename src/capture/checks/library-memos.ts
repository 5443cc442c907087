// Checks the declaration of a function that a library memoized, such as `const area = _.memoize((side) => ...)`.
import type { AnyNode, CallExpression } from "acorn";
import { MEMO_HOOK } from "../../plan/shipped-graph.ts";
import { MEMO_REMEDY } from "../../plan/shipped-names.ts";
import type { Edit } from "../classes/class-source.ts";
import { importOfVariable } from "../packages/imports.ts";
import { Refusal, type Trail } from "../refusal.ts";
import type { Located } from "../runtime/closure.ts";
import { type FunctionFacts, factsOf, textOf } from "../syntax/function-facts.ts";
import { partsOfKey } from "../syntax/memo-key.ts";
import { startsWith } from "../syntax/memos.ts";
import { descendants, isFunction, splitPath } from "../syntax/syntax-tree.ts";
import { type Step, withoutNameHelper } from "../syntax/uses.ts";
import { isLibraryTable, isUsers, memberOf, valueOfName } from "./captured-values.ts";
import { insertion, MemoKeyEdits } from "./memo-key-edits.ts";
import { isRandomCode, isRepeatableValue } from "./memos.ts";

/** A part of a function's arguments: the parameter's position, then the steps inside it. */
type ArgumentPath = readonly Step[];

const LODASH_MEMO = /^lodash(-es)?[./](memoize|once)$/;

/** Refuses a false memo in a declaration, and gives the edits that let a worker check the others. */
export function checkLibraryMemos(declaration: Located, trail: Trail): Edit[] {
  const { tree, node } = declaration.facts;
  const declarator = [...descendants(node)].find((inner) => inner.type === "VariableDeclarator");
  const name = declarator ? tree.textOf(declarator.id) : trail.label;
  const keys = new MemoKeyEdits(tree);
  const edits: Edit[] = [];
  for (const call of descendants(node)) {
    if (call.type !== "CallExpression" || !call.arguments[0] || call.arguments[0].type === "SpreadElement") continue;
    const { root, path } = splitPath(call.callee);
    const isOnce = (path.at(-1) ?? tree.textOf(root)) === "once";
    const isMemo =
      call === declarator?.init
        ? isOnce || isLibraryTable(memberOf(trail.value, "cache"))
        : isLodashMemoInside(declaration, call);
    if (!isMemo) continue;
    const isProven = checkMemo(declaration, call, isOnce, trail);
    const isWhole = isProven && call === declarator?.init && isLodashMemo(declaration, call);

    const [compute, resolver] = call.arguments;
    edits.push(insertion(compute.start, ` ${MEMO_HOOK}.memoized((`));
    edits.push(insertion(compute.end, `),${JSON.stringify(name)},${isOnce},${isWhole})`));
    const inline = resolver && withoutNameHelper(resolver);
    if (inline && isFunction(inline)) keys.addJoined(resultOf(inline), name, true);
  }
  return keys.within(edits);
}

/** Finds `_.memoize(f)` in `const tools = { f: _.memoize(f) }`. Another package's `memoize` may key on all arguments. */
function isLodashMemoInside(declaration: Located, call: CallExpression): boolean {
  const { tree, node } = declaration.facts;
  const { root, path } = splitPath(call.callee);
  const owner = valueOfName(declaration, root);
  const isRunAtOnce = [...tree.ancestorsOf(call)].find(isFunction) === node;
  if (!isRunAtOnce || root.type !== "Identifier" || !/^(memoize|once)$/.test(path.at(-1) ?? "")) return false;
  // A variable that no function uses has no value to look at.
  if (owner === undefined) return path.length === 1;
  return typeof memberOf([...path.slice(0, -1), "memoize"].reduce(memberOf, owner), "Cache") === "function";
}

/** Whether the function that is called is known to keep no state but the results. */
function isLodashMemo(declaration: Located, { callee }: CallExpression): boolean {
  const { root, path } = splitPath(callee);
  const imported = root.type === "Identifier" && importOfVariable(declaration.script, declaration.variable(root.name));
  if (!imported) return false;
  const steps = [imported.specifier.replace(/\.js$/, ""), ...imported.path, ...path];
  return LODASH_MEMO.test(steps.filter((step) => step !== "default").join("."));
}

/**
 * Refuses a false memo, and gives false for one whose functions cannot be read. lodash's `memoize` keys on the first
 * argument, or on what its resolver returns, and `once` on nothing.
 */
function checkMemo(declaration: Located, call: CallExpression, isOnce: boolean, trail: Trail): boolean {
  const [compute, resolver] = call.arguments.map((argument) => functionAt(declaration, withoutNameHelper(argument)));
  if (!compute || (call.arguments.length > 1 && !resolver)) return false;
  const key = isOnce ? [] : resolver ? keyPathsOf(resolver) : [["0"]];
  const isInKey = (used: ArgumentPath): boolean => key.some((part) => startsWith(used, part));
  const mentions = [...descendants(call.arguments[0])].map((inner) => valueOfName(declaration, inner));
  const isRepeatable = !isRandomCode(compute.tree, compute.node) && mentions.every(isRepeatableValue);
  if (
    isRepeatable &&
    (key.some((part) => part.length === 0) || argumentPathsOf(compute).every(([used]) => isInKey(used)))
  )
    return true;
  throw new Refusal(trail, "remembers results that depend on more than their key", MEMO_REMEDY);
}

function functionAt(code: Located, node: AnyNode): FunctionFacts | undefined {
  if (isFunction(node)) return factsOf(code.facts.tree.textOf(node));
  const value = valueOfName(code, node);
  return typeof value === "function" && isUsers(value) ? factsOf(textOf(value)) : undefined;
}

function argumentPathsOf(facts: FunctionFacts): [ArgumentPath, AnyNode][] {
  return (isFunction(facts.node) ? facts.node.params : []).flatMap((parameter, position) => {
    if (parameter.type === "RestElement") return [[[], parameter]];
    const uses = facts
      .parameterUses(position)
      .filter(({ node, isFollowed }) => node.type !== "Property" || !isFollowed);
    return uses.map(({ path, node }): [ArgumentPath, AnyNode] => [[String(position), ...path], node]);
  });
}

function resultOf(fn: AnyNode & { body: AnyNode }): AnyNode {
  return [...descendants(fn)].find((inner) => inner.type === "ReturnStatement")?.argument ?? fn.body;
}

/** The arguments that a resolver puts into its key whole. */
function keyPathsOf(resolver: FunctionFacts): ArgumentPath[] {
  const { tree, node } = resolver;
  const parts = new Set([resultOf(node)]);
  for (const part of parts) for (const inner of partsOfKey(part)) parts.add(inner);
  const texts = new Set([...parts].map((part) => tree.textOf(part)));
  return argumentPathsOf(resolver)
    .filter(([, used]) => texts.has(tree.textOf(used).replace(/^\.\.\./, "")))
    .map(([path]) => path);
}
