// Follows a value through code, to find what is done to it and to the things inside it.
import type { AnyNode } from "acorn";
import {
  type CallSyntax,
  isCall,
  isFunction,
  isReassigned,
  keyOf,
  mentionsOf,
  type SyntaxTree,
} from "./syntax-tree.ts";

/** A property's name, or `undefined` for an item whose key is computed. */
export type Step = string | undefined;

/** The step from a function to what it returns. */
export const RESULT = "()";

export interface Use {
  /** The steps lead from the value to the part that is used. A call's last step is the method. */
  readonly path: readonly Step[];
  readonly kind: "read" | "write" | "call" | "argument";
  /** The expression that names the part. */
  readonly node: AnyNode;
  /** The part is reached through a local variable or a call, after another use had already taken the value. */
  readonly isIndirect: boolean;
  /** The part is only tested here, or all that happens to it next is among the other uses. */
  readonly isFollowed: boolean;
}

/** The methods by which JavaScript's own collections, dates and buffers change. */
export const MUTATOR =
  /^(push|pop|shift|unshift|splice|sort|reverse|fill|copyWithin|add|set|delete|clear|append|(set|write|swap)[A-Z\d]\w*|write)$/;

const GIVES_ITEM = new Set<Step>(["get", "at", "find", "findLast"]);
const GIVES_SAME_ITEMS = new Set<Step>(["values"]);
const VISITS_ITEMS = new Set<Step>(["forEach", "map", "flatMap", "filter", "some", "every", "find", "findIndex"]);
const ALIAS_LIMIT = 256;

/** What the code does with the value that each of `mentions` names. */
export function usesOf(tree: SyntaxTree, mentions: readonly AnyNode[]): Use[] {
  const tracer = new Tracer(tree);
  for (const mention of mentions) tracer.trace(mention, [], false);
  return tracer.uses;
}

/** What the code does with the value that a parameter or other pattern receives. */
export function usesOfPattern(tree: SyntaxTree, pattern: AnyNode): Use[] {
  const tracer = new Tracer(tree);
  tracer.bind(pattern, []);
  return tracer.uses;
}

class Tracer {
  readonly uses: Use[] = [];
  readonly #tree: SyntaxTree;
  #aliases = 0;

  constructor(tree: SyntaxTree) {
    this.#tree = tree;
  }

  trace(node: AnyNode, path: readonly Step[], isIndirect: boolean): void {
    const parent = this.#tree.parentOf(node);
    if (parent.type === "MemberExpression" && parent.object === node) {
      this.trace(parent, [...path, keyOf(parent.property, parent.computed)], isIndirect);
    } else if (parent.type === "ChainExpression") {
      this.trace(parent, path, isIndirect);
    } else {
      const kind = this.#kindOf(node, parent);
      const use = { path, kind, node, isIndirect, isFollowed: false };
      this.uses.push(use);
      if (isCall(parent)) this.#followCall(parent, node, path);
      else use.isFollowed = this.#followValue(parent, node, path);
    }
  }

