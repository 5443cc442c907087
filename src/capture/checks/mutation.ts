// Finds code that would change only the worker's copy of something that it captured.
import { types } from "node:util";
import type { AnyNode } from "acorn";
import { PATTERN_REASON, PATTERN_REMEDY } from "../../plan/shipped-names.ts";
import { Refusal, type Trail } from "../refusal.ts";
import { Closure, type Located } from "../runtime/closure.ts";
import { findProperty } from "../runtime/members.ts";
import { isPartOfFill, type Memo, memosIn, startsWith } from "../syntax/memos.ts";
import { type CallSyntax, isFunction, type SyntaxTree, splitPath } from "../syntax/syntax-tree.ts";
import { MUTATOR, RESULT, type Step, type Use } from "../syntax/uses.ts";
import { isLibraryTable, isUsers, memberOf, valueOfName, valuesAt } from "./captured-values.ts";
import { isRepeatable } from "./memos.ts";

export interface Change {
  readonly code: Located;
  readonly node: AnyNode;
  readonly isPatternPosition?: boolean;
}

const CHANGES_FIRST_ARGUMENT = new Set<unknown>([
  Object.assign,
  Object.defineProperty,
  Object.defineProperties,
  Object.setPrototypeOf,
  Reflect.set,
  Reflect.defineProperty,
  Reflect.deleteProperty,
]);
/** The search only refuses early. Past this many calls, the comparison on the worker finds the change. */
const CALLS_FOLLOWED = 512;

export interface SearchOptions {
  /** The code's `this`, where that is known. */
  readonly self?: unknown;
  /** This set receives the tables of the memos that are found. */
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

export function refusalOfChange({ code, node, isPatternPosition }: Change, trail: Trail): Refusal {
  const placed = { ...trail, place: () => code.placeOf(node) };
  return isPatternPosition ? new Refusal(placed, PATTERN_REASON, PATTERN_REMEDY) : Refusal.ofChange(placed);
}

const fillersOf = new WeakMap<Set<object>, Map<object, unknown[]>>();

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
      const change = this.#inUse(code, use, uses, value, self) ?? growsLazyCollection(code, use, uses);
      if (!change) continue;
      const { tree } = code.facts;
      const memo = memosIn(tree, uses).find((candidate) => isPartOfFill(tree, candidate, use));
      if (!memo || !isRepeatable(code, memo) || !this.#claimTables(code, memo, value)) return change;
    }
    return undefined;
  }

  /** A table that two functions fill, or one method of two objects, could give one the other's values. */
  #claimTables(code: Located, { entry }: Memo, value: unknown): boolean {
    if (!this.#caches || !entry.key) return true;
    const fillers = fillersOf.get(this.#caches) ?? new Map<object, unknown[]>();
    fillersOf.set(this.#caches, fillers);
    const filler = [code instanceof Closure ? code.fn : code.facts, value];
    for (const table of valuesAt(value, entry.path) ?? []) {
      if (fillers.get(table)?.some((part, index) => part !== filler[index])) return false;
      fillers.set(table, filler);
      this.#caches.add(table);
    }
    return true;
  }

  #inUse(code: Located, use: Use, uses: readonly Use[], value: unknown, self: unknown): Change | undefined {
    const here = { code, node: use.node };
    if (changesLibraryMemo(value, use)) return here;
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
      if (isUpdateForEffect(code.facts.tree, use) && isLibraryTable(holder)) return here;
      if (carriesPosition(code.facts.tree, holder, use, uses)) return { ...here, isPatternPosition: true };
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
    return isFilled && /(^|\*\/\s*)(\[|new ((Weak)?(Map|Set)|Array)\b)/.test(tree.textOf(assignment.right));
  });
  return isCollection ? { code, node: use.node } : undefined;
}

/** A library's immutable map has a `set` too, but code keeps what that returns. */
function isUpdateForEffect(tree: SyntaxTree, { node, path }: Use): boolean {
  const outer = tree.parentOf(tree.parentOf(node));
  const isUnused = /^(ExpressionStatement|(Unary|Sequence|Logical)Expression)$/.test(outer.type);
  return isUnused && /^(set|add|delete|clear)$/.test(path.at(-1) ?? "");
}

function mutates(holder: object, method: Step): boolean {
  const isCollection =
    Array.isArray(holder) || types.isMap(holder) || types.isSet(holder) || ArrayBuffer.isView(holder);
  return (isCollection || types.isDate(holder) || holder instanceof URLSearchParams) && MUTATOR.test(method ?? "");
}

/**
 * `test` and `exec` start a global or sticky pattern where the last record left it. A failed match resets the
 * position, so a comparison after the task may see nothing.
 */
function carriesPosition(tree: SyntaxTree, pattern: object, use: Use, uses: readonly Use[]): boolean {
  const method = use.path.at(-1);
  if (!types.isRegExp(pattern) || !(pattern.global || pattern.sticky) || (method !== "test" && method !== "exec")) {
    return false;
  }
  const position = [...use.path.slice(0, -1), "lastIndex"];
  if (uses.some(({ kind, path }) => kind === "write" && startsWith(path, position))) return false;
  // A loop that runs until the match fails leaves the position at 0.
  const ancestors = [...tree.ancestorsOf(use.node)];
  return !ancestors
    .slice(0, ancestors.findIndex(isFunction))
    .some(({ type }) => /^(While|DoWhile|For)Statement$/.test(type));
}

/** Finds `listOf(key).push(x)` and `listOf.cache.has(key)`, where a library memoized `listOf`. */
function changesLibraryMemo(value: unknown, { kind, path }: Use): boolean {
  if (typeof value !== "function" || !isLibraryTable(memberOf(value, "cache"))) return false;
  if (path[0] !== RESULT) return path[0] === "cache";
  return (
    kind === "write" ||
    (kind === "call" && /^(push|pop|shift|unshift|splice|sort|reverse|fill)$/.test(path.at(-1) ?? ""))
  );
}
