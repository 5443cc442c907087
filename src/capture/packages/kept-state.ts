// Reads a package's function, and the functions that it calls, to find where it may keep what it is given.
// The result only says where to look. Whether anything was kept there is settled by comparing with a worker.

import { types } from "node:util";
import type { AnyNode } from "acorn";
import { privateFieldsOf } from "../../core/inspector.ts";
import { isObject } from "../../core/value-kind.ts";
import type { StatePlace } from "../../plan/library-state.ts";
import { Closure } from "../runtime/closure.ts";
import { CHANGES } from "../runtime/declarations.ts";
import { findProperty, nameOf } from "../runtime/members.ts";
import { textOf } from "../syntax/function-facts.ts";
import { type CallSyntax, descendants, isCall, isFunction, keyOf, type Variable } from "../syntax/syntax-tree.ts";
import { MUTATOR, type Step } from "../syntax/uses.ts";
import { OBJECT_WRITERS } from "./package-set-up.ts";

/** A live value inside a package or a library's object. */
export interface Held {
  readonly value: unknown;
  /** The way to it. There is none to the variables of a plug-in from another package. */
  readonly place: StatePlace | undefined;
  /** A computed key was taken, so the value only encloses what the code means. */
  readonly isEnclosing?: boolean;
}

/** What an expression may be. */
export interface Operand {
  readonly held: readonly Held[];
  /** The positions of the user's arguments that it may have been computed from. */
  readonly sources: readonly number[];
}

export interface Call {
  readonly callee: Held;
  readonly receiver: readonly Held[];
  readonly args: readonly Operand[];
}

export interface KeptPlace {
  readonly place: StatePlace;
  /** The call also works with what is there, as a parser does with its position. */
  readonly mayBeScratch: boolean;
}

const CALL_DEPTH = 4;
/** How compilers export a name again: `function () { return module[key]; }`. */
const FORWARDING_GETTER = /^[\w\s]+\(\)\s*\{\s*return [\w$]+(\[[\w$]+\]|\.[\w$]+)?;?\s*\}$/;
const NOTHING: Operand = { held: [], sources: [] };

const closures = new WeakMap<object, Closure>();

/** A plug-in is given no values to keep, so with `isPlugIn` every write counts. */
export function placesKeptBy(call: Call, isPlugIn = false): KeptPlace[] {
  const places = new Map<string, StatePlace>();
  const scratch = new Set<string>();
  const seen = new Map<unknown, Set<string>>();
  const waiting = [{ call, callers: [] as Closure[] }];
  for (const { call, callers } of waiting) {
    const { value: fn } = call.callee;
    if (typeof fn !== "function" || types.isProxy(fn) || call.callee.isEnclosing) continue;
    const signatures = seen.get(fn) ?? new Set();
    if (signatures.has(signatureOf(call))) continue;
    seen.set(fn, signatures.add(signatureOf(call)));

    const closure = closureOf(fn);
    if (closure.internals.bound) waiting.push({ call: unbound(call, closure), callers });
    if (closure.owner !== "package" || closure.facts.isClass) continue;
    const body = new Body(closure, call, { isPlugIn, isOutermost: callers.length === 0 });
    for (const { place, value } of body.written) {
      if (!place || body.memos.has(value)) continue;
      places.set(JSON.stringify(place), place);
      const last = place.at(-1);
      if (last && "variable" in last && isWorkedWith(last.variable, closure, callers))
        scratch.add(JSON.stringify(place));
    }
    if (body.written.length === 0) for (const { place } of body.cleared) scratch.add(JSON.stringify(place));
    if (callers.length < CALL_DEPTH)
      waiting.push(...body.calls.map((inner) => ({ call: inner, callers: [...callers, closure] })));
  }
  return [...places].map(([id, place]) => ({ place, mayBeScratch: scratch.has(id) }));
}

function closureOf(fn: object): Closure {
  if (!closures.has(fn)) closures.set(fn, new Closure(fn));
  return closures.get(fn) as Closure;
}

/**
 * Whether the variable carries a value between the writer and the functions that it calls, or that call it.
 * The outermost caller does not count, because a setter often returns the old setting.
 */
