// Code that reads only `config.limit` takes only that along, whatever else `config` holds.

import { types } from "node:util";
import { isObject } from "../../core/value-kind.ts";
import type { Property, Ref } from "../../plan/shipped-graph.ts";
import { step, type Trail } from "../refusal.ts";
import { builtInName } from "../runtime/built-ins.ts";
import { type Located, ownerOf } from "../runtime/closure.ts";
import { declarationOfMember } from "../runtime/declarations.ts";
import { isMarked, isModule, ownProperty } from "../runtime/members.ts";
import { factsOf, isNative, textOf } from "../syntax/function-facts.ts";
import type { Use } from "../syntax/uses.ts";
import type { GraphBuilder } from "./graph-builder.ts";

export function encodeUsedParts(builder: GraphBuilder, code: Located, uses: readonly Use[], trail: Trail): Ref {
  const encode = (reaching: readonly Use[], link: Trail, depth: number): Ref => {
    const members = usedMembers(builder, link.value, reaching, depth);
    if (!members) return builder.ref(link.value, link);

    const properties = [...members].map(([key, value]): Property => {
      const inner = reaching.filter(({ path }) => path[depth] === key);
      const declaration = depth === 0 ? () => declarationOfMember(code, trail.label, key) : undefined;
      const ref = encode(inner, { ...step(link, key, value), declaration }, depth + 1);
      return { key, value: ref, enumerable: true, configurable: true, writable: true };
    });
    return builder.add({ kind: "object", base: "object", properties, isExtensible: true });
  };
  return encode(
    uses.filter(({ isIndirect }) => !isIndirect),
    trail,
    0,
  );
}

/** The result is undefined when the code may see the object as a whole. */
function usedMembers(
  builder: GraphBuilder,
  value: unknown,
  uses: readonly Use[],
  depth: number,
): Map<string, unknown> | undefined {
  if (!isObject(value) || Array.isArray(value) || ArrayBuffer.isView(value)) return undefined;
  if (uses.some(({ path }) => path[depth] === undefined)) return undefined;
  if (isMarked(value) || builder.shipment.toRebuild.has(value) || builtInName(value)) return undefined;
  if (types.isProxy(value) && !isModule(value)) return undefined;

  const members = new Map<string, unknown>();
  for (const { path, kind, node } of uses) {
    const key = path[depth] as string;
    const descriptor = ownProperty(value, key);
    if (!descriptor || !("value" in descriptor)) return undefined;
    // Only constants are taken out of a class: its objects must stay the very ones that its methods see.
    if (typeof value === "function" && isObject(descriptor.value)) return undefined;
    const isLast = path.length === depth + 1;
    if (isLast && kind === "write") return undefined;
    if (isLast && kind === "call" && node.type === "MemberExpression" && needsThis(value, descriptor.value))
      return undefined;
    members.set(key, descriptor.value);
  }
  return members;
}

function needsThis(holder: object, method: unknown): boolean {
  if (typeof method !== "function") return false;
  if (isModule(holder) && (isNative(method) || ownerOf(method) !== "user" || factsOf(textOf(method)).isClass))
    return false;
  if (isNative(method) || ownerOf(method) !== "user") return true;
  return factsOf(textOf(method)).thisUses.length > 0;
}
