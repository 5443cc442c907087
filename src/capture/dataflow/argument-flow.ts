// Follows a function's argument from each mention outwards, to find what is read of it and what reaches the result.
// The order of statements is ignored: a variable counts as holding everything that is ever put in it.
import type { AnyNode } from "acorn";
import { type Dataflow, type Flow, type PlaceFinder, wholeReads } from "../../plan/dataflow.ts";
import { type FieldNeeds, mergeNeeds, NO_FIELDS, needsAt } from "../../plan/field-needs.ts";
import { isFunction, type Variable } from "../syntax/syntax-tree.ts";
import type { ShippedCode } from "./shipped-code.ts";

type Syntax<Type> = Extract<AnyNode, { type: Type }>;

/** Past these limits, which loops and recursion reach, a value counts as read whole. */
const PATH_LIMIT = 12;
const CALL_DEPTH_LIMIT = 8;
const STEP_LIMIT = 5000;

export function dataflowOf(code: ShippedCode): Dataflow {
  const reads = new Reads();
  const flows = new Map<string, Flow>();
  const call = new CallWalker(code, reads, 0, (flow) => flows.set(JSON.stringify(flow), flow));
  call.enter(0, { from: [], to: [], except: [] });
  if (reads.needs !== true) return { reads: reads.needs, flows: [...flows.values()] };
  const dataflow: Dataflow = { reads: true, flows: [] };
  wholeReads.set(dataflow, reads.wholeAt);
  return dataflow;
}

/** What a function and its helpers have been found to read. */
class Reads {
  needs: FieldNeeds = NO_FIELDS;
  wholeAt: PlaceFinder | undefined;
  steps = 0;

  add(path: readonly string[], needs: FieldNeeds): void {
    this.needs = mergeNeeds(this.needs, needsAt(path, needs));
  }
}

/** Follows values through one call of one function. Each `Flow` says where a value holds a part of the argument. */
class CallWalker {
  readonly #code: ShippedCode;
  readonly #reads: Reads;
  readonly #depth: number;
  readonly #onReturn: (flow: Flow) => void;
  readonly #held = new Map<Variable, Set<string>>();

  constructor(code: ShippedCode, reads: Reads, depth: number, onReturn: (flow: Flow) => void) {
    this.#code = code;
    this.#reads = reads;
    this.#depth = depth;
    this.#onReturn = onReturn;
  }

  /** Follows the argument at this position. */
  enter(position: number, flow: Flow): void {
    const { syntax, tree } = this.#code;
    const list = tree.variables.find(({ name, scope }) => name === "arguments" && scope.block === syntax);
    const rest = syntax.params.slice(0, position + 1).find(({ type }) => type === "RestElement");
    const unnamed = (list?.references[0]?.identifier as AnyNode | undefined) ?? rest;
    if (unnamed) this.#readWhole(unnamed, flow);
    else if (position < syntax.params.length) this.#assign(syntax.params[position], flow);
  }

