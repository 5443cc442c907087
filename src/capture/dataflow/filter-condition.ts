// Translates a filter into a `RowCondition`, with its helpers and captured values put in place.
// Only code that is proven to have no effects is translated. Any other becomes an `unread` term where it stands.
import type { AnyNode } from "acorn";
import { dateAt, extraNanosecondsOf } from "../../core/precise-date.ts";
import { typeOfObject } from "../../core/value-kind.ts";
import { isPrimitive, PURE_FUNCTIONS, PURE_METHODS } from "../../plan/pure-calls.ts";
import type { RowCondition } from "../../plan/row-condition.ts";
import type { GraphNode } from "../../plan/shipped-graph.ts";
import { contains, type FunctionSyntax, splitPath, type Variable } from "../syntax/syntax-tree.ts";
import { READING_METHODS } from "./read-only.ts";
import type { ShippedCode } from "./shipped-code.ts";

type Syntax<Type> = Extract<AnyNode, { type: Type }>;
type Term = RowCondition;
/** A captured object may be taken apart, or given to a helper, although no term can hold it. */
type Value = Term | { readonly type: "captured"; readonly node: GraphNode };
type Locals = Map<Variable, Value>;

const CALL_DEPTH_LIMIT = 8;
const STEP_LIMIT = 1000;
/** These limits keep stage plans small. */
const TERM_LIMIT = 500;
const ITEM_LIMIT = 1000;
const CHARACTER_LIMIT = 1000;

const UNKNOWN: Term = { type: "unknown" };
const UNREAD: Term = { type: "unread" };
const UNDEFINED: Term = { type: "constant", value: undefined };
const GLOBAL_CONSTANTS = new Map(Object.entries({ undefined, NaN: Number.NaN, Infinity: Number.POSITIVE_INFINITY }));

export function conditionOf(code: ShippedCode): RowCondition | undefined {
  const translator = new Translator(code, { steps: 0 }, 0);
  const term = translator.call(code.syntax, [{ type: "field", path: [] }], UNKNOWN, new Map());
  return term.type === "unread" || sizeOf(term) > TERM_LIMIT ? undefined : term;
}

class Translator {
  readonly #code: ShippedCode;
  readonly #work: { steps: number };
  readonly #depth: number;

  constructor(code: ShippedCode, work: { steps: number }, depth: number) {
    this.#code = code;
    this.#work = work;
    this.#depth = depth;
  }

