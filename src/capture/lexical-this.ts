import type { AnyNode } from "acorn";
import { dataAt } from "./built-ins.ts";
import type { Closure } from "./closure.ts";
import { textOf } from "./function-facts.ts";
import { thisOfFrame } from "./inspector.ts";
import { isObject } from "./members.ts";
import { descendants, isCall, isFunction } from "./syntax-tree.ts";

/** An arrow function's `this`, which V8 does not list among its variables. Nothing, when it cannot be known. */
export function lexicalThis(arrow: Closure, holder: unknown): unknown {
  const { script, start } = arrow;
  const { tree } = script;
  const block = tree.scopeAt(start + 1).block as AnyNode;
  const node = [block, ...descendants(block)].find((candidate) => isFunction(candidate) && candidate.start === start);
  if (!node) return undefined;

  for (const above of tree.ancestorsOf(node)) {
    const isField =
      above.type === "PropertyDefinition" ||
      (above.type === "AssignmentExpression" && /^this\b/.test(tree.textOf(above.left)));
    if (isField) return isMadeBy(holder, arrow) ? holder : undefined;
    if (isCall(above) && tree.textOf(above.callee) !== "__name") {
      // Written inside a call that is under way, so the frame that makes the call has the same `this`.
      return thisOfFrame((location) => {
        const offset = location.scriptId === arrow.scriptId ? script.offsetOf(location) : -1;
        return above.start <= offset && offset < node.start;
      });
    }
    if (!/^(Property|ObjectExpression|ArrayExpression|CallExpression)$/.test(above.type)) return undefined;
  }
  return undefined;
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