  #readWhole(node: AnyNode, { from }: Flow): void {
    if (from.length === 0) this.#reads.wholeAt ??= this.#code.placeOf(node);
    this.#reads.add(from, true);
  }

  /** Follows the value of an expression into whatever uses it. */
  #follow(node: AnyNode, flow: Flow): void {
    if (this.#reads.needs === true) return;
    const isWithinLimits = ++this.#reads.steps <= STEP_LIMIT && flow.from.length + flow.to.length <= PATH_LIMIT;
    if (!isWithinLimits || !this.#followUse(node, this.#code.tree.parentOf(node), flow)) this.#readWhole(node, flow);
  }

  /** Returns false for a use that is not understood. */
  #followUse(node: AnyNode, parent: AnyNode, flow: Flow): boolean {
    switch (parent.type) {
      case "ExpressionStatement":
      case "IfStatement":
      case "WhileStatement":
      case "DoWhileStatement":
      case "ForStatement":
        return true;
      case "UnaryExpression":
        return ["!", "typeof", "void"].includes(parent.operator);
      case "BinaryExpression":
        return /^[!=]==?$/.test(parent.operator) && this.#isNullish(parent.left === node ? parent.right : parent.left);
      case "ChainExpression":
      case "LogicalExpression":
      case "AwaitExpression":
        this.#follow(parent, flow);
        return true;
      case "ConditionalExpression":
        if (parent.test !== node) this.#follow(parent, flow);
        return true;
      case "SequenceExpression":
        if (parent.expressions.at(-1) === node) this.#follow(parent, flow);
        return true;
      case "VariableDeclarator":
        this.#assign(parent.id, flow);
        return true;
      case "AssignmentPattern":
        this.#assign(parent.left, flow);
        return true;
      case "AssignmentExpression":
        if (parent.operator !== "=") return false;
        this.#assign(parent.left, flow);
        this.#follow(parent, flow);
        return true;
      case "MemberExpression":
        return parent.object === node && this.#followMember(parent, flow);
      case "ArrayExpression":
        return this.#followIntoArray(node, parent, flow);
      case "Property":
      case "SpreadElement":
        return this.#followIntoObject(node, parent, flow);
      case "CallExpression":
        return this.#followIntoHelper(node, parent, flow);
      case "ReturnStatement":
      case "ArrowFunctionExpression":
        return this.#followReturn(node, flow);
      default:
        return false;
    }
  }

  #isNullish(node: AnyNode): boolean {
    if (node.type === "Literal") return node.raw === "null";
    if (node.type === "UnaryExpression") return node.operator === "void";
    if (node.type !== "Identifier" || node.name !== "undefined") return false;
    return !this.#code.tree.variableOf(node) && this.#code.isGlobal(node.name);
  }

  #followMember(member: Syntax<"MemberExpression">, flow: Flow): boolean {
    const key = this.#fieldName(member.property, member.computed);
    if (key === undefined || !this.#isOnlyRead(member)) return false;
    const inner = this.#readField(flow, key);
    if (inner) this.#follow(member, inner);
    return true;
  }

  /** A record that is cut down has another prototype, so a name that every object inherits is no field's. */
  #fieldName(key: AnyNode, isComputed: boolean): string | undefined {
    const name = this.#code.keyAt(key, isComputed);
    return name === undefined || name in Object.prototype ? undefined : name;
  }

  /** The result is undefined when the property holds nothing of the argument. */
  #readField({ from, to, except }: Flow, key: string): Flow | undefined {
    if (to.length > 0) return to[0] === key ? { from, to: to.slice(1), except } : undefined;
    if (except.includes(key)) return undefined;
    this.#reads.add([...from, key], NO_FIELDS);
    return { from: [...from, key], to, except: [] };
  }

  /** False where a member is written, deleted, or called with its object as `this`. */
  #isOnlyRead(node: AnyNode): boolean {
    const parent = this.#code.tree.parentOf(node);
    switch (parent.type) {
      case "ChainExpression":
        return this.#isOnlyRead(parent);
      case "CallExpression":
        return parent.callee !== node;
      case "AssignmentExpression":
      case "AssignmentPattern":
      case "ForInStatement":
      case "ForOfStatement":
        return parent.left !== node;
      case "UnaryExpression":
        return parent.operator !== "delete";
      case "Property":
        return parent.value !== node || this.#code.tree.parentOf(parent).type !== "ObjectPattern";
      default:
        return !["TaggedTemplateExpression", "UpdateExpression", "ArrayPattern", "RestElement"].includes(parent.type);
    }
  }

  #followIntoArray(node: AnyNode, array: Syntax<"ArrayExpression">, flow: Flow): boolean {
    const position = positionIn(array.elements, node);
    if (position !== undefined) this.#follow(array, { ...flow, to: [`${position}`, ...flow.to] });
    return position !== undefined;
  }

  #followIntoObject(node: AnyNode, entry: Syntax<"Property" | "SpreadElement">, flow: Flow): boolean {
    const object = this.#code.tree.parentOf(entry);
    if (object.type !== "ObjectExpression" || (entry.type === "Property" && entry.value !== node)) return false;
    const names: string[] = [];
    for (const property of object.properties) {
      if (property.type === "SpreadElement") continue;
      const name = this.#fieldName(property.key, property.computed);
      // An accessor, or a `then` that is awaited, runs with the object as `this` although nothing calls it.
      if (name === undefined || name === "then" || property.kind !== "init") return false;
      if (property.start >= entry.start) names.push(name);
    }
    const outer = entry.type === "Property" ? { ...flow, to: [names[0], ...flow.to] } : copyWithout(flow, names);
    if (outer) this.#follow(object, outer);
    return true;
  }

  #followIntoHelper(node: AnyNode, call: Syntax<"CallExpression">, flow: Flow): boolean {
    const position = positionIn(call.arguments, node);
    const helper = this.#code.helperOf(this.#code.capturedAt(call.callee));
    if (position === undefined || !helper || this.#depth === CALL_DEPTH_LIMIT) return false;
    const isResultReadable = !helper.syntax.async || this.#code.tree.parentOf(call).type === "AwaitExpression";
    const onReturn = (returned: Flow): void =>
      isResultReadable ? this.#follow(call, returned) : this.#readWhole(call, returned);
    new CallWalker(helper, this.#reads, this.#depth + 1, onReturn).enter(position, flow);
    return true;
  }

  #followReturn(node: AnyNode, flow: Flow): boolean {
    const { tree, syntax } = this.#code;
    if ([...tree.ancestorsOf(node)].find(isFunction) !== syntax || syntax.generator) return false;
    this.#onReturn(flow);
    return true;
  }

  /** Follows a value into a variable or a destructuring pattern. */
  #assign(target: AnyNode, flow: Flow): void {
    const variable = target.type === "Identifier" ? this.#code.tree.variableOf(target) : undefined;
    if (variable) this.#assignVariable(target, variable, flow);
    else if (target.type === "AssignmentPattern") this.#assign(target.left, flow);
    else if (target.type === "ObjectPattern") this.#assignProperties(target, flow);
    else if (target.type === "ArrayPattern") this.#assignElements(target, flow);
    else this.#readWhole(target, flow);
  }

  #assignVariable(target: AnyNode, variable: Variable, flow: Flow): void {
    const held = this.#held.get(variable) ?? new Set();
    const key = JSON.stringify([flow.from, flow.to, flow.except]);
    if (held.has(key)) return;
    this.#held.set(variable, held.add(key));
    // In sloppy code, `arguments` is another name for the parameters.
    if (variable.defs[0]?.type === "Parameter" && variable.scope.set.get("arguments")?.references.length)
      this.#readWhole(target, flow);
    for (const reference of variable.references) {
      const mention = reference.identifier as AnyNode;
      if (reference.isReadWrite()) this.#readWhole(mention, flow);
      else if (reference.isRead()) this.#follow(mention, flow);
    }
  }

  #assignProperties(pattern: Syntax<"ObjectPattern">, flow: Flow): void {
    const taken: string[] = [];
    for (const property of pattern.properties) {
      if (property.type === "RestElement") {
        const rest = copyWithout(flow, taken);
        if (rest) this.#assign(property.argument, rest);
        continue;
      }
      const name = this.#fieldName(property.key, property.computed);
      if (name === undefined) this.#readWhole(property, flow);
      else {
        taken.push(name);
        this.#assignField(property.value, flow, name);
      }
    }
  }

  #assignElements(pattern: Syntax<"ArrayPattern">, flow: Flow): void {
    for (const [index, element] of pattern.elements.entries()) {
      if (element?.type === "RestElement") this.#readWhole(element, flow);
      else if (element) this.#assignField(element, flow, `${index}`);
    }
  }

  #assignField(target: AnyNode, flow: Flow, name: string): void {
    const inner = this.#readField(flow, name);
    if (inner) this.#assign(target, inner);
  }
}

/** The flow into a shallow copy that lacks these properties. */
function copyWithout(flow: Flow, names: readonly string[]): Flow | undefined {
  if (flow.to.length > 0) return names.includes(flow.to[0]) ? undefined : flow;
  return { ...flow, except: [...new Set([...flow.except, ...names])] };
}

/** A position is known only up to the first spread. */
function positionIn(items: readonly (AnyNode | null)[], node: AnyNode): number | undefined {
  const position = items.indexOf(node);
  const isKnown = position >= 0 && !items.slice(0, position).some((item) => item?.type === "SpreadElement");
  return isKnown ? position : undefined;
}
