import type { AnyNode } from "acorn";
import { thisOfFrame } from "../../core/inspector.ts";
import { isObject } from "../../core/value-kind.ts";
import { textOf } from "../syntax/function-facts.ts";
import { descendants, isCall, isFunction } from "../syntax/syntax-tree.ts";
import { dataAt } from "./built-ins.ts";
import type { Closure } from "./closure.ts";

/** An arrow function's `this`, which V8 does not list among its variables. The result is undefined when it cannot be known. */
export function lexicalThis(arrow: Closure, holder: unknown): unknown {
  const { script, start } = arrow;
  const { tree } = script;
  const block = tree.scopeAt(start + 1).block as AnyNode;
  const node = [block, ...descendants(block)].find((candidate) => isFunction(candidate) && candidate.start === start);
  if (!node) return undefined;

  let call: AnyNode | undefined;
  for (const above of tree.ancestorsOf(node)) {
    const isAssigned = above.type === "AssignmentExpression" && /^this\b/.test(tree.textOf(above.left));
    if ((isAssigned || above.type === "PropertyDefinition") && isMadeBy(holder, arrow)) return holder;
    if (isCall(above)) call = above;
    else if (!/^(Property|(Object|Array|Conditional)Expression)$/.test(above.type)) break;
  }
  const callStart = call?.start;
  if (callStart === undefined) return undefined;
  // The arrow is written inside a call. If that call is under way, the frame that makes it has the same `this`.
  return thisOfFrame((location) => {
    const offset = location.scriptId === arrow.scriptId ? script.offsetOf(location) : -1;
    return callStart <= offset && offset < node.start;
  });
}

/** Whether the arrow is written in the holder's class, as `area = () => this.width * this.height` is. */
function isMadeBy(holder: unknown, arrow: Closure): boolean {
  if (typeof holder === "function") return textOf(holder).includes(arrow.facts.text);
  for (let link = isObject(holder) ? Object.getPrototypeOf(holder) : null; link; link = Object.getPrototypeOf(link)) {
    const type = dataAt(link, "constructor");
    if (typeof type === "function" && textOf(type).includes(arrow.facts.text)) return true;
  }
  return false;
}
