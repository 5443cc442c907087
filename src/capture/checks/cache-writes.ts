// Tells a cache, which gives the same answers whichever worker filled it, from state, which does not.
import type { AnyNode } from "acorn";
import {
  childrenOf,
  contains,
  descendants,
  isFunction,
  type SyntaxTree,
  splitPath,
  type Variable,
} from "../syntax/syntax-tree.ts";
import type { Use } from "../syntax/uses.ts";

const LOOK_UPS = new Set(["get", "has", "set"]);

/** `client ??= connect()`, or `memo.set(key, f(key))` beside `memo.get(key)`. `uses` are all those of the variable. */
export function isCacheWrite(tree: SyntaxTree, use: Use, uses: readonly Use[]): boolean {
  const { node } = use;
  const parent = tree.parentOf(node);
  if (use.kind === "call") {
    if (use.path.at(-1) !== "set" || parent.type !== "CallExpression" || parent.arguments.length !== 2) return false;
    const [key, value] = parent.arguments;
    return isOnlyLookedUp(tree, use, uses, key) && new Dependencies(tree, uses, key).areOnlyTheKey(value);
  }
  if (parent.type !== "AssignmentExpression") return false;

  const isLazy = isLazyAssignment(parent);
  if (!isLazy && parent.operator !== "=") return false;
  // A literal marks that something has happened, which is state.
  if ((parent.right.type === "Literal" && !parent.right.regex) || parent.right.type === "UnaryExpression") return false;
  const key = node.type === "MemberExpression" && use.path.at(-1) === undefined ? node.property : undefined;
  const isReadBack = uses.some((other) => other.kind !== "write" && startsWith(other, use.path));
  const isResultUsed = tree.parentOf(parent).type !== "ExpressionStatement";
  if (!isReadBack && !isResultUsed) return false;
  if (!isLazy && !key && !isGuarded(tree, parent)) return false;
  return new Dependencies(tree, uses, key).areOnlyTheKey(unguarded(tree, parent.right, node));
}

/** To the table that a write puts an entry in, or to the variable or field that it fills. */
export function pathOfCache({ kind, path }: Use): Use["path"] {
  return kind === "call" || !path.at(-1) ? path.slice(0, -1) : path;
}

function startsWith(use: Use, path: Use["path"]): boolean {
  return use.path.length >= path.length && path.every((step, index) => use.path[index] === step);
}

function isOnlyLookedUp(tree: SyntaxTree, write: Use, uses: readonly Use[], key: AnyNode): boolean {
  const map = write.path.slice(0, -1);
  const onMap = uses.filter((use) => startsWith(use, map) && use.path.length === map.length + 1 && use.path.at(-1));
  const isReadBack = onMap.some(({ path, node }) => {
    const call = tree.parentOf(node);
    const asked = call.type === "CallExpression" ? call.arguments[0] : undefined;
    return path.at(-1) === "get" && asked !== undefined && tree.textOf(asked) === tree.textOf(key);
  });
  return isReadBack && onMap.every(({ path }) => LOOK_UPS.has(path.at(-1) as string));
}

/** The `make()` of `client = client ?? make()`. */
function unguarded(tree: SyntaxTree, value: AnyNode, target: AnyNode): AnyNode {
  return value.type === "LogicalExpression" && tree.textOf(value.left) === tree.textOf(target) ? value.right : value;
}