  /** The result of a function. Parameters beyond `args` get the value `missing`. */
  call(fn: FunctionSyntax, args: readonly Value[], missing: Term, locals: Locals): Term {
    if (fn.async || fn.generator || this.#depth > CALL_DEPTH_LIMIT || args.some(isUnreadInPart)) return UNREAD;
    if (!fn.params.every((parameter, index) => this.#assign(parameter, args[index] ?? missing, locals))) return UNREAD;
    return fn.body.type === "BlockStatement" ? this.#run(fn.body.body, locals) : this.#term(fn.body, locals);
  }

  /** What these statements return. */
  #run([statement, ...rest]: readonly AnyNode[], locals: Locals): Term {
    if (!statement) return UNDEFINED;
    if (++this.#work.steps > STEP_LIMIT) return UNREAD;
    switch (statement.type) {
      case "ReturnStatement":
        return statement.argument ? this.#term(statement.argument, locals) : UNDEFINED;
      case "BlockStatement":
        return this.#run([...statement.body, ...rest], locals);
      case "EmptyStatement":
        return this.#run(rest, locals);
      case "ExpressionStatement":
        return isUnreadInPart(this.#value(statement.expression, locals)) ? UNREAD : this.#run(rest, locals);
      case "VariableDeclaration": {
        const isRead = statement.declarations.every(({ id, init }) => {
          // A `var` without a value leaves what was assigned before it.
          if (!init && statement.kind === "var") return true;
          return this.#assign(id, init ? this.#value(init, locals) : UNDEFINED, locals);
        });
        return isRead && !statement.kind.includes("using") ? this.#run(rest, locals) : UNREAD;
      }
      case "IfStatement": {
        const test = this.#term(statement.test, locals);
        const branches = [statement.consequent, statement.alternate].map((branch) =>
          this.#run(branch ? [branch, ...rest] : rest, new Map(locals)),
        );
        return { type: "conditional", operands: [test, ...branches] };
      }
      default:
        return UNREAD;
    }
  }

  /** Returns false if the assignment, or the working out of its value, may have effects. */
  #assign(target: AnyNode, value: Value, locals: Locals): boolean {
    if (isUnreadInPart(value)) return false;
    switch (target.type) {
      case "Identifier": {
        const variable = this.#code.tree.variableOf(target);
        // A name that is declared twice may mean a hoisted function.
        if (variable?.defs.length !== 1 || variable.defs[0].type === "FunctionName") return false;
        locals.set(variable, sizeOf(value) > TERM_LIMIT ? UNKNOWN : value);
        return true;
      }
      case "AssignmentPattern": {
        const given = this.#termOf(value);
        const test = combine({ type: "operator", name: "===", operands: [given, UNDEFINED] });
        const operands = [test, this.#maybe(locals, (inner) => this.#term(target.right, inner)), given];
        return this.#assign(target.left, { type: "conditional", operands }, locals);
      }
      case "ObjectPattern":
        return target.properties.every((property) => {
          if (property.type === "RestElement") return false;
          const key = this.#code.keyAt(property.key, property.computed);
          return key !== undefined && this.#assign(property.value, this.#member(value, key), locals);
        });
      case "ArrayPattern": {
        const isArray = value.type === "method" && value.name === "split";
        const assignAt = (element: AnyNode | null, index: number): boolean =>
          !element || this.#assign(element, this.#member(value, `${index}`), locals);
        return isArray && target.elements.every(assignAt);
      }
      default:
        return false;
    }
  }

  /** Translates code that may run any number of times. The variables that it assigns are unknown afterwards. */
  #maybe(locals: Locals, translate: (inner: Locals) => Term): Term {
    const inner = new Map(locals);
    const term = translate(inner);
    for (const [variable, value] of inner) {
      const before = locals.get(variable);
      if (before === value) continue;
      // An unknown value must be plain data, which a captured object may not be.
      const isData = [before ?? UNDEFINED, value].every((either) => this.#termOf(either) !== UNREAD);
      if (!isData) return UNREAD;
      locals.set(variable, { ...UNKNOWN });
    }
    return term;
  }

  #term(node: AnyNode, locals: Locals): Term {
    return this.#termOf(this.#value(node, locals));
  }

  #termOf(value: Value): Term {
    if (value.type !== "captured") return value;
    const data = this.#code.dataOf(value.node);
    return data ? constantOf(data.value) : UNREAD;
  }

  #value(node: AnyNode, locals: Locals): Value {
    if (++this.#work.steps > STEP_LIMIT) return UNREAD;
    if (this.#code.facts.coverageCounters.includes(node)) return UNKNOWN;
    const terms = (nodes: readonly (AnyNode | null)[]): Term[] =>
      nodes.map((item) => (item ? this.#term(item, locals) : UNREAD));
    const maybe = (branch: AnyNode): Term => this.#maybe(locals, (inner) => this.#term(branch, inner));
    switch (node.type) {
      case "Literal":
        return constantOf(node.value);
      case "Identifier":
        return this.#variable(node, locals);
      case "ChainExpression":
        return this.#value(node.expression, locals);
      case "MemberExpression":
        return this.#memberExpression(node, locals);
      case "TemplateLiteral": {
        const parts = terms(node.expressions);
        const texts = node.quasis.map(({ value }) => constantOf(value.cooked));
        const operands = texts.flatMap((text, index) => [text, ...parts.slice(index, index + 1)]);
        return combine({ type: "method", name: "concat", operands, isOptional: false });
      }
      case "ArrayExpression":
        return combine({ type: "function", name: "Array.of", operands: terms(node.elements) });
      case "UnaryExpression":
        if (node.operator === "delete") return UNREAD;
        if (node.operator !== "!")
          return combine({ type: "operator", name: node.operator, operands: terms([node.argument]) });
        return { type: "conditional", operands: [...terms([node.argument]), constantOf(false), constantOf(true)] };
      case "BinaryExpression":
        return combine({ type: "operator", name: node.operator, operands: terms([node.left, node.right]) });
      case "LogicalExpression":
        return { type: "logical", name: node.operator, operands: [this.#term(node.left, locals), maybe(node.right)] };
      case "ConditionalExpression":
        return {
          type: "conditional",
          operands: [...terms([node.test]), maybe(node.consequent), maybe(node.alternate)],
        };
      case "SequenceExpression": {
        const values = node.expressions.map((expression) => this.#value(expression, locals));
        return values.slice(0, -1).some(isUnreadInPart) ? UNREAD : values[values.length - 1];
      }
      case "AssignmentExpression": {
        const value = this.#value(node.right, locals);
        return node.operator === "=" && this.#assign(node.left, value, locals) ? value : UNREAD;
      }
      case "CallExpression":
      case "NewExpression":
        return this.#callExpression(node, locals);
      default:
        return UNREAD;
    }
  }

  #variable(node: Syntax<"Identifier">, locals: Locals): Value {
    const variable = this.#code.tree.variableOf(node);
    if (variable) return locals.get(variable) ?? UNREAD;
    const captured = this.#code.capturedAt(node);
    if (captured) return { type: "captured", node: captured };
    const isConstant = GLOBAL_CONSTANTS.has(node.name) && this.#code.isGlobal(node.name);
    return isConstant ? constantOf(GLOBAL_CONSTANTS.get(node.name)) : UNREAD;
  }

  #memberExpression(node: Syntax<"MemberExpression">, locals: Locals): Value {
    const object = this.#value(node.object, locals);
    const written = this.#code.keyAt(node.property, node.computed);
    if (written !== undefined) return this.#member(object, written);
    const key = this.#maybe(locals, (inner) => this.#term(node.property, inner));
    if (key.type === "constant" && typeof key.value === "string") return this.#member(object, key.value);
    return [this.#termOf(object), key].some(isUnreadInPart) ? UNREAD : UNKNOWN;
  }

  #member(object: Value, name: string): Value {
    if (name in Object.prototype) return UNREAD;
    if (object.type === "field") return { type: "field", path: [...object.path, name] };
    const node = object.type === "captured" ? this.#code.memberOf(object.node, name) : undefined;
    return node ? { type: "captured", node } : combine({ type: "member", name, operands: [this.#termOf(object)] });
  }

  #callExpression(call: Syntax<"CallExpression" | "NewExpression">, locals: Locals): Term {
    const code = this.#code;
    const { callee } = call;
    const isNew = call.type === "NewExpression";
    const helper = isNew ? undefined : code.helperOf(code.capturedAt(callee));
    if (helper) {
      const args = call.arguments.map((argument) => this.#value(argument, locals));
      return new Translator(helper, this.#work, this.#depth + 1).call(helper.syntax, args, UNDEFINED, new Map());
    }
    const name = `${isNew ? "new " : ""}${this.#globalName(callee)}`;
    if (PURE_FUNCTIONS.has(name)) {
      const operands = call.arguments.map((argument) => this.#term(argument, locals));
      // With no arguments, `new Date` reads the clock.
      return operands.length === 0 ? UNREAD : combine({ type: "function", name, operands });
    }
    return !isNew && callee.type === "MemberExpression" ? this.#methodCall(call, callee, locals) : UNREAD;
  }

  #globalName(callee: AnyNode): string | undefined {
    if (callee.type !== "Identifier" && (callee.type !== "MemberExpression" || callee.object.type !== "Identifier"))
      return undefined;
    const { root, path } = splitPath(callee);
    const isGlobal = root.type === "Identifier" && !this.#code.tree.variableOf(root) && this.#code.isGlobal(root.name);
    return isGlobal ? [root.name, ...path].join(".") : undefined;
  }

  /** Every term is plain data, so a method of one is a built-in. */
  #methodCall(call: Syntax<"CallExpression">, callee: Syntax<"MemberExpression">, locals: Locals): Term {
    const name = this.#code.keyAt(callee.property, callee.computed) ?? "";
    if (call.optional || !(PURE_METHODS.has(name) || READING_METHODS.has(name))) return UNREAD;
    const receiver = this.#term(callee.object, locals);
    // A pattern that is not known may be a global one, which `test` moves along.
    if (name === "test" && receiver.type !== "constant") return UNREAD;
    const isOptional = isInOptionalChain(callee);
    const args = call.arguments.map((argument) => this.#maybe(locals, (inner) => this.#argument(argument, inner)));
    return combine({ type: "method", name, operands: [receiver, ...args], isOptional });
  }

  #argument(node: AnyNode, locals: Locals): Term {
    // The methods that take a global pattern start from its beginning, and leave it there.
    if (node.type === "Literal" && node.value instanceof RegExp && !node.value.sticky)
      return { type: "constant", value: new RegExp(node.value) };
    if (node.type !== "ArrowFunctionExpression") return this.#term(node, locals);
    // A callback that assigns outer variables would see other values on its second call.
    const assigns = [...locals.keys()].some(({ references }) =>
      references.some((reference) => reference.isWrite() && contains(node, reference.identifier as AnyNode)),
    );
    const result = this.call(node, [], UNKNOWN, locals);
    return assigns || isUnreadInPart(result) ? UNREAD : UNKNOWN;
  }
}

/** A copy of a literal or of captured data, which the program may change after the filter is defined. */
function constantOf(value: unknown): Term {
  if (isPrimitive(value)) return isSmallPrimitive(value) ? { type: "constant", value } : UNKNOWN;
  if (value instanceof Date) {
    // A subclass of the user's may compare in its own way.
    if (typeOfObject(value).isInstance) return UNREAD;
    return { type: "constant", value: dateAt(value.getTime(), extraNanosecondsOf(value)) };
  }
  // A global or sticky pattern remembers where it last matched.
  if (value instanceof RegExp)
    return /[gy]/.test(value.flags) ? UNREAD : { type: "constant", value: new RegExp(value) };
  if (!(Array.isArray(value) || value instanceof Set || value instanceof Map)) return UNKNOWN;
  const size = Array.isArray(value) ? value.length : value.size;
  if (size > ITEM_LIMIT) return UNKNOWN;
  const items = value instanceof Map ? [...value].flat() : [...value];
  return items.every(isSmallPrimitive) ? { type: "constant", value: structuredClone(value) } : UNKNOWN;
}

function isSmallPrimitive(value: unknown): boolean {
  return typeof value === "string" ? value.length <= CHARACTER_LIMIT : isPrimitive(value);
}

/** A term that works out all its operands is unread if any part of them is. */
function combine(term: Term & { operands: readonly Term[] }): Term {
  return term.operands.some(isUnreadInPart) ? UNREAD : term;
}

function isUnreadInPart(value: Value): boolean {
  if (value.type === "logical" || value.type === "conditional") return value.operands.some(isUnreadInPart);
  return value.type === "unread";
}

function sizeOf(value: Value): number {
  return "operands" in value ? value.operands.reduce((size, operand) => size + sizeOf(operand), 1) : 1;
}

function isInOptionalChain(node: AnyNode): boolean {
  if (node.type === "MemberExpression") return node.optional || isInOptionalChain(node.object);
  return node.type === "CallExpression" && isInOptionalChain(node.callee);
}
