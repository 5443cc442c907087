import { applyOperator, callMethod, isPrimitive, NOT_EVALUATED, PURE_FUNCTIONS } from "./pure-calls.ts";
import { compareOrder, outcomes, ValueRange } from "./value-range.ts";

/** The least and greatest values of a column in some rows, as records hold them. */
export interface ColumnBounds {
  /** Every value that is not null or NaN lies between these, in JavaScript's order. They need not occur. */
  readonly min?: number | bigint | string | boolean | Date;
  readonly max?: number | bigint | string | boolean | Date;
  readonly mayBeNull: boolean;
  readonly mayBeNaN: boolean;
  /** Every value is null. */
  readonly isAllNull: boolean;
}

/** What is known of some rows without reading them. */
export interface KnownOfRows {
  /** The values that `name=value` folders give to every one of the rows. */
  readonly folderValues: ReadonlyMap<string, unknown>;
  /** Lists the values that a top-level field may have in the rows, where they are few. */
  possibleValuesOf?(name: string): readonly unknown[] | undefined;
  boundsOf?(path: readonly string[]): ColumnBounds | undefined;
}

type Operands = readonly RowCondition[];

/** What a filter returns, as an expression of its record's fields. It is plain data, and each part is called a term. */
export type RowCondition =
  | { readonly type: "constant"; readonly value: unknown }
  | { readonly type: "field"; readonly path: readonly string[] }
  /** Code that has no effects, but whose value is not worked out. */
  | { readonly type: "unknown" }
  /** Code that may have effects. A row that may reach it must be read. */
  | { readonly type: "unread" }
  | { readonly type: "conditional"; readonly operands: Operands }
  | { readonly type: "logical"; readonly name: "&&" | "||" | "??"; readonly operands: Operands }
  | { readonly type: "operator" | "function" | "member"; readonly name: string; readonly operands: Operands }
  /** The first operand is the receiver. */
  | { readonly type: "method"; readonly name: string; readonly operands: Operands; readonly isOptional: boolean };

type Call = Extract<RowCondition, { type: "operator" | "function" | "member" | "method" }>;

/** The values that a term may have in the rows. Each item is one exact value, a `ValueRange`, or `ANY`. */
type Possible = readonly unknown[];

const ANY = NOT_EVALUATED;
const BOOLEANS: Possible = [true, false];
const FALSY: Possible = [false, 0, -0, 0n, "", null, undefined, Number.NaN];
const COMBINATION_LIMIT = 256;

/**
 * Whether it is proven that none of the rows passes all the filters, which are applied in order, and that none
 * reaches code with effects on the way. Rows that would make a filter throw may be ruled out.
 */
export function rulesOut(conditions: readonly RowCondition[], known: KnownOfRows): boolean {
  const evaluation = new Evaluation(known);
  for (const condition of conditions) {
    const results = evaluation.valuesOf(condition);
    if (evaluation.mayHaveEffects) return false;
    if (!results.some(mayBeTruthy)) return true;
  }
  return false;
}

/** Works out terms for many rows at once. It may find values that no row gives, but never misses one. */
class Evaluation {
  mayHaveEffects = false;
  readonly #known: KnownOfRows;

  constructor(known: KnownOfRows) {
    this.#known = known;
  }

  valuesOf(term: RowCondition): Possible {
    switch (term.type) {
      case "constant":
        return [term.value];
      case "field":
        return this.#field(term.path);
      case "unknown":
        return [ANY];
      case "unread":
        this.mayHaveEffects = true;
        return [ANY];
      case "conditional": {
        const [test, consequent, alternate] = term.operands;
        const tested = this.valuesOf(test);
        return distinct([
          ...(tested.some(mayBeTruthy) ? this.valuesOf(consequent) : []),
          ...(tested.flatMap(falsyValuesOf).length > 0 ? this.valuesOf(alternate) : []),
        ]);
      }
      case "logical":
        return this.#logical(term.name, this.valuesOf(term.operands[0]), term.operands[1]);
      default:
        return this.#call(term);
    }
  }

  #field(path: readonly string[]): Possible {
    const { folderValues } = this.#known;
    if (path.length === 0) return [ANY];
    if (folderValues.has(path[0])) return [path.slice(1).reduce(memberOf, folderValues.get(path[0]))];
    const values = this.#known.possibleValuesOf?.(path[0]);
    if (values) return values.map((value) => path.slice(1).reduce(memberOf, value));
    const bounds = this.#known.boundsOf?.(path);
    if (!bounds) return [ANY];
    // Below a null parent, `r.a?.b` is undefined.
    const nulls = path.length > 1 ? [null, undefined] : [null];
    if (bounds.isAllNull) return nulls;
    const notANumber = (bounds.min ?? bounds.max) instanceof Date ? new Date(Number.NaN) : Number.NaN;
    return [...valuesBetween(bounds), ...(bounds.mayBeNull ? nulls : []), ...(bounds.mayBeNaN ? [notANumber] : [])];
  }

  #logical(name: "&&" | "||" | "??", left: Possible, right: RowCondition): Possible {
    const falsy = left.flatMap(falsyValuesOf);
    const [kept, goesOn] = {
      "&&": [falsy, left.some(mayBeTruthy)] as const,
      "||": [left.filter(mayBeTruthy), falsy.length > 0] as const,
      "??": [left.filter((value) => !isNullish(value)), falsy.some(isNullish)] as const,
    }[name];
    return distinct([...kept, ...(goesOn ? this.valuesOf(right) : [])]);
  }

  #call(term: Call): Possible {
    let combinations: unknown[][] = [[]];
    for (const operand of term.operands) {
      const values = this.valuesOf(operand);
      if (combinations.length * values.length > COMBINATION_LIMIT) return [ANY];
      combinations = combinations.flatMap((others) => values.map((value) => [...others, value]));
    }
    try {
      const results = combinations.flatMap((operands) => resultsOf(term, operands));
      return results.length > 0 ? distinct(results) : [ANY];
    } catch {
      // The user's own code will throw too, with a better message, if a row gets this far.
      return [ANY];
    }
  }
}

