// Describes the state inside a package or a library's object, in the same way on the driver and on a worker.
import { createHash } from "node:crypto";
import { types } from "node:util";
import { inspectFunction, privateFieldsOf } from "../core/inspector.ts";

/** A variable that a function captures. With `member`, the variable is a module, and the step leads to that export. */
interface VariableStep {
  readonly variable: string;
  readonly member?: string;
  /** The name of the function that it holds, by which it is known after a bundler has renamed it. */
  readonly functionName?: string;
}

type StateStep =
  | VariableStep
  /** A property, or a `#field`. */
  | { readonly key: string }
  | { readonly setter: string }
  | { readonly bound: "target" | "thisValue" }
  /** What `textOfValue` gives. */
  | { readonly text: true };

/** The way from a package's exports, or from a library's object, to some of its state. */
export type StatePlace = readonly StateStep[];

/** A place where a worker must hold what the driver does. */
export interface StateCheck {
  /** A package's module, or a rebuilt node of the graph. */
  readonly root: { readonly key: string } | { readonly ref: number };
  readonly place: StatePlace;
  /** The driver's `digestOfState`. Without it, the worker only notes what it holds, for later checks. */
  readonly expected?: string;
  readonly refusal?: string;
}

/**
 * The value at the place. In a bundle, which renames variables, there may be several candidates or none. The one that is
 * reached by the driver's own names comes first.
 */
export function readState(root: unknown, place: StatePlace): unknown[] {
  const take = (value: unknown, step: StateStep): unknown[] => {
    if (Object(value) !== value) return [undefined];
    return "variable" in step ? readVariable(value as object, step) : [readPart(value as object, step)];
  };
  return place.reduce((values, step) => values.flatMap((value) => take(value, step)), [root]);
}

function readPart(object: object, step: Exclude<StateStep, VariableStep>): unknown {
  if ("text" in step) return textOfValue(object);
  if ("bound" in step) return inspectFunction(object).bound?.[step.bound];
  if ("setter" in step) return Reflect.get(Object.prototype, "__lookupSetter__").call(object, step.setter);
  if (step.key.startsWith("#")) return privateFieldsOf(object).find(([name]) => name === step.key)?.[1];
  return Reflect.get(object, step.key);
}

/** In a bundle, `locale` may have become `locale2` or `locale_default`, and an import has the name of its export. */
function readVariable(fn: object, { variable, member, functionName }: VariableStep): unknown[] {
  if (typeof fn !== "function") return [undefined];
  const { scopes } = inspectFunction(fn);
  const words = new Set(Function.prototype.toString.call(fn).match(/(?<![\w$"']|[^.]\.)[\w$]+/g));
  const valuesOf = (names: readonly string[]): unknown[] =>
    names.flatMap((name) => {
      const scope = words.has(name) ? scopes.find((each) => Object.hasOwn(each, name)) : undefined;
      return scope ? [scope[name]] : [];
    });
  const named = (name: string): unknown[] => {
    const isRenamed = (word: string): boolean =>
      word !== name && word.startsWith(name) && /^(_default|_exports)?\d*$/.test(word.slice(name.length));
    return valuesOf([name, ...[...words].filter(isRenamed)]);
  };
  const found = named(variable);
  if (member !== undefined) return found.length > 0 ? found.map((module) => Object(module)[member]) : named(member);
  if (found.length > 0 || !functionName) return found;
  return valuesOf([...words]).filter(
    (value) => value !== fn && typeof value === "function" && value.name === functionName,
  );
}

/** Settings lie near the place that holds them. Further in are only the library's other objects. */
const DEPTH = 6;

/**
 * A hash of the data that can be reached from `value`. No getter or other code of the library runs.
 * Under "settings", an instance of a class counts by its primitive fields. The others fill with caches as it is used.
 */
export function digestOfState(value: unknown, extent: "all" | "settings"): string {
  const lines: string[] = [];
  const seen = new Set<unknown>();
  const waiting: [path: string, value: unknown, depth: number][] = [["", value, 0]];
  for (const [path, item, depth] of waiting) {
    const label = labelOf(item);
    if (label !== undefined) lines.push(`${path}=${label}`);
    const isOpened = typeof item === "function" ? depth === 0 : typeof item === "object" && item !== null;
    if (!isOpened || depth === DEPTH || seen.has(item)) continue;
    seen.add(item);
    const isShallow = extent === "settings" && isInstance(item as object);
    if (isShallow) lines.push(`${path}=instance`);
    for (const [key, member] of membersOf(item as object)) {
      if (!isShallow || Object(member) !== member) waiting.push([`${path}.${key}`, member, depth + 1]);
    }
  }
  return createHash("sha256").update(lines.join("\n")).digest("hex");
}

function isInstance(object: object): boolean {
  if (typeof object === "function" || types.isProxy(object) || Array.isArray(object) || ArrayBuffer.isView(object))
    return false;
  const prototype = Object.getPrototypeOf(object);
  const isCollection = types.isMap(object) || types.isSet(object);
  return (
    !isCollection && prototype !== null && prototype !== Object.prototype && Object.hasOwn(prototype, "constructor")
  );
}

/** A function's text differs in a worker's bundle, so only its name and length stand for it. */
function labelOf(value: unknown): string | undefined {
  if (types.isProxy(value)) return undefined;
  if (typeof value === "function") {
    const [name, length] = ["name", "length"].map((key) => Object.getOwnPropertyDescriptor(value, key)?.value);
    return `function ${String(name)}/${length}`;
  }
  if (types.isDate(value)) return `date ${value.getTime()}`;
  if (types.isRegExp(value)) return String(value);
  return typeof value === "object" || value === undefined ? undefined : `${typeof value} ${String(value)}`;
}

/** Buffers are left out as scratch space, and modules because a bundle gives them another shape. */
function membersOf(object: object): [string, unknown][] {
  if (types.isProxy(object) || types.isModuleNamespaceObject(object) || ArrayBuffer.isView(object)) return [];
  if (types.isMap(object))
    return [...Map.prototype.entries.call(object)].map(([key, item]) => [`${labelOf(key)}`, item]);
  if (types.isSet(object)) return Object.entries([...Set.prototype.values.call(object)]);
  return Object.getOwnPropertyNames(object)
    .filter((key) => key !== "length" && key !== "lastIndex")
    .sort()
    .map((key) => [key, Object.getOwnPropertyDescriptor(object, key)?.value]);
}

/** The text by which a date, an amount or an id of a library shows its value. Other objects have none. */
export function textOfValue(value: unknown): string | undefined {
  try {
    const json: unknown = (value as { toJSON?(): unknown } | undefined)?.toJSON?.();
    return typeof json === "string" ? json : undefined;
  } catch {
    return undefined;
  }
}
