import type { AnyNode } from "acorn";
import { privateFieldsOf } from "../../core/inspector.ts";
import { isObject } from "../../core/value-kind.ts";
import type { ClassNode, Ref } from "../../plan/shipped-graph.ts";
import { encodeBindings, refuseChanges } from "../graph/bindings.ts";
import { compileCode, isBornWith } from "../graph/encode-function.ts";
import { encodeMembers, encodePrivateValues } from "../graph/encode-object.ts";
import type { GraphBuilder } from "../graph/graph-builder.ts";
import { Refusal, step, type Trail } from "../refusal.ts";
import { dataAt } from "../runtime/built-ins.ts";
import { Closure } from "../runtime/closure.ts";
import { findProperty, nameOf } from "../runtime/members.ts";
import { textOf } from "../syntax/function-facts.ts";
import { type ClassSyntax, keyOf, splitPath } from "../syntax/syntax-tree.ts";
import { classEdits, computedKeys, constructorOf, privateFieldNames } from "./class-source.ts";

/** A class, or a constructor function, with its statics and its prototype as they are now. */
export function encodeClass(builder: GraphBuilder, type: object, outer: Trail): ClassNode {
  const closure = new Closure(type);
  const { facts } = closure;
  const syntax = facts.node.type === "ClassExpression" ? facts.node : undefined;
  const trail = { ...outer, value: type, declaration: undefined };
  const prototype = dataAt(type, "prototype") as object;
  refuseChanges(closure, facts.selfUses, { ...trail, label: trail.label || nameOf(type) }, builder.findings.caches);

  const bindings = encodeBindings(builder, closure, trail);
  const parent = Object.getPrototypeOf(type);
  const prototypeParent = Object.getPrototypeOf(prototype);
  const statics = new Map(syntax && privateFieldNames(syntax, true).length > 0 ? privateFieldsOf(type) : []);
  const isWritten = methodTest(closure, syntax);
  return {
    kind: "classDefinition",
    code: compileCode(builder, closure, [...bindings.keys()], trail, syntax ? classEdits(syntax) : []),
    name: nameOf(type),
    bindings: [...bindings.values()],
    parent:
      parent === Function.prototype
        ? nullParent(builder, syntax, trail)
        : builder.ref(parent, parentTrail(trail, parent)),
    prototypeParent:
      syntax?.superClass || prototypeParent === Object.prototype ? undefined : builder.ref(prototypeParent, trail),
    computedKeys: (syntax ? computedKeys(syntax) : []).map((key) => builder.ref(keyValue(closure, key, trail), trail)),
    hasConstructor: !syntax || constructorOf(syntax) !== undefined,
    privateStatics: encodePrivateValues(builder, [...statics], trail),
    ...encodeMembers(builder, type, trail, (key, descriptor) => isBornWith(key) || isWritten(key, descriptor)),
    prototypeMembers: encodeMembers(builder, prototype, step(trail, "prototype", prototype), (key, descriptor) => {
      return (key === "constructor" && descriptor.value === type) || isWritten(key, descriptor);
    }),
  };
}

function parentTrail(trail: Trail, parent: object): Trail {
  return { parent: trail, label: nameOf(parent), value: parent };
}

/** Gives the parent of a `class extends null`. */
function nullParent(builder: GraphBuilder, syntax: ClassSyntax | undefined, trail: Trail): Ref | undefined {
  return syntax?.superClass ? builder.ref(null, trail) : undefined;
}

/** Tells the methods that the class's text defines from those that were put there later. */
function methodTest(
  { facts }: Closure,
  syntax: ClassSyntax | undefined,
): (key: PropertyKey, descriptor: PropertyDescriptor) => boolean {
  const methods = (syntax?.body.body ?? []).flatMap((member) => {
    return member.type === "MethodDefinition"
      ? [{ key: keyOf(member.key, member.computed), text: facts.tree.textOf(member) }]
      : [];
  });
  return (key, { value, get, set }) => {
    const functions = [value, get, set].filter((member) => member !== undefined);
    const isDefined = (fn: unknown): boolean => {
      return (
        typeof fn === "function" &&
        methods.some((method) => (method.key ?? key) === key && method.text.endsWith(textOf(fn)))
      );
    };
    return functions.length > 0 && functions.every(isDefined);
  };
}

function keyValue(closure: Closure, key: AnyNode, trail: Trail): unknown {
  if (key.type === "Literal") return key.value;
  const call =
    key.type === "CallExpression" && closure.facts.tree.textOf(key.callee) === "Symbol.for" ? key : undefined;
  if (call?.arguments[0]?.type === "Literal") return Symbol.for(String(call.arguments[0].value));

  const { root, path } = splitPath(key);
  const name = root.type === "Identifier" ? root.name : "";
  const found = closure.lookUp(name);
  const start = typeof found === "object" ? found.value : Reflect.get(globalThis, name);
  const value = path.reduce(
    (holder, member) => (isObject(holder) ? findProperty(holder, member)?.value : undefined),
    start,
  );
  return value ?? keyOfMethod(closure, key, trail);
}

/** V8 may not have kept the variable that named the key, but the method is on the class under it. */
function keyOfMethod(closure: Closure, key: AnyNode, trail: Trail): PropertyKey {
  const member = closure.facts.tree.parentOf(key);
  const text = closure.facts.tree.textOf(member);
  const holder =
    member.type === "MethodDefinition" && member.static ? closure.fn : (dataAt(closure.fn, "prototype") as object);
  const found = Reflect.ownKeys(holder).find((candidate) => {
    const { value, get, set } = Object.getOwnPropertyDescriptor(holder, candidate) as PropertyDescriptor;
    return [value, get, set].some((fn) => typeof fn === "function" && text.endsWith(textOf(fn)));
  });
  if (found !== undefined) return found;
  const place = (): string => closure.placeOf(key);
  throw new Refusal({ ...trail, place }, "has a field with a computed name", "Set that field in the constructor.");
}