function valuesBetween({ min, max }: ColumnBounds): Possible {
  const given = [min, max].filter((bound) => bound !== undefined);
  const isOrdered = given.every((bound) => typeof bound === typeof given[0] && bound <= (max ?? bound));
  if (given.length === 0 || !isOrdered) return [ANY];
  if (typeof min === "boolean" || typeof max === "boolean") return [min ?? false, max ?? true];
  // Zero has two signs, and dates within one millisecond may differ.
  if (min === max && min !== 0 && !(min instanceof Date)) return [min];
  return min === 0 && max === 0 ? [0, -0] : [new ValueRange(min, max)];
}

function resultsOf(term: Call, operands: readonly unknown[]): Possible {
  const [first, ...args] = operands;
  switch (term.type) {
    case "member":
      return [memberOf(first, term.name)];
    case "operator":
      return resultsOfOperator(term.name, operands);
    case "method": {
      // A row whose receiver is null throws, unless the call is optional.
      if (isNullish(first)) return term.isOptional ? [undefined] : [];
      // A row also gives no result if its receiver is a scalar that lacks the method.
      const isScalar = isExact(first) && (isPrimitive(first) || first instanceof Date);
      if (isScalar && !(term.name in Object(first))) return term.isOptional ? [undefined] : [];
      return operands.every(isExact) ? [callMethod(first, term.name, args)] : resultsOfMethod(first, term.name, args);
    }
    default:
      if (operands.every(isExact)) return [PURE_FUNCTIONS.get(term.name)?.(...(operands as never[])) ?? ANY];
      return [term.name === "Number" && first instanceof ValueRange ? (first.toNumbers() ?? ANY) : ANY];
  }
}

function resultsOfOperator(name: string, operands: readonly unknown[]): Possible {
  const [a, b] = operands;
  if (name === "!==" || name === "!=")
    return resultsOfOperator(name.replace("!", "="), operands).map((result) => (result === ANY ? ANY : !result));
  const isOrder = /^[<>]=?$/.test(name);
  const ordersDates = isOrder && a instanceof Date && b instanceof Date;
  if (operands.every(isExact) && !ordersDates) return [applyOperator(name, operands)];
  if (a instanceof ValueRange && operands.length === 1)
    return [name === "typeof" ? a.type : name === "+" ? (a.toNumbers() ?? ANY) : ANY];

  if (name === "===" || name === "==") {
    const [range, other] = a instanceof ValueRange ? [a, b] : [b, a];
    return range instanceof ValueRange && isPrimitive(other)
      ? outcomes(range.mayEqual(other, name === "==="), true)
      : BOOLEANS;
  }
  if (!isOrder) return [ANY];
  if (!operands.every((side) => isPrimitive(side) || side instanceof Date || side instanceof ValueRange))
    return BOOLEANS;
  return name.startsWith("<") ? compareOrder(a, b, name === "<=") : compareOrder(b, a, name === ">=");
}

/** The receiver or an argument is not known exactly. */
function resultsOfMethod(receiver: unknown, name: string, args: readonly unknown[]): Possible {
  const [argument] = args;
  if (receiver instanceof ValueRange) {
    if (receiver.type === "object" && name === "valueOf") return [receiver.toNumbers()];
    if (receiver.type === "object" && name === "getTime") return [receiver.toWholeMilliseconds()];
    const testsPrefix = receiver.type === "string" && name === "startsWith" && args.length === 1;
    return testsPrefix && typeof argument === "string" ? receiver.startsWith(argument) : [ANY];
  }
  const isTable = receiver instanceof Set || receiver instanceof Map;
  const items = name === "has" && isTable ? [...receiver.keys()] : name === "includes" ? receiver : undefined;
  if (!Array.isArray(items) || !(argument instanceof ValueRange)) return [ANY];
  return outcomes(
    items.some((item) => argument.mayEqual(item, true)),
    true,
  );
}

/** A member of null is taken for undefined, as in an optional chain. Anywhere else the row would throw. */
function memberOf(value: unknown, name: string): unknown {
  if (isNullish(value)) return undefined;
  const member: unknown = isExact(value) ? Reflect.get(Object(value), name) : ANY;
  return typeof member === "function" || value instanceof RegExp || value instanceof Date ? ANY : member;
}

function isExact(value: unknown): boolean {
  return value !== ANY && !(value instanceof ValueRange);
}

function isNullish(value: unknown): boolean {
  return value === null || value === undefined;
}

function mayBeTruthy(value: unknown): boolean {
  return !isExact(value) || Boolean(value);
}

function falsyValuesOf(value: unknown): Possible {
  if (value instanceof ValueRange) return FALSY.filter((falsy) => value.mayEqual(falsy, true));
  if (value === ANY) return FALSY;
  return value ? [] : [value];
}

function distinct(values: Possible): Possible {
  if (values.includes(ANY)) return [ANY];
  return values.filter((value, index) => values.findIndex((other) => Object.is(other, value)) === index);
}
