import { dateHook } from "../core/date-order.ts";
import { isObject } from "../core/value-kind.ts";
import { DATE_HOOK } from "../plan/shipped-graph.ts";
import { builtInName } from "./runtime/built-ins.ts";
import { Closure, ownerOf } from "./runtime/closure.ts";
import { dateEdits } from "./syntax/date-edits.ts";
import { type FunctionFacts, isNative } from "./syntax/function-facts.ts";
import { descendants, isCall, isReassigned, memberNameOf } from "./syntax/syntax-tree.ts";
import { applyEdits } from "./syntax/wrap-code.ts";

const OWNERS_OF_METHODS = [Array, Date, Map, Math, Number, Object, Set, String].flatMap((builtIn) => [
  builtIn,
  Reflect.get(builtIn, "prototype") ?? {},
]);

/**
 * A copy of a function for the driver, which orders dates as it does on a worker. There is none unless the function's
 * own text is all the code that it runs, besides JavaScript's, and all that it captures is constant primitives.
 */
export function exactCopyOf<Fn extends object>(fn: Fn): Fn | undefined {
  if (isNative(fn) || ownerOf(fn) !== "user") return undefined;
  const code = new Closure(fn);
  const { facts } = code;
  const reachesOut = [facts.thisUses, facts.selfUses, facts.dynamicImports].some((uses) => uses.length > 0);
  if (reachesOut || callsUnknownMethod(facts)) return undefined;

  const scope = new Map<string, unknown>([[DATE_HOOK, dateHook]]);
  for (const name of facts.free.keys()) {
    const [found, variable] = [code.lookUp(name), code.variable(name)];
    const global = Reflect.get(globalThis, name);
    if (!found && !variable && (!isObject(global) || builtInName(global))) continue;
    if (typeof found !== "object" || isObject(found.value) || !variable || isReassigned(variable)) return undefined;
    scope.set(name, found.value);
  }
  const { edits, declarations } = dateEdits(facts.tree, facts.rewritable, () => false);
  if (edits.length === 0) return fn;
  const { text } = applyEdits(code, edits);
  const copy = facts.isMethod ? `Object.values({${text}})[0]` : `(${text})`;
  const body = `${code.isStrict ? '"use strict";' : ""}${declarations.join("")}return ${copy}`;
  return new Function(...scope.keys(), body)(...scope.values());
}

function callsUnknownMethod({ node }: FunctionFacts): boolean {
  return [...descendants(node)].filter(isCall).some(({ callee }) => {
    const name = memberNameOf(callee) ?? "";
    return callee.type === "MemberExpression" && !OWNERS_OF_METHODS.some((owner) => name in owner);
  });
}