function isWorkedWith(variable: string, writer: Closure, callers: readonly Closure[]): boolean {
  const isMentionedBy = ({ scriptId, facts }: Closure): boolean =>
    scriptId === writer.scriptId && facts.free.has(variable);
  if (callers.slice(1).some(isMentionedBy)) return true;
  const reached = new Set([writer]);
  for (const closure of reached) {
    if (closure !== writer && isMentionedBy(closure)) return true;
    for (const [name, uses] of closure.facts.free) {
      const found = uses.some(({ kind, path }) => kind === "call" && path.length === 0) && closure.lookUp(name);
      const helper = found && typeof found === "object" && typeof found.value === "function" && closureOf(found.value);
      if (helper && helper.scriptId === writer.scriptId) reached.add(helper);
    }
  }
  return false;
}

export function signatureOf({ receiver, args }: Call): string {
  const placesOf = (held: readonly Held[]): unknown[] => held.map(({ place }) => place);
  return JSON.stringify([placesOf(receiver), args.map(({ held, sources }) => [placesOf(held), sources])]);
}

function unbound({ callee: { place }, args }: Call, { internals }: Closure): Call {
  const part = (bound: "target" | "thisValue"): Held => ({
    value: internals.bound?.[bound],
    place: place && [...place, { bound }],
  });
  return { callee: part("target"), receiver: [part("thisValue")], args };
}

/** The result is undefined where a getter would have to do some work. */
export function memberOf(holder: Held, key: Step): Held | undefined {
  const { value, place } = holder;
  if (!isObject(value)) return undefined;
  if (key === undefined || holder.isEnclosing) return { ...holder, isEnclosing: true };
  const last = place?.at(-1);
  const field = key.startsWith("#") ? privateFieldsOf(value).find(([name]) => name === key) : undefined;
  const descriptor: PropertyDescriptor | undefined = field ? { value: field[1] } : findProperty(value, key);
  const { get, set } = descriptor ?? {};
  if (set || (get && !FORWARDING_GETTER.test(textOf(get)))) return undefined;
  // A bundler turns `core.config` into `config`, so the two make one step.
  const isExport = types.isModuleNamespaceObject(value) && last && "variable" in last;
  const inner = isExport ? [...(place ?? []).slice(0, -1), { ...last, member: key }] : place && [...place, { key }];
  return { value: get ? Reflect.get(value, key) : descriptor?.value, place: inner };
}

export function heldAt(from: Held, path: readonly Step[]): Held | undefined {
  return path.reduce<Held | undefined>((holder, key) => holder && memberOf(holder, key), from);
}

/** The call that an assignment to this member makes, if the member has a setter. */
export function setterCall(holder: Held, key: Step, value: Operand): Call | undefined {
  const isKnown = key !== undefined && isObject(holder.value) && !holder.isEnclosing;
  const set = isKnown ? findProperty(holder.value as object, key)?.set : undefined;
  if (!set) return undefined;
  const place = holder.place && [...holder.place, { setter: key as string }];
  return { callee: { value: set, place }, receiver: [holder], args: [value] };
}

/** Whether this is a call such as `list.push(x)` on one of JavaScript's own collections, or looks like it on an unknown object. */
export function changesCollection({ value, isEnclosing }: Held, method: Step): boolean {
  if (isEnclosing) return MUTATOR.test(method ?? "") || CHANGES.test(method ?? "");
  return MUTATOR.test(method ?? "") && (Array.isArray(value) || types.isMap(value) || types.isSet(value));
}

/** One function's text, under one call. The order of its statements is ignored. */
class Body {
  readonly written: Held[] = [];
  /** The places to which it assigns a constant. */
  readonly cleared: Held[] = [];
  readonly calls: Call[] = [];
  /** The tables that it fills as memos. What it writes inside their entries is no set-up either. */
  readonly memos: Set<unknown> = new Set();
  readonly #closure: Closure;
  readonly #call: Call;
  readonly #mode: { isPlugIn: boolean; isOutermost: boolean };
  readonly #nodes: AnyNode[];
  readonly #locals = new Map<Variable, Operand>();

