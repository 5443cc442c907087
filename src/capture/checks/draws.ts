// A declaration that reads the clock or draws a random value would give each worker another object.
// A name cannot tell `z.uuid()` from `uuid()`, nor a callback that runs at once from one that runs later. So the worker
// looks at what each such call gives while it evaluates the declaration.
import type { AnyNode } from "acorn";
import { DRAW_GUARD, type DrawKind } from "../../plan/shipped-graph.ts";
import type { Edit } from "../classes/class-source.ts";
import { importOfVariable } from "../packages/imports.ts";
import { effectsOfPackage } from "../packages/known-effects.ts";
import { packageNameOf } from "../packages/packages.ts";
import type { Located } from "../runtime/closure.ts";
import { isRandomName } from "../syntax/function-facts.ts";
import { type CallSyntax, descendants, isCall, isFunction, splitPath } from "../syntax/syntax-tree.ts";

interface Draw {
  readonly call: CallSyntax;
  readonly kind: DrawKind;
}

const GLOBAL_SOURCES = /^(globalThis|Math|Date|performance|process|crypto)$/;

/** Puts each call that may draw a value inside a call of the worker's guard. */
export function drawEdits(code: Located): Edit[] {
  return drawsIn(code).flatMap(({ call, kind }) => [
    { start: call.start, end: call.start, text: ` ${DRAW_GUARD}("${kind}",` },
    { start: call.end, end: call.end, text: ")" },
  ]);
}

/** Whether the function's own body, and not a callback in it, makes a call that always draws. */
export function surelyDraws(code: Located): boolean {
  const { tree, node } = code.facts;
  return drawsIn(code).some(
    ({ call, kind }) => kind === "always" && [...tree.ancestorsOf(call)].find(isFunction) === node,
  );
}

function drawsIn(code: Located): Draw[] {
  const { tree, node } = code.facts;
  return [...descendants(node)].filter(isCall).flatMap((call) => {
    const kind = kindOfDraw(code, call);
    return kind && !isInOptionalChain(tree.parentOf(call), call) ? { call, kind } : [];
  });
}

/** Parentheses around `a?.b()` in `a?.b().c` would change its meaning. */
function isInOptionalChain(parent: AnyNode, call: CallSyntax): boolean {
  return (
    parent.type === "MemberExpression" && [...descendants(call)].some((node) => "optional" in node && node.optional)
  );
}

function kindOfDraw(code: Located, call: CallSyntax): DrawKind | undefined {
  const { root, path } = splitPath(call.callee);
  const name = root.type === "Identifier" && code.facts.free.has(root.name) ? root.name : "";
  const variable = name ? code.variable(name) : undefined;
  if (name === "Date" && !variable && path.length === 0) {
    return call.type === "CallExpression" || call.arguments.length === 0 ? "always" : undefined;
  }
  const imported = importOfVariable(code.script, variable);
  const names = [name, ...(imported?.path ?? []), ...path];
  const isHinted = isRandomName(path.at(-1) ?? name) || isRandomName(names.at(-1) as string);
  // What `sample` picks may be anything.
  if (isHinted && (names.at(-1) === "sample" || (!variable && GLOBAL_SOURCES.test(name)))) return "always";
  if (imported && effectsOfPackage(packageNameOf(imported.specifier)).usesRandom) return "unlessFunction";
  return isHinted ? "ifValue" : undefined;
}
