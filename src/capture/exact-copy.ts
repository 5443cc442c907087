import { dateHook } from "../core/date-order.ts";
import { isObject } from "../core/value-kind.ts";
import { DATE_HOOK } from "../plan/shipped-graph.ts";
import { builtInName } from "./runtime/built-ins.ts";
import { Closure, ownerOf } from "./runtime/closure.ts";
import { dateEdits } from "./syntax/date-edits.ts";
import { type FunctionFacts, isNative } from "./syntax/function-facts.ts";
import { descendants, isCall, isReassigned, memberNameOf } from "./syntax/syntax-tree.ts";
import { applyEdits } from "./syntax/wrap-code.ts";

/**
 * A copy of a merge function for the driver, which orders dates as it does on a worker. There is none unless all that it
 * captures is constant primitives. It is exact unless one of the `members` that it uses is a class's method or getter.
 */
export function exactCopyOf<Fn extends object>(fn: Fn): { merge: Fn; members: string[] } | undefined {
  if (isNative(fn) || ownerOf(fn) !== "user") return undefined;
  const code = new Closure(fn);
  const { facts } = code;
  const reachesOut = [facts.thisUses, facts.selfUses, facts.dynamicImports].some((uses) => uses.length > 0);
  if (reachesOut || callsComputedMethod(facts)) return undefined;

  const scope = new Map<string, unknown>([[DATE_HOOK, dateHook]]);
  for (const name of facts.free.keys()) {
    const [found, variable] = [code.lookUp(name), code.variable(name)];
    const global = Reflect.get(globalThis, name);
    if (!found && !variable && (!isObject(global) || builtInName(global))) continue;
    if (typeof found !== "object" || isObject(found.value) || !variable || isReassigned(variable)) return undefined;
    scope.set(name, found.value);
  }
  const { edits, declarations } = dateEdits(facts.tree, facts.rewritable, () => false);
  const members = [...facts.propertyNames];
  if (edits.length === 0) return { merge: fn, members };
  const { text } = applyEdits(code, edits);
  const copy = facts.isMethod ? `Object.values({${text}})[0]` : `(${text})`;
  const body = `${code.isStrict ? '"use strict";' : ""}${declarations.join("")}return ${copy}`;
  return { merge: new Function(...scope.keys(), body)(...scope.values()), members };
}

function callsComputedMethod({ node }: FunctionFacts): boolean {
  const calls = [...descendants(node)].filter(isCall);
  return calls.some(({ callee }) => callee.type === "MemberExpression" && memberNameOf(callee) === undefined);
}
