// What `new` can reach in a class: its constructor, its field initializers, and the methods that those name.

import type { AnyNode } from "acorn";
import { isObject } from "../../core/value-kind.ts";
import { isPlatformGlobal } from "../runtime/built-ins.ts";
import { Closure } from "../runtime/closure.ts";
import { isNative } from "../syntax/function-facts.ts";
import { contains, descendants, keyOf } from "../syntax/syntax-tree.ts";

const ACTS_OUTSIDE = /^(global(This)?|process|fetch|WebSocket|EventSource|set(Timeout|Interval|Immediate))$/;

/** Whether making an instance can touch nothing but the instance, whatever the class's other methods do. */
export function constructsInIsolation(type: object): boolean {
  const levels: Closure[] = [];
  for (let link = type; link !== Function.prototype && !isNative(link); link = Object.getPrototypeOf(link)) {
    levels.push(new Closure(link));
  }
  if (!levels.every(({ facts }) => facts.isClass)) return false;
  const reached = reachedMembers(levels);
  return levels.every((level) => {
    const { free, dynamicImports } = level.facts;
    const isReached = (node: AnyNode): boolean => reached.get(level)?.some((member) => contains(member, node)) === true;
    const names = [...free].filter(([, uses]) => uses.some(({ node }) => isReached(node))).map(([name]) => name);
    return !dynamicImports.some(isReached) && names.every((name) => isHarmless(level, name));
  });
}

function reachedMembers(levels: readonly Closure[]): Map<Closure, AnyNode[]> {
  const reached = new Map(levels.map((level): [Closure, AnyNode[]] => [level, []]));
  const names = new Set<string | undefined>(["constructor"]);
  for (const name of names) {
    for (const [{ facts }, members] of reached) {
      for (const member of facts.node.type === "ClassExpression" ? facts.node.body.body : []) {
        if (member.type === "StaticBlock") continue;
        const isField = member.type === "PropertyDefinition" && !member.static;
        // A computed name may be any.
        const isNamed = name === undefined || (isField ? "constructor" : keyOf(member.key, member.computed)) === name;
        if (!isNamed) continue;
        members.push(member);
        for (const node of descendants(member)) {
          if (node.type === "MemberExpression") names.add(keyOf(node.property, node.computed));
        }
      }
    }
  }
  return reached;
}

function isHarmless(code: Closure, name: string): boolean {
  const found = code.lookUp(name);
  if (typeof found === "object") return !isObject(found.value) || found.value instanceof RegExp;
  return isPlatformGlobal(name) && !ACTS_OUTSIDE.test(name);
}
