import type { AnyNode } from "acorn";
import {
  childrenOf,
  contains,
  isReassigned,
  mentionsOf,
  type SyntaxTree,
  splitPath,
  stringOf,
  type Variable,
} from "./syntax-tree.ts";
import { MUTATOR, usesOf } from "./uses.ts";

/** Decides whether code depends on nothing but a memo's key and on what was captured. */
export class MemoKey {
  /** The names from outside the function that the checked code mentions. */
  readonly freeMentions: AnyNode[] = [];
  readonly #tree: SyntaxTree;
  readonly #parts = new Set<string>();
  readonly #followed = new Set<Variable>();
  readonly #isOwn: (variable: Variable) => boolean;
  readonly #partsOf: typeof partsOfKey;

  /** `isOwn` tells the variables that only the checked code gives a value. `partsOf` tells what a key stands for. */
  constructor(
    tree: SyntaxTree,
    keys: readonly AnyNode[],
    isOwn: (variable: Variable) => boolean,
    partsOf: typeof partsOfKey = partsOfKey,
  ) {
    this.#tree = tree;
    this.#isOwn = isOwn;
    this.#partsOf = partsOf;
    for (const key of keys) this.#add(key);
  }

  determines(node: AnyNode): boolean {
    const tree = this.#tree;
    const parent = tree.parentOf(node);
    const isName =
      (parent.type === "MemberExpression" && parent.property === node && !parent.computed) ||
      (parent.type === "Property" && parent.key === node && parent.value !== node && !parent.computed);
    if (isName) return true;
    const changed =
      node.type === "AssignmentExpression" ? node.left : node.type === "UpdateExpression" && node.argument;
    const changedVariable = changed && tree.variableOf(rootOf(changed));
    if (changedVariable && !this.#isOwn(changedVariable) && !this.#holdsMemo(changed)) return false;
    if (this.#parts.has(tree.textOf(node))) return true;
    if (node.type === "ThisExpression") return !this.#hasOwnThis(node);
    if (node.type !== "Identifier") return childrenOf(node).every((child) => this.determines(child));

    const variable = tree.variableOf(node);
    if (!variable) this.freeMentions.push(node);
    return !variable || this.#isOwn(variable) || this.#determinesVariable(variable);
  }

  #holdsMemo(changed: AnyNode): boolean {
    return changed.type === "MemberExpression" && this.#parts.has(this.#tree.textOf(rootOf(changed)));
  }

  /** An arrow's `this` is captured, but a method's differs from call to call. */
  #hasOwnThis(node: AnyNode): boolean {
    return [...this.#tree.ancestorsOf(node)].some(({ type }) => /^(Function|PropertyDefinition)/.test(type));
  }

  #determinesVariable(variable: Variable): boolean {
    if (this.#followed.has(variable)) return true;
    this.#followed.add(variable);
    const declared = variable.defs[0]?.node as AnyNode | undefined;
    if (!declared || variable.defs[0].type === "Parameter" || isReassigned(variable)) return false;
    // The shipped function or class may name itself.
    if (declared.type !== "VariableDeclarator") {
      return (
        /Expression$/.test(declared.type) || new MemoKey(this.#tree, [], declaredIn([declared])).determines(declared)
      );
    }
    if (!declared.init) return false;
    const isFresh = /^(Array|Object|New)Expression$/.test(declared.init.type);
    const mayChange = usesOf(this.#tree, mentionsOf(variable)).some(({ kind, path }) => {
      if (kind === "argument") return isFresh && path.length === 0;
      return kind === "write" || (kind === "call" && MUTATOR.test(path.at(-1) ?? ""));
    });
    if (mayChange) return false;
    const isInner = declaredIn([declared.init]);
    const keys = new MemoKey(this.#tree, [], (other) => isInner(other) || other === variable);
    for (const part of this.#parts) keys.#parts.add(part);
    for (const other of this.#followed) keys.#followed.add(other);
    const isDetermined = keys.determines(declared.init);
    this.freeMentions.push(...keys.freeMentions);
    return isDetermined;
  }

  #add(key: AnyNode): void {
    const text = this.#tree.textOf(key);
    if (this.#parts.has(text)) return;
    this.#parts.add(text);
    const variable = this.#tree.variableOf(key);
    const declared = variable?.defs[0]?.node as AnyNode | undefined;
    if (variable && declared?.type === "VariableDeclarator" && declared.id.type === "Identifier" && declared.init) {
      if (!isReassigned(variable)) this.#add(declared.init);
    }
    for (const part of this.#partsOf(key)) this.#add(part);
  }
}

export function declaredIn(code: readonly AnyNode[]): (variable: Variable) => boolean {
  return ({ identifiers }) => identifiers.some((name) => code.some((node) => contains(node, name as AnyNode)));
}

export function rootOf(node: AnyNode): AnyNode {
  return node.type === "MemberExpression" ? rootOf(node.object) : node;
}

/** A key such as `${a}:${b}` or `JSON.stringify(args)` stands for its parts. `a + b` does not: it loses them. */
export function partsOfKey(key: AnyNode): AnyNode[] {
  if (key.type === "TemplateLiteral") {
    return key.quasis.slice(1, -1).every(({ value }) => value.raw !== "") ? key.expressions : [];
  }
  if (key.type === "ArrayExpression") return childrenOf(key);
  if (key.type === "ObjectExpression") return key.properties.flatMap((item) => ("value" in item ? item.value : []));
  if (key.type === "BinaryExpression" && key.operator === "+") {
    const terms = termsOf(key);
    return terms.every((term, index) => index === 0 || stringOf(term) || stringOf(terms[index - 1])) ? terms : [];
  }
  if (key.type !== "CallExpression") return [];
  const { root, path } = splitPath(key.callee);
  if (path.at(-1) === "join" && key.callee.type === "MemberExpression") {
    return stringOf(key.arguments[0]) === "" ? [] : [key.callee.object];
  }
  const isText = path.at(-1) === "stringify" || (root.type === "Identifier" && root.name === "String");
  return isText && key.arguments.length === 1 ? key.arguments : [];
}

function termsOf(sum: AnyNode): AnyNode[] {
  return sum.type === "BinaryExpression" && sum.operator === "+" ? [...termsOf(sum.left), sum.right] : [sum];
}
