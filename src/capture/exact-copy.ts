import { dateHook } from "../core/date-order.ts";
import { DATE_HOOK } from "../plan/shipped-graph.ts";
import { Closure, ownerOf } from "./runtime/closure.ts";
import { dateEdits } from "./syntax/date-edits.ts";
import { isNative } from "./syntax/function-facts.ts";
import { applyEdits } from "./syntax/wrap-code.ts";

/**
 * A copy of a function for the driver, whose own text orders dates as it does on a worker. What it captures is shared
 * with the original, and not rewritten. A function that cannot be copied so is given back.
 */
export function exactCopyOf<Fn extends object>(fn: Fn): Fn {
  if (isNative(fn) || ownerOf(fn) !== "user") return fn;
  const code = new Closure(fn);
  const { facts } = code;
  const { edits, declarations } = dateEdits(facts.tree, facts.rewritable, () => false);
  if (edits.length === 0 || facts.thisUses.length > 0 || facts.dynamicImports.length > 0) return fn;

  const scope = new Map<string, unknown>([[DATE_HOOK, dateHook]]);
  for (const name of facts.free.keys()) {
    const found = code.lookUp(name);
    if (typeof found === "object") scope.set(name, found.value);
  }
  const ownEdits = edits.map((edit) => ({ ...edit, start: edit.start - facts.start, end: edit.end - facts.start }));
  const { text } = applyEdits(facts.text, ownEdits, code.position);
  const copy = facts.isMethod ? `Object.values({${text}})[0]` : `(${text})`;
  const body = `${code.isStrict ? '"use strict";' : ""}${declarations.join("")}return ${copy}`;
  return new Function(...scope.keys(), body)(...scope.values());
}
