import type { ClassRegistry } from "../core/class-registry.ts";
import { HibanaError } from "../core/errors.ts";
import { DRIVER_ONLY } from "../core/shared-handle.ts";
import { checkExpansion } from "../core/shared-references.ts";
import { describeType, MAX_NESTING, typeOfObject, type ValueKind } from "../core/value-kind.ts";
import { extraNames, hasHoles, symbolKeyOf } from "./own-properties.ts";

/** The built-ins whose content can be moved into an instance that a class's codec has created. */
const KINDS_WITH_PRIVATE_FIELDS: readonly ValueKind[] = ["object", "array", "map", "set", "date", "error"];

const MAX_STEPS_SHOWN = 12;
const MAX_NAME_SHOWN = 60;
const USE_PLAIN_DATA = "Leave it out, or convert it to plain data.";

/** Says why values of this value's type cannot be stored, with the remedy. It gives undefined if they can be. */
export function typeRefusal(value: unknown, classes: ClassRegistry): string | undefined {
  if (typeof value === "function" || typeof value === "symbol") return `it is a ${typeof value}. ${USE_PLAIN_DATA}`;
  if (typeof value !== "object" || value === null) return undefined;
  const type = typeOfObject(value);
  if (type.builtIn === "Promise") return "it is a Promise. Await it first.";
  if (type.kind === "opaque" || (type.kind === "array") !== Array.isArray(value)) {
    return `it is ${describeType(value)}, whose content cannot be read. ${USE_PLAIN_DATA}`;
  }
  if (!type.isInstance) return undefined;
  if (DRIVER_ONLY in value) return `it is ${describeType(value)}, which exists only on the driver. Leave it out.`;
  const codec = classes.codecOf(Object.getPrototypeOf(value));
  if (codec === undefined) {
    return `it is ${describeType(value)}, a class that cannot travel between processes. ${USE_PLAIN_DATA}`;
  }
  if (codec.privateFields !== undefined && !KINDS_WITH_PRIVATE_FIELDS.includes(type.kind)) {
    return `it is ${describeType(value)}, which adds #fields to ${type.builtIn}. ${USE_PLAIN_DATA}`;
  }
  return undefined;
}

/**
 * Walks a value depth first, and throws for the first part that cannot be stored, naming its path. Columns are written
 * without tracking paths, so this runs only once they have met a fault or grown suspiciously.
 */
export function checkStorable(root: unknown, rootName: string, classes: ClassRegistry): void {
  const ancestors = new Set<object>();
  const steps: (string | number)[] = [];

  function refuse(reason: string): never {
    const shown = steps.slice(0, MAX_STEPS_SHOWN).map((step) => (typeof step === "number" ? `[${step}]` : step));
    const path = `${rootName}${shown.join("")}${steps.length > MAX_STEPS_SHOWN ? "..." : ""}`;
    throw new HibanaError("BAD_VALUE", `Cannot store ${path}: ${reason}`);
  }

  function visitChild(step: string | number, child: unknown): void {
    steps.push(step);
    visit(child);
    steps.pop();
  }

  function visit(value: unknown): void {
    const reason = typeRefusal(value, classes);
    if (reason !== undefined) refuse(reason);
    if (typeof value !== "object" || value === null) return;
    if (ancestors.has(value)) refuse("it is circular, referring to a value that contains it. Refer by an id instead.");
    if (ancestors.size === MAX_NESTING) refuse(`it is nested more than ${MAX_NESTING} levels deep. Flatten it.`);
    const symbol = symbolKeyOf(value);
    if (symbol !== undefined) refuse(`it has a symbol as a key, ${String(symbol)}. Use a string key.`);
    ancestors.add(value);
    forEachChild(value, classes, visitChild);
    ancestors.delete(value);
  }

  checkExpansion(root, `Cannot store ${rootName}`, (instance) => privateFieldsOf(instance, classes));
  visit(root);
}

function privateFieldsOf(instance: object, classes: ClassRegistry): unknown[] {
  return classes.codecOf(Object.getPrototypeOf(instance))?.privateFields?.read(instance) ?? [];
}

function forEachChild(
  value: object,
  classes: ClassRegistry,
  visit: (step: string | number, child: unknown) => void,
): void {
  const { kind, isInstance } = typeOfObject(value);
  let position = 0;
  if (Array.isArray(value) && !hasHoles(value)) {
    for (let index = 0; index < value.length; index++) visit(index, value[index]);
  } else if (kind === "map") {
    for (const [key, member] of Map.prototype.entries.call(value)) {
      visit(`.keys()[${position}]`, key);
      visit(typeof key === "string" ? `.get(${quote(key)})` : `.values()[${position}]`, member);
      position++;
    }
  } else if (kind === "set") {
    for (const member of Set.prototype.values.call(value)) visit(`.values()[${position++}]`, member);
  }
  for (const name of extraNames(value, kind)) visit(stepTo(name), Reflect.get(value, name));
  if (isInstance) for (const field of privateFieldsOf(value, classes)) visit(".#(a private field)", field);
}

function stepTo(name: string): string {
  if (name.length > MAX_NAME_SHOWN) return `[${quote(name)}]`;
  if (/^[A-Za-z_$][\w$]*$/.test(name)) return `.${name}`;
  return `[${/^\d+$/.test(name) ? name : quote(name)}]`;
}

function quote(name: string): string {
  return JSON.stringify(name.length > MAX_NAME_SHOWN ? `${name.slice(0, MAX_NAME_SHOWN)}...` : name);
}
