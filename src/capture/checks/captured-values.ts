// Follows the paths that code takes through the live values that it captured. None of the user's code runs.

import { types } from "node:util";
import type { AnyNode } from "acorn";
import { privateFieldsOf } from "../../core/inspector.ts";
import { isObject } from "../../core/value-kind.ts";
import { builtInName } from "../runtime/built-ins.ts";
import { Closure, type Located, ownerOf } from "../runtime/closure.ts";
import { findProperty, isMarked } from "../runtime/members.ts";
import { isNative } from "../syntax/function-facts.ts";
import { isFunction, isReassigned, type SyntaxTree } from "../syntax/syntax-tree.ts";
import { RESULT, type Step, type Use } from "../syntax/uses.ts";

/** These methods of arrays, maps, sets, dates and patterns give a primitive, and hand their object to no other code. */
const GIVES_PRIMITIVE = /^(has|includes|indexOf|lastIndexOf|join|getTime|toISOString|test|read[A-Z]\w+)$/;
const VISITS_ITEMS = /^(forEach|map|flatMap|filter|some|every|find|findIndex|reduce)$/;
/** Whatever these methods do with an item is among the uses. */
const TRACES_ITEMS = /^(forEach|map|flatMap|some|every|find|findIndex)$/;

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

export function isUsers(fn: object): boolean {
  return !isNative(fn) && !types.isProxy(fn) && ownerOf(fn) === "user";
}

export function valueOfName(code: Located, node: AnyNode): unknown {
  if (node.type !== "Identifier" || code.facts.tree.variableOf(node)) return undefined;
  const found = code.lookUp(node.name);
  return typeof found === "object" ? found.value : Reflect.get(globalThis, node.name);
}

export function memberOf(value: unknown, key: string): unknown {
  if (!isObject(value)) return undefined;
  if (key.startsWith("#")) return privateFieldsOf(value).findLast(([name]) => name === key)?.[1];
  if (value instanceof URL && key === "searchParams") return value.searchParams;
  return findProperty(value, key)?.value;
}

/** The objects that a path may lead to. The result is undefined when it leads into what a worker has its own of. */
export function valuesAt(root: unknown, path: readonly Step[]): object[] | undefined {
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
    const next = values.flatMap((value) => (key === undefined ? itemsOf(value) : [memberOf(value, key)]));
    // Primitives have nothing to change, but an empty list is kept for "not known".
    if (next.length > 0 && next.every((item) => item !== undefined && item !== null && !isObject(item)))
      return undefined;
    values = next.filter(isObject);
  }
}

function itemsOf(object: object): unknown[] {
  if (ArrayBuffer.isView(object)) return [0];
  if (types.isMap(object)) return [...Map.prototype.values.call(object)];
  if (types.isSet(object)) return [...Set.prototype.values.call(object)];
  if (types.isProxy(object)) return [];
  return Array.isArray(object) ? Object.values(object) : Object.keys(object).map((key) => memberOf(object, key));
}

/** Whether the value is a library's map or set, such as an LRU cache. */
export function isLibraryTable(value: unknown): boolean {
  const has = memberOf(value, "has");
  return typeof has === "function" && !types.isProxy(has) && ownerOf(has) === "package";
}

/** Whether the code takes only primitives out of this value, so that no other code can ever change it. */
export function isOnlyRead(tree: SyntaxTree, value: unknown, uses: readonly Use[]): boolean {
  const objectsByPath = new Map<string, object[]>();
  const objectsAt = (path: readonly Step[]): object[] => {
    if (path.length === 0) return [value].filter(isObject);
    const [id, key] = [JSON.stringify(path), path.at(-1)];
    if (!objectsByPath.has(id)) {
      const inside = (holder: object) => (key === undefined ? itemsOf(holder) : [memberOf(holder, key)]);
      objectsByPath.set(id, objectsAt(path.slice(0, -1)).flatMap(inside).filter(isObject));
    }
    return objectsByPath.get(id) as object[];
  };
  return uses.every(({ kind, path, node, isFollowed }) => {
    if (kind === "write") return false;
    const parent = tree.parentOf(node);
    const isIterated = /^(ForOfStatement|SpreadElement)$/.test(parent.type);
    const holdsOnlyPrimitives = (at: readonly Step[]): boolean =>
      objectsAt([...at, undefined]).length === 0 && !objectsAt(at).some(types.isMap);
    if (isIterated && holdsOnlyPrimitives(path)) return true;
    if (parent.type === "BinaryExpression" && parent.operator === "in") return true;
    if (kind !== "call") return isFollowed || objectsAt(path).length === 0;
    const method = path.at(-1) ?? "";
    const visitor = parent.type === "CallExpression" ? parent.arguments[0] : undefined;
    // A callback's third parameter would be the collection itself.
    const takesItemsOnly =
      visitor?.type === "ArrowFunctionExpression" &&
      visitor.params.length <= 2 &&
      visitor.params.every(({ type }) => type !== "RestElement");
    if (takesItemsOnly && VISITS_ITEMS.test(method)) {
      const receiver = path.slice(0, -1);
      const isTraced = TRACES_ITEMS.test(method) && isTracedParameter(tree, visitor.params[0]);
      return holdsOnlyPrimitives(receiver) || (isTraced && objectsAt(receiver).every(Array.isArray));
    }
    const isReading = (holder: object): boolean => {
      if (types.isRegExp(holder) && (holder.global || holder.sticky)) return false;
      return GIVES_PRIMITIVE.test(method) || method === (types.isMap(holder) ? "get" : "at");
    };
    return objectsAt(path.slice(0, -1)).every(isReading);
  });
}

function isTracedParameter(tree: SyntaxTree, parameter: AnyNode | undefined): boolean {
  const variable = parameter && tree.variableOf(parameter);
  return !parameter || (variable !== undefined && !isReassigned(variable));
}