  /** Returns whether every use of what the pattern receives could be traced. */
  bind(pattern: AnyNode, path: readonly Step[]): boolean {
    if (pattern.type === "AssignmentPattern") return this.bind(pattern.left, path);
    if (pattern.type === "ArrayPattern") {
      for (const item of pattern.elements) if (item) this.bind(item, [...path, undefined]);
      // A map gives pairs and not its values, so the paths above may be too short.
      return false;
    }
    if (pattern.type === "ObjectPattern") {
      for (const property of pattern.properties) {
        if (property.type !== "Property") continue;
        const inner = [...path, keyOf(property.key, property.computed)];
        const use = { path: inner, kind: "read" as const, node: property, isIndirect: true, isFollowed: false };
        this.uses.push(use);
        use.isFollowed = this.bind(property.value, inner);
      }
      return pattern.properties.every(({ type }) => type === "Property");
    }
    const variable = this.#tree.variableOf(pattern);
    if (!variable || isReassigned(variable) || ++this.#aliases > ALIAS_LIMIT) return false;
    for (const mention of mentionsOf(variable)) this.trace(mention, path, true);
    return true;
  }

  #kindOf(node: AnyNode, parent: AnyNode): Use["kind"] {
    if (isCall(parent)) return parent.callee === node ? "call" : "argument";
    if (parent.type === "TaggedTemplateExpression") return "call";
    return isAssigned(this.#tree, node) ? "write" : "read";
  }

  #followValue(parent: AnyNode, node: AnyNode, path: readonly Step[]): boolean {
    if (parent.type === "VariableDeclarator" && parent.init === node) return this.bind(parent.id, path);
    if (parent.type === "AssignmentPattern" && parent.right === node) return this.bind(parent.left, path);
    if (parent.type === "ForOfStatement" && parent.right === node) {
      if (parent.left.type === "VariableDeclaration") this.bind(parent.left.declarations[0].id, [...path, undefined]);
      return false;
    }
    if (!passesOn(parent, node)) return isOnlyTested(parent);
    this.trace(parent, path, true);
    return true;
  }

  #followCall(call: CallSyntax, node: AnyNode, path: readonly Step[]): void {
    if (call.callee !== node) {
      const parameter = this.#localFunction(call.callee)?.params[call.arguments.indexOf(node as never)];
      if (parameter) this.bind(parameter, path);
      return;
    }
    if (!GIVES_ITEM.has(path.at(-1)) && !path.includes(RESULT)) this.trace(call, [...path, RESULT], true);
    if (path.length === 0) return;
    const method = path.at(-1);
    const receiver = path.slice(0, -1);
    const [visitor] = call.arguments;
    if (GIVES_ITEM.has(method)) this.trace(call, [...receiver, undefined], true);
    if (GIVES_SAME_ITEMS.has(method)) this.trace(call, receiver, true);
    if (VISITS_ITEMS.has(method) && isFunction(visitor) && visitor.params[0]) {
      this.bind(visitor.params[0], [...receiver, undefined]);
    }
  }

  #localFunction(callee: AnyNode): { params: readonly AnyNode[] } | undefined {
    const definition = this.#tree.variableOf(callee)?.defs[0];
    if (definition?.type === "FunctionName") return definition.node as never;
    const declared = definition?.node as AnyNode | undefined;
    if (declared?.type !== "VariableDeclarator" || !declared.init) return undefined;
    const value = withoutNameHelper(declared.init);
    return isFunction(value) ? value : undefined;
  }
}

/** tsx writes `__name(() => {}, "f")` for a named function. */
export function withoutNameHelper(node: AnyNode): AnyNode {
  const isHelper = node.type === "CallExpression" && node.callee.type === "Identifier" && node.callee.name === "__name";
  return isHelper ? node.arguments[0] : node;
}

function isOnlyTested(parent: AnyNode): boolean {
  if (parent.type === "BinaryExpression") return /^[!=]==?$/.test(parent.operator);
  return /^(UnaryExpression|IfStatement|ConditionalExpression|LogicalExpression)$/.test(parent.type);
}

function passesOn(parent: AnyNode, node: AnyNode): boolean {
  if (parent.type === "LogicalExpression") return parent.operator !== "&&" || parent.right === node;
  if (parent.type === "ConditionalExpression") return parent.test !== node;
  return parent.type === "AssignmentExpression" && parent.left === node && /^(\?\?|\|\|)=$/.test(parent.operator);
}

export function isAssigned(tree: SyntaxTree, node: AnyNode): boolean {
  const parent = tree.parentOf(node);
  switch (parent.type) {
    case "AssignmentExpression":
    case "AssignmentPattern":
    case "ForInStatement":
    case "ForOfStatement":
      return parent.left === node;
    case "UpdateExpression":
    case "ArrayPattern":
    case "RestElement":
      return true;
    case "UnaryExpression":
      return parent.operator === "delete";
    case "Property":
      return parent.value === node && tree.parentOf(parent).type === "ObjectPattern";
    default:
      return false;
  }
}
