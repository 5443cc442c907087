// Finds code that would change only the worker's copy of something that it captured.
import { types } from "node:util";
import type { AnyNode } from "acorn";
import { builtInName } from "../runtime/built-ins.ts";
import { Closure, type Located, ownerOf } from "../runtime/closure.ts";
import { privateFieldsOf } from "../runtime/inspector.ts";
import { findProperty, isMarked, isObject } from "../runtime/members.ts";
import { isNative } from "../syntax/function-facts.ts";
import { type CallSyntax, isFunction, splitPath } from "../syntax/syntax-tree.ts";
import { RESULT, type Step, type Use } from "../syntax/uses.ts";
import { isCacheWrite, pathOfCache } from "./cache-writes.ts";

export interface Change {
  readonly code: Located;
  readonly node: AnyNode;
}

const MUTATOR =
  /^(push|pop|shift|unshift|splice|sort|reverse|fill|copyWithin|add|set|delete|clear|append|(set|write|swap)[A-Z\d]\w*|write)$/;
const CHANGES_FIRST_ARGUMENT = new Set<unknown>([
  Object.assign,
  Object.defineProperty,
  Object.defineProperties,
  Object.setPrototypeOf,
  Reflect.set,
  Reflect.defineProperty,
  Reflect.deleteProperty,
]);
const ITEMS_SAMPLED = 8;
const CALLS_FOLLOWED = 512;

export interface SearchOptions {
  /** The code's `this`, where that is known. */
  readonly self?: unknown;
  /** Gets the objects that are changed only as caches are. */
  readonly caches?: Set<object>;
}

/** The first of `uses` that changes `value` or something inside it, itself or through the functions that it calls. */
export function findChange(
  code: Located,
  uses: readonly Use[],
  value: unknown,
  { self, caches }: SearchOptions,
): Change | undefined {
  return new ChangeSearch(caches).inUses(code, uses, value, self);
}

class ChangeSearch {
  readonly #followed = new Map<object, Map<unknown, Set<string>>>();
  readonly #caches: Set<object> | undefined;
  #calls = 0;

  constructor(caches: Set<object> | undefined) {
    this.#caches = caches;
  }

  inUses(code: Located, uses: readonly Use[], value: unknown, self: unknown): Change | undefined {
    for (const use of uses) {
      if (use.kind === "read") continue;
      const change = this.#inUse(code, use, value, self) ?? growsLazyCollection(code, use, uses);
      if (!change) continue;
      if (change.node !== use.node || !isCacheWrite(code.facts.tree, use, uses)) return change;
      for (const cache of valuesAt(value, pathOfCache(use)) ?? []) this.#caches?.add(cache);
    }
    return undefined;
  }

  #inUse(code: Located, use: Use, value: unknown, self: unknown): Change | undefined {
    const here = { code, node: use.node };
    if (use.kind === "argument") return this.#asArgument(here, valuesAt(value, use.path), self);
    if (use.path.length === 0) return use.kind === "write" && !use.isIndirect ? here : undefined;

    const holderPath = use.path.slice(0, -1);
    const holders = valuesAt(value, holderPath);
    if (!holders) return undefined;
    const name = use.path.at(-1);
    if (use.kind === "write") return holders.length > 0 && holders.every(types.isRegExp) ? undefined : here;

    // An empty collection shows nothing of its items, so the method's name has to tell.
    const isSuper = splitPath(use.node).root.type === "Super";
    if (holders.length === 0 || isSuper)
      return MUTATOR.test(name ?? "") && (isSuper || holderPath.includes(undefined)) ? here : undefined;
    for (const holder of holders) {
      const method = name === undefined ? undefined : findProperty(holder, name)?.value;
      if (typeof method !== "function") continue;
      const change = isUsers(method) ? this.#follow(method, "this", holder, holder) : mutates(holder, name) && here;
      if (change) return change;
    }
    return undefined;
  }

  #asArgument(here: Change, values: object[] | undefined, self: unknown): Change | undefined {
    if (!values?.length) return undefined;
    const call = here.code.facts.tree.parentOf(here.node) as CallSyntax;
    const position = call.arguments.indexOf(here.node as never);
    const { root, path } = splitPath(call.callee);
    const owner = root.type === "ThisExpression" ? self : valueOfName(here.code, root);
    const receiver = path.length > 0 ? path.slice(0, -1).reduce(memberOf, owner) : undefined;
    const callee = path.reduce(memberOf, owner);

    if (position === 0 && CHANGES_FIRST_ARGUMENT.has(callee)) return here;
    const passesThis = position === 0 && (callee === Function.prototype.call || callee === Function.prototype.apply);
    const target = passesThis ? receiver : callee;
    if (typeof target !== "function") return undefined;
    if (!isUsers(target)) return passesThis && values.some((value) => mutates(value, target.name)) ? here : undefined;
    for (const value of values) {
      const change = passesThis
        ? this.#follow(target, "this", value, value)
        : this.#follow(target, position, value, receiver);
      if (change) return change;
    }
    return undefined;
  }

  #follow(fn: object, slot: number | "this", value: object, self: unknown): Change | undefined {
    const byValue = this.#followed.get(fn) ?? new Map<unknown, Set<string>>();
    const slots = byValue.get(value) ?? new Set<string>();
    if (slots.has(String(slot)) || ++this.#calls > CALLS_FOLLOWED) return undefined;
    this.#followed.set(fn, byValue.set(value, slots.add(String(slot))));

    const callee = new Closure(fn);
    const { facts } = callee;
    return this.inUses(callee, slot === "this" ? facts.thisUses : facts.parameterUses(slot), value, self);
  }
}

