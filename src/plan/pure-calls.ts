// The built-ins that a row condition may call. Each gives the same result in every process, whatever its time zone
// and locale, or else is not worked out.

/** What a call gives when its result is not worked out. */
export const NOT_EVALUATED: unique symbol = Symbol("not evaluated");

const words = (text: string): string[] => text.split(/\s+/);

/** The language fixes the meaning of these forms only. Any other may be read as a local time. */
const ZONED_DATE = /^\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?)?)?$/;

const DATE_METHODS = new Set(
  words(`getTime valueOf toISOString getUTCFullYear getUTCMonth getUTCDate getUTCDay getUTCHours getUTCMinutes
  getUTCSeconds getUTCMilliseconds`),
);
const EVALUATED_METHODS = new Set([
  ...DATE_METHODS,
  ...words(`at charAt charCodeAt concat endsWith includes indexOf lastIndexOf match padEnd padStart replace replaceAll
  slice split startsWith substring toLowerCase toUpperCase trim trimEnd trimStart toFixed join has get test`),
]);

/** None of these methods changes anything. The last few depend on the time zone or the locale. */
export const PURE_METHODS: ReadonlySet<string> = new Set([
  ...EVALUATED_METHODS,
  ...words("getFullYear getMonth getDate getDay getHours getMinutes getSeconds toString localeCompare"),
]);

type PureFunction = (...args: never[]) => unknown;

const ofPrimitives =
  (fn: PureFunction) =>
  (...args: never[]): unknown =>
    args.every(isPrimitive) ? fn(...args) : NOT_EVALUATED;

const membersOf = (owner: "Math" | "Number", names: string): [string, PureFunction][] =>
  words(names).map((name) => [`${owner}.${name}`, ofPrimitives(Reflect.get(globalThis[owner], name))]);

export const PURE_FUNCTIONS: ReadonlyMap<string, PureFunction> = new Map<string, PureFunction>([
  ...Object.entries({ String, BigInt, parseInt, parseFloat, isNaN, isFinite }).map(
    ([name, fn]): [string, PureFunction] => [name, ofPrimitives(fn)],
  ),
  ...membersOf("Math", "abs ceil floor max min round sign trunc"),
  ...membersOf("Number", "isFinite isInteger isNaN isSafeInteger parseFloat parseInt"),
  ["Boolean", Boolean],
  ["Number", (value: unknown) => (isPrimitive(value) || value instanceof Date ? Number(value) : NOT_EVALUATED)],
  ["Array.isArray", Array.isArray],
  ["Array.of", ofPrimitives((...items) => items)],
  ["new Set", (items: unknown) => (Array.isArray(items) ? new Set(items) : NOT_EVALUATED)],
  ["Date.UTC", ofPrimitives(Date.UTC)],
  ["Date.parse", (text: unknown) => (isZonedDate(text) ? Date.parse(text) : NOT_EVALUATED)],
  ["new Date", newDate],
]);

function newDate(...args: unknown[]): unknown {
  const [value] = args;
  const isAbsolute = typeof value === "number" || value instanceof Date || isZonedDate(value);
  return args.length === 1 && isAbsolute ? new Date(value) : NOT_EVALUATED;
}

/** V8 reads a date that does not exist, such as "0001-13", by older rules that use local time. */
function isZonedDate(text: unknown): text is string {
  if (typeof text !== "string" || !ZONED_DATE.test(text)) return false;
  const day = text.slice(0, 10);
  return new Date(day).toJSON()?.startsWith(day) === true && /^[1-9]/.test(day);
}

export function isPrimitive(value: unknown): boolean {
  return value === null || !["object", "function", "symbol"].includes(typeof value);
}

/** Objects are left alone as arguments, because their identity is lost and a `Date` turns into local text. */
export function callMethod(receiver: unknown, name: string, args: readonly unknown[]): unknown {
  const isPlain = (arg: unknown): boolean =>
    isPrimitive(arg) || (arg instanceof RegExp && typeof receiver === "string");
  if (!EVALUATED_METHODS.has(name) || !args.every(isPlain)) return NOT_EVALUATED;
  return Reflect.apply(Reflect.get(Object(receiver), name), receiver, args);
}

// The operands are typed as numbers only to satisfy the compiler.
const UNARY = new Map<string, (a: number) => unknown>([
  ["-", (a) => -a],
  ["+", (a) => +a],
  ["typeof", (a) => typeof a],
  ["void", () => undefined],
]);
const BINARY = new Map<string, (a: number, b: number) => unknown>([
  ["===", (a, b) => a === b],
  // biome-ignore lint/suspicious/noDoubleEquals: This is the user's operator.
  ["==", (a, b) => a == b],
  ["<", (a, b) => a < b],
  ["<=", (a, b) => a <= b],
  [">", (a, b) => a > b],
  [">=", (a, b) => a >= b],
  ["+", (a, b) => a + b],
  ["-", (a, b) => a - b],
  ["*", (a, b) => a * b],
  ["/", (a, b) => a / b],
  ["%", (a, b) => a % b],
]);

export function applyOperator(name: string, operands: readonly unknown[]): unknown {
  const [a, b] = operands as number[];
  const apply = operands.length === 1 ? UNARY.get(name) : BINARY.get(name);
  return apply && hasFixedResult(name, operands) ? apply(a, b) : NOT_EVALUATED;
}

function hasFixedResult(name: string, operands: readonly unknown[]): boolean {
  if (operands.every(isPrimitive)) return true;
  // Two objects are compared by identity, which their copies do not keep.
  if (name === "===") return operands.some(isPrimitive);
  if (name === "==") return operands.some((operand) => operand === null || operand === undefined);
  // Addition turns a `Date` into text. The other operators take its milliseconds.
  if (name === "+" && operands.length === 2) return false;
  return operands.every((operand) => isPrimitive(operand) || operand instanceof Date);
}
