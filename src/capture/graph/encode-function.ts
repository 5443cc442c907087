import { types } from "node:util";
import { type Code, DRAW_GUARD, type FunctionNode, type GraphNode, type Ref } from "../../plan/shipped-graph.ts";
import { broadcastsToWatch } from "../checks/broadcast-writes.ts";
import { isOnlyRead } from "../checks/captured-values.ts";
import { drawEdits } from "../checks/draws.ts";
import { findIdentityTest } from "../checks/identity-tests.ts";
import { refuseUniqueId } from "../checks/library-counters.ts";
import { checkLibraryMemos } from "../checks/library-memos.ts";
import { findChange } from "../checks/mutation.ts";
import type { Edit } from "../classes/class-source.ts";
import { encodeBuiltIn, encodeExport } from "../packages/encode-import.ts";
import { findExport } from "../packages/packages.ts";
import { Refusal, step, type Trail } from "../refusal.ts";
import { builtInName } from "../runtime/built-ins.ts";
import { Closure, type Located } from "../runtime/closure.ts";
import { Initializer } from "../runtime/declarations.ts";
import { lexicalThis } from "../runtime/lexical-this.ts";
import { nameOf } from "../runtime/members.ts";
import { isNative, textOf } from "../syntax/function-facts.ts";
import { wrapCode } from "../syntax/wrap-code.ts";
import { encodeBindings, encodeCaptured, hasUsualNumber, isSameFromAnywhere } from "./bindings.ts";
import { encodeMembers } from "./encode-object.ts";
import type { GraphBuilder } from "./graph-builder.ts";

const SHORT_FUNCTION_CHARACTERS = 2000;
const BORN_WITH = new Set<unknown>(["length", "name", "prototype", "arguments", "caller"]);

export function encodeFunction(builder: GraphBuilder, fn: object, trail: Trail): GraphNode {
  const closure = new Closure(fn);
  if (!isSelfContained(closure)) {
    const builtIn = isNative(fn) || closure.owner !== "user" ? builtInName(fn) : undefined;
    if (builtIn) return builder.nodeAt(encodeBuiltIn(builder, builtIn));
    if (closure.internals.bound) return encodeBound(builder, closure.internals.bound, trail);
    if (closure.owner !== "user") return encodeForeign(builder, closure, trail);
    if (builder.shipment.classes.isClass(closure)) {
      const userClass = builder.shipment.classes.admit(fn);
      if (!builder.findings.classes.has(userClass)) builder.findings.classes.set(userClass, trail);
      return { kind: "ofClass", classId: userClass.id };
    }
  }
  const { facts } = closure;
  const change = findChange(closure, facts.selfUses, fn, { caches: builder.findings.caches });
  if (change) {
    // Code with no URL was generated, as a validator is, and whatever generated it may do so again.
    const isGenerated = closure.script.info.url === "";
    throw Refusal.ofChange(
      { parent: trail, label: nameOf(fn), place: () => change.code.placeOf(change.node) },
      isGenerated,
    );
  }
  if (!trail.parent) builder.identityTest ??= findIdentityTest(closure, trail);
  const needsThis = facts.isArrow && facts.thisUses.length > 0;
  return {
    ...encodeCode(builder, closure, trail),
    name: nameOf(fn),
    thisValue: needsThis ? encodeThis(builder, closure, trail) : undefined,
    ...encodeMembers(builder, fn, trail, isBornWith),
  };
}

export function encodeCode(builder: GraphBuilder, code: Located, trail: Trail): FunctionNode {
  const bindings = encodeBindings(builder, code, trail);
  const edits = builder.options.rebuilding ? drawEdits(code) : [];
  if (edits.length > 0) bindings.set(DRAW_GUARD, builder.add({ kind: "drawGuard" }));
  return {
    kind: "function",
    code: compileCode(builder, code, [...bindings.keys()], trail, edits),
    name: "",
    isMethod: code.facts.isMethod,
    bindings: [...bindings.values()],
    properties: [],
    isExtensible: true,
  };
}