/** `seen ??= new Set(); seen.add(x)`: there is no value to look at yet. */
function growsLazyCollection(code: Located, use: Use, uses: readonly Use[]): Change | undefined {
  if (use.kind !== "call" || use.path.length !== 1 || !MUTATOR.test(use.path[0] ?? "")) return undefined;
  const { tree } = code.facts;
  const isCollection = uses.some(({ kind, path, node }) => {
    const assignment = tree.parentOf(node);
    const isFilled = kind === "write" && path.length === 0 && assignment.type === "AssignmentExpression";
    return isFilled && /(^|\*\/\s*)(\[|new (Map|Set|Array)\b)/.test(tree.textOf(assignment.right));
  });
  return isCollection ? { code, node: use.node } : undefined;
}

/** What a function such as `() => state` returns of the things that it captured. */
function capturedResultsOf(fn: object): unknown[] {
  if (typeof fn !== "function" || !isUsers(fn)) return [];
  const callee = new Closure(fn);
  const { tree, node: syntax, free } = callee.facts;
  return [...free].flatMap(([name, uses]) => {
    const found = callee.lookUp(name);
    const returned = uses.filter(({ node, path }) => {
      const parent = tree.parentOf(node);
      const isReturned =
        parent.type === "ReturnStatement"
          ? [...tree.ancestorsOf(node)].find(isFunction) === syntax
          : syntax.body === node;
      return isReturned && !path.includes(RESULT);
    });
    return typeof found === "object" ? returned.flatMap(({ path }) => valuesAt(found.value, path) ?? []) : [];
  });
}

function isUsers(fn: object): boolean {
  return !isNative(fn) && !types.isProxy(fn) && ownerOf(fn) === "user";
}

function mutates(holder: object, method: Step): boolean {
  const isCollection =
    Array.isArray(holder) || types.isMap(holder) || types.isSet(holder) || ArrayBuffer.isView(holder);
  return (isCollection || types.isDate(holder) || holder instanceof URLSearchParams) && MUTATOR.test(method ?? "");
}

function valueOfName(code: Located, node: AnyNode): unknown {
  if (node.type !== "Identifier" || code.facts.tree.variableOf(node)) return undefined;
  const found = code.lookUp(node.name);
  return typeof found === "object" ? found.value : Reflect.get(globalThis, node.name);
}

function memberOf(value: unknown, key: string): unknown {
  if (!isObject(value)) return undefined;
  if (key.startsWith("#")) return privateFieldsOf(value).findLast(([name]) => name === key)?.[1];
  if (value instanceof URL && key === "searchParams") return value.searchParams;
  return findProperty(value, key)?.value;
}

/** The objects that a path may lead to. Nothing, when it leads into what a worker has its own of. */
function valuesAt(root: unknown, path: readonly Step[]): object[] | undefined {
  let values = [root].filter(isObject);
  for (let depth = 0; ; depth++) {
    if (values.some((value) => isMarked(value) || builtInName(value))) return undefined;
    if (depth === path.length) return values;
    const key = path[depth];
    if (key === RESULT) {
      values = values.flatMap(capturedResultsOf).filter(isObject);
      if (values.length === 0) return undefined;
      continue;
    }
    const next = values.flatMap((value) => (key === undefined ? someItemsOf(value) : [memberOf(value, key)]));
    // Primitives have nothing to change, but an empty list is kept for "not known".
    if (next.length > 0 && next.every((item) => item !== undefined && item !== null && !isObject(item)))
      return undefined;
    values = next.filter(isObject).slice(0, ITEMS_SAMPLED);
  }
}

function someItemsOf(object: object): unknown[] {
  if (ArrayBuffer.isView(object)) return [0];
  if (Array.isArray(object)) return Array.prototype.slice.call(object, 0, ITEMS_SAMPLED);
  if (!types.isMap(object) && !types.isSet(object)) {
    return Object.keys(object)
      .slice(0, ITEMS_SAMPLED)
      .map((key) => memberOf(object, key));
  }
  const items: unknown[] = [];
  for (const item of (types.isMap(object) ? Map : Set).prototype.values.call(object as never)) {
    if (items.push(item) === ITEMS_SAMPLED) break;
  }
  return items;
}
