import type { AnyNode } from "acorn";
import type { FunctionFacts } from "../syntax/function-facts.ts";
import { descendants } from "../syntax/syntax-tree.ts";
import { RESULT, type Use, usesOf } from "../syntax/uses.ts";
import { isCacheWrite, pathOfCache } from "./cache-writes.ts";

const known = new WeakMap<FunctionFacts, string[]>();

/** The fields that this code fills as caches, as in `this.#area ??= ...`, on objects that may not be in sight. */
export function lazyFieldsOf(facts: FunctionFacts): string[] {
  const fields = known.get(facts) ?? findLazyFields(facts);
  known.set(facts, fields);
  return fields;
}

function findLazyFields(facts: FunctionFacts): string[] {
  const { tree, node, free, selfUses, propertyNames } = facts;
  const members = node.type === "ClassExpression" ? node.body.body : [];
  const isThis = ({ type }: AnyNode): boolean => type === "ThisExpression";
  const usesInMembers = members.map((member) => usesOf(tree, [...descendants(member)].filter(isThis)));
  const isConstructor = (index: number): boolean => Reflect.get(members[index], "kind") === "constructor";
  const groups = [facts.thisUses, selfUses, ...free.values(), ...usesInMembers.filter((_, at) => !isConstructor(at))];

  const fields = groups.flatMap((uses) => {
    const fills = uses.filter((use) => mayFill(use) && isCacheWrite(tree, use, uses));
    return fills.flatMap((use) => pathOfCache(use).at(-1) ?? []);
  });
  // Code that minds a pattern's position may leave it anywhere.
  if (propertyNames.has("lastIndex")) fields.push("lastIndex");
  return fields.filter((name) => name !== RESULT);
}

function mayFill({ kind }: Use): boolean {
  return kind === "write" || kind === "call";
}