/** Whether the function asks if the target is set before it assigns to it. */
function isGuarded(tree: SyntaxTree, assignment: AnyNode & { type: "AssignmentExpression" }): boolean {
  const target = tree.textOf(assignment.left);
  const asksIfSet = (test: AnyNode): boolean => {
    if (test.type === "UnaryExpression") return asksIfSet(test.argument);
    if (test.type !== "BinaryExpression") return tree.textOf(test) === target;
    return asksIfSet(test.left) && /^(undefined|null|void 0|["']u(ndefined)?["'])$/.test(tree.textOf(test.right));
  };
  const body = [...tree.ancestorsOf(assignment)].find(isFunction) ?? tree.program;
  return [...descendants(body)].some((node) => {
    if (node.start >= assignment.end) return false;
    if (node.type === "IfStatement" || node.type === "ConditionalExpression") return asksIfSet(node.test);
    return node.type === "LogicalExpression" && asksIfSet(node.left);
  });
}

function isLazyAssignment(node: AnyNode): boolean {
  return node.type === "AssignmentExpression" && (node.operator === "??=" || node.operator === "||=");
}

/** What a cached value is computed from. */
class Dependencies {
  readonly #tree: SyntaxTree;
  readonly #uses: readonly Use[];
  readonly #keyTexts = new Set<string>();
  readonly #followed = new Set<unknown>();

  constructor(tree: SyntaxTree, uses: readonly Use[], key: AnyNode | undefined) {
    this.#tree = tree;
    this.#uses = uses;
    if (key) this.#addKey(key);
  }

  /** No argument but the key goes into it, nor anything else that the cache holds. */
  areOnlyTheKey(value: AnyNode): boolean {
    return this.#isFromKey(value, value, true);
  }

  /** `isStoredAsItIs` allows what was just looked up to be put back. Computing with it is counting. */
  #isFromKey(part: AnyNode, whole: AnyNode, isStoredAsItIs: boolean): boolean {
    if (this.#keyTexts.has(this.#tree.textOf(part))) return true;
    if (this.#readsCache(part)) return false;
    const variable = part.type === "Identifier" ? this.#tree.variableOf(part) : undefined;
    if (!variable) return childrenOf(part).every((child) => this.#isFromKey(child, whole, false));

    const [definition] = variable.defs;
    if (!definition) return false;
    if (contains(whole, definition.name as AnyNode) || this.#followed.has(variable)) return true;
    if (definition.type === "FunctionName" || definition.type === "ClassName") return true;
    return definition.type === "Variable" && this.#isVariableFromKey(variable, part, isStoredAsItIs);
  }

  #isVariableFromKey(variable: Variable, mention: AnyNode, isStoredAsItIs: boolean): boolean {
    this.#followed.add(variable);
    const writes = variable.references.filter((reference) => reference.isWrite());
    const written = writes.flatMap(({ writeExpr }) => (writeExpr as AnyNode | null | undefined) ?? []);
    const buildsOnItself =
      writes.some((write) => write.isRead() && !isLazyAssignment(this.#tree.parentOf(write.identifier as AnyNode))) ||
      written.some((value) => this.#mentions(value, variable.name));
    if (buildsOnItself && !this.#livesInFunctionOfKey(variable, mention)) return false;

    const mayBeLookUp = isStoredAsItIs && !buildsOnItself;
    return written.every((value) => {
      return this.#isLookUp(value) ? mayBeLookUp : this.#isFromKey(value, value, mayBeLookUp);
    });
  }

  /** As `sum` does in `(n) => { let sum = 0; for (...) sum += i; memo.set(n, sum) }`. */
  #livesInFunctionOfKey(variable: Variable, mention: AnyNode): boolean {
    const owner = [...this.#tree.ancestorsOf(mention)].find(isFunction);
    if (!owner || (variable.scope.variableScope.block as AnyNode) !== owner) return false;
    return owner.params.every((parameter) => this.#keyTexts.has(this.#tree.textOf(parameter).replace("...", "")));
  }

  #mentions(node: AnyNode, name: string): boolean {
    return [...descendants(node)].some((inner) => this.#tree.variableOf(inner)?.name === name);
  }

  #readsCache(node: AnyNode): boolean {
    const writes = this.#uses.filter(({ kind, path }) => kind === "write" || path.at(-1) === "set");
    const caches = writes.map(pathOfCache);
    return this.#uses.some((use) => use.node === node && caches.some((cache) => startsWith(use, cache)));
  }

  #isLookUp(node: AnyNode): boolean {
    return this.#readsCache(node.type === "CallExpression" ? node.callee : node);
  }

  /** A key such as `${a}:${b}` or `JSON.stringify(args)` stands for its parts. */
  #addKey(key: AnyNode): void {
    const text = this.#tree.textOf(key);
    if (this.#keyTexts.has(text)) return;
    this.#keyTexts.add(text);
    const declared = this.#tree.variableOf(key)?.defs[0]?.node as AnyNode | undefined;
    if (declared?.type === "VariableDeclarator" && declared.id.type === "Identifier" && declared.init) {
      this.#addKey(declared.init);
    }
    for (const part of partsOfKey(key)) this.#addKey(part);
  }
}

function partsOfKey(key: AnyNode): AnyNode[] {
  if (key.type === "TemplateLiteral") return key.expressions;
  if (key.type === "ArrayExpression") return childrenOf(key);
  if (key.type === "BinaryExpression" && key.operator === "+") return [key.left, key.right];
  if (key.type !== "CallExpression") return [];
  const { root, path } = splitPath(key.callee);
  if (path.at(-1) === "join" && key.callee.type === "MemberExpression") return [key.callee.object];
  return path.at(-1) === "stringify" || (root.type === "Identifier" && root.name === "String") ? key.arguments : [];
}