/** The source that a worker compiles, with what the worker needs to know to watch its variables. */
export function compileCode(
  builder: GraphBuilder,
  code: Located,
  names: string[],
  trail: Trail,
  edits: Edit[] = [],
): Code {
  refuseUniqueId(code, trail);
  const libraryMemos = code instanceof Initializer ? checkLibraryMemos(code, trail) : [];
  builder.watchedBroadcasts.push(...broadcastsToWatch(code, trail));
  const readOnlyNames = names.filter((name) => {
    const [found, uses] = [code.lookUp(name), code.facts.free.get(name)];
    return (
      typeof found === "object" &&
      typeof found.value === "object" &&
      !!uses &&
      isOnlyRead(code.facts.tree, found.value, uses)
    );
  });
  const renewedNames = names.filter((name) => {
    const found = code.lookUp(name);
    return typeof found === "object" && builder.shipment.toRebuild.has(found.value);
  });
  const allEdits = [...edits, ...libraryMemos, ...builder.memos.note(code, trail)];
  const compiled = { ...wrapCode(code, names, allEdits, renewedNames, hasUsualNumber(code)), readOnlyNames };
  builder.origins.set(compiled, code);
  builder.findings.code.push(code);
  return compiled;
}

export function isBornWith(key: string | symbol): boolean {
  return BORN_WITH.has(key);
}

/** Such a function is the same whoever wrote it, so the slow look at its script is not needed. */
function isSelfContained(closure: Closure): boolean {
  const { fn, internals } = closure;
  if (!internals.location || isNative(fn) || textOf(fn).length > SHORT_FUNCTION_CHARACTERS) return false;
  if (!Reflect.ownKeys(fn).every((key) => key === "length" || key === "name")) return false;
  const { facts } = closure;
  if (!facts.isArrow || facts.thisUses.length > 0) return false;
  return [...facts.free].every(([name, uses]) => {
    const found = closure.lookUp(name);
    if (found === undefined) return true;
    const isConstant = uses.every(({ kind }) => kind !== "write");
    return isConstant && found !== "uninitialized" && found.value !== undefined && isSameFromAnywhere(found.value);
  });
}

function encodeThis(builder: GraphBuilder, closure: Closure, trail: Trail): Ref {
  const { thisUses } = closure.facts;
  const place = (): string => closure.placeOf(thisUses[0].node);
  const value = lexicalThis(closure, trail.parent?.value);
  if (value === undefined) {
    const field = thisUses[0].path[0] ?? "field";
    const remedy = `Copy what it needs to a const first: const ${field} = this.${field}.`;
    throw new Refusal({ parent: trail, label: "this", place }, "cannot be read from this arrow function", remedy);
  }
  return encodeCaptured(builder, closure, thisUses, { parent: trail, label: "this", value, place });
}

function encodeBound(
  builder: GraphBuilder,
  bound: NonNullable<Closure["internals"]["bound"]>,
  trail: Trail,
): GraphNode {
  const { target, thisValue, args } = bound;
  const thisTrail = { parent: trail, label: "this", value: thisValue };
  refuseBoundChanges(target as object, thisTrail, args, builder.findings.caches);
  return {
    kind: "bound",
    target: builder.ref(target, trail),
    thisValue: builder.ref(thisValue, thisTrail),
    with: args.map((argument, index) => builder.ref(argument, step(trail, index, argument))),
  };
}

function refuseBoundChanges(target: object, thisTrail: Trail, args: readonly unknown[], caches: Set<object>): void {
  const changesThis = (): boolean => {
    if (isNative(target)) return /^(push|unshift|add|set|delete|pop|shift)$/.test(nameOf(target));
    const callee = new Closure(target);
    if (types.isProxy(target) || callee.owner !== "user") return false;
    const { facts } = callee;
    const changesArgument = args.some((argument, index) =>
      findChange(callee, facts.parameterUses(index), argument, { caches }),
    );
    return (
      changesArgument ||
      findChange(callee, facts.thisUses, thisTrail.value, { self: thisTrail.value, caches }) !== undefined
    );
  };
  if (changesThis()) throw Refusal.ofChange(thisTrail);
}

function encodeForeign(builder: GraphBuilder, closure: Closure, trail: Trail): GraphNode {
  if (closure.owner === "hibana") {
    throw new Refusal(trail, "is a part of Hibana that works on the driver only", "Call it before the transformation.");
  }
  const found = closure.owner === "package" ? findExport(closure) : undefined;
  if (found) return builder.nodeAt(encodeExport(builder, found, trail));
  const name = /^[\w$]+$/.test(trail.label) ? trail.label : "f";
  const remedy = `Keep it in a const and call it from a function of your own, as in x => ${name}(x), or make it with sc.perWorker.`;
  throw new Refusal(trail, "is a function that a library made", remedy, true);
}