  constructor(closure: Closure, call: Call, mode: { isPlugIn: boolean; isOutermost: boolean }) {
    this.#closure = closure;
    this.#call = call;
    this.#mode = mode;
    this.#nodes = [...descendants(closure.facts.node)];
    for (const node of this.#nodes) {
      // `+=` keeps a count, and `??=` fills a cache.
      if (node.type === "AssignmentExpression" && node.operator === "=") this.#noteAssignment(node.left, node.right);
      if (node.type === "CallExpression") this.#noteCall(node);
    }
  }

  #noteAssignment(target: AnyNode, source: AnyNode): void {
    const value = this.#operand(source);
    const isConstant = /^(Literal|UnaryExpression)$/.test(source.type);
    if (isConstant) this.cleared.push(...this.#held(target));
    // `enable()` is given nothing, but sets a flag itself.
    const isFlag = isConstant && this.#mode.isOutermost && this.#call.args.length === 0;
    if (value.sources.length === 0 && !this.#mode.isPlugIn && !isFlag) return;
    if (target.type === "Identifier" && this.#closure.facts.free.has(target.name))
      this.written.push(...this.#held(target));
    if (target.type !== "MemberExpression") return;
    if (target.computed && this.#fillsMemo(target.object, target.property, source)) return;
    const key = keyOf(target.property, target.computed);
    // A pattern's `lastIndex` is only a position.
    for (const holder of this.#held(target.object).filter(({ value }) => !types.isRegExp(value))) {
      const [setter, member] = [setterCall(holder, key, value), memberOf(holder, key)];
      if (setter) this.calls.push(setter);
      if (member) this.written.push(member);
    }
  }

  #noteCall(call: CallSyntax): void {
    const { callee } = call;
    let args = call.arguments.map((argument) => this.#operand(argument));
    const isGiven = this.#mode.isPlugIn || args.some(({ sources }) => sources.length > 0);
    const handsOnState = args.some(({ held }) => held.some(({ value }) => typeof value === "object"));
    const method = callee.type === "MemberExpression" ? keyOf(callee.property, callee.computed) : undefined;
    let receiver = callee.type === "MemberExpression" ? this.#held(callee.object) : [];
    let target: AnyNode = callee;
    if (callee.type === "MemberExpression" && (method === "call" || method === "apply")) {
      [target, receiver] = [callee.object, [...(args[0]?.held ?? [])]];
      args = method === "call" ? args.slice(1) : this.#call.args.map(({ sources }) => ({ held: [], sources }));
    }
    // The user's own function, such as a plug-in, may change whatever it is handed.
    if (target.type === "Identifier" && this.#operand(target).sources.length > 0)
      this.written.push(...args.flatMap(({ held }) => held).filter(({ value }) => isObject(value)));
    if (!isGiven && !handsOnState) return;
    const [key, value] = call.arguments;
    if (callee.type === "MemberExpression" && method === "set" && value && this.#fillsMemo(callee.object, key, value))
      return;

    const callees = this.#held(target);
    this.calls.push(...callees.map((held) => ({ callee: held, receiver, args })));
    if (!isGiven) return;
    const isWriter = OBJECT_WRITERS.test(this.#textOf(callee)) || callees.some(({ value }) => value === Object.assign);
    if (isWriter) this.written.push(...(args[0]?.held ?? []));
    this.written.push(...receiver.filter((holder) => changesCollection(holder, method)));
  }

  /** A table is a memo if the function looks the key up too, and the value comes from nothing but the key. */
  #fillsMemo(table: AnyNode, key: AnyNode, value: AnyNode): boolean {
    const ofKey = this.#sources(key);
    if (ofKey.length === 0 || !this.#sources(value).every((source) => ofKey.includes(source))) return false;
    const isLookedUp = this.#nodes.some((node) => {
      if (node.type !== "MemberExpression" || this.#textOf(node.object) !== this.#textOf(table)) return false;
      const parent = this.#closure.facts.tree.parentOf(node);
      const isAssigned = parent.type === "AssignmentExpression" && parent.left === node;
      return node.computed ? !isAssigned : /^(get|has|hasOwnProperty)$/.test(this.#textOf(node.property));
    });
    if (isLookedUp) for (const held of this.#held(table)) this.memos.add(held.value);
    return isLookedUp;
  }

  #operand(node: AnyNode): Operand {
    return { held: this.#held(node), sources: this.#sources(node) };
  }

  #held(node: AnyNode): Held[] {
    switch (node.type) {
      case "Identifier":
        return this.#closure.facts.tree.variableOf(node) ? [...this.#local(node).held] : this.#captured(node.name);
      case "ThisExpression":
        return this.#isOwnThis(node) ? [...this.#call.receiver] : [];
      case "MemberExpression":
        return this.#held(node.object).flatMap((holder) => memberOf(holder, keyOf(node.property, node.computed)) ?? []);
      case "ChainExpression":
        return this.#held(node.expression);
      case "SequenceExpression":
        return this.#held(node.expressions.at(-1) as AnyNode);
      case "LogicalExpression":
      case "AssignmentExpression":
        return [...this.#held(node.left), ...this.#held(node.right)];
      case "ConditionalExpression":
        return [...this.#held(node.consequent), ...this.#held(node.alternate)];
      default:
        return [];
    }
  }

  #isOwnThis(node: AnyNode): boolean {
    const { tree, node: own } = this.#closure.facts;
    return [...tree.ancestorsOf(node)].find(({ type }) => /^Function(Expression|Declaration)$/.test(type)) === own;
  }

  #captured(variable: string): Held[] {
    const found = this.#closure.lookUp(variable);
    if (typeof found !== "object") return [];
    const { value } = found;
    const { place } = this.#call.callee;
    const functionName = typeof value === "function" ? nameOf(value) : undefined;
    return [{ value, place: place && [...place, { variable, functionName }] }];
  }

  #sources(expression: AnyNode): number[] {
    const names = [...descendants(expression)].filter(({ type }) => type === "Identifier");
    return [...new Set(names.flatMap((name) => this.#local(name).sources))].sort();
  }

  #local(name: AnyNode): Operand {
    const variable = this.#closure.facts.tree.variableOf(name);
    if (!variable) return NOTHING;
    if (!this.#locals.has(variable)) {
      // A variable that is computed from itself gains nothing by that.
      this.#locals.set(variable, NOTHING);
      const operands = [this.#initial(variable), ...variable.references.map((use) => this.#assigned(use))];
      const [held, sources] = [operands.flatMap(({ held }) => held), operands.flatMap(({ sources }) => sources)];
      this.#locals.set(variable, { held: [...new Set(held)], sources });
    }
    return this.#locals.get(variable) as Operand;
  }

  /** What a parameter, `arguments` or the function's own name starts as. */
  #initial({ name, defs: [definition] }: Variable): Operand {
    const { args, callee } = this.#call;
    const { tree, node: own } = this.#closure.facts;
    const ofAll = { held: [], sources: args.flatMap(({ sources }) => sources) };
    if (!definition) return name === "arguments" ? ofAll : NOTHING;
    const fn = definition.node as AnyNode;
    if (definition.type === "FunctionName" && fn === own) return { held: [callee], sources: [] };
    if (definition.type !== "Parameter" || !isFunction(fn)) return NOTHING;
    if (fn !== own) {
      // A callback gets the items of whatever its caller has.
      const call = tree.parentOf(fn);
      const others = isCall(call) ? [call.callee, ...call.arguments].filter((node) => node !== fn) : [];
      return { held: [], sources: others.flatMap((node) => this.#sources(node)) };
    }
    const { start } = definition.name as AnyNode;
    const position = fn.params.findLastIndex((parameter) => parameter.start <= start);
    return fn.params[position].type === "RestElement" ? ofAll : (args[position] ?? NOTHING);
  }

  /** What one mention puts into a local variable, or into the object that it holds. */
  #assigned({ identifier, writeExpr }: Variable["references"][number]): Operand {
    if (writeExpr) return this.#operand(writeExpr as AnyNode);
    const { tree } = this.#closure.facts;
    const member = tree.parentOf(identifier as AnyNode);
    const above = tree.parentOf(member);
    if (member.type !== "MemberExpression" || member.object !== identifier) return NOTHING;
    const isFilled = above.type === "AssignmentExpression" && above.left === member;
    return isFilled ? { held: [], sources: this.#sources(above.right) } : NOTHING;
  }

  #textOf(node: AnyNode): string {
    return this.#closure.facts.tree.textOf(node);
  }
}
