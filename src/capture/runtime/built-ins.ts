// What a worker has too: JavaScript's globals and Node's modules. They travel as names.
import { isBuiltin } from "node:module";
import { PATCHABLE } from "../../plan/environment.ts";
import { isNative } from "../syntax/function-facts.ts";

export interface BuiltInName {
  /** A global has no specifier. */
  readonly specifier?: string;
  readonly path: readonly string[];
}

/** The platform's other globals are not enumerable, unlike those that a program adds. */
const ENUMERABLE_GLOBALS = new Set(
  `global setTimeout setInterval setImmediate clearTimeout clearInterval clearImmediate queueMicrotask structuredClone
  atob btoa performance fetch crypto navigator`.split(/\s+/),
);
/** The REPL and `node -e` add these, and a global for each of Node's modules. */
const REPL_GLOBALS = new Set(["_", "_error", "module", "require"]);

export function isPlatformGlobal(name: string): boolean {
  if (ENUMERABLE_GLOBALS.has(name) || name === "process" || name === "console") return true;
  const descriptor = Object.getOwnPropertyDescriptor(globalThis, name);
  return descriptor !== undefined && !descriptor.enumerable && !REPL_GLOBALS.has(name) && !isBuiltin(name);
}

const names = new WeakMap<object, BuiltInName>();
let modulesSeen = -1;

export function builtInName(value: object): BuiltInName | undefined {
  if (modulesSeen < 0) indexGlobals();
  const found = names.get(value) ?? lazyGlobalName(value);
  if (found) return found;

  const loaded = (process as unknown as { moduleLoadList: string[] }).moduleLoadList;
  if (loaded.length === modulesSeen) return undefined;
  for (const entry of loaded.slice(modulesSeen)) {
    const specifier = `node:${entry.replace("NativeModule ", "")}`;
    if (isBuiltin(specifier) && specifier !== "node:module")
      index(process.getBuiltinModule(specifier), { specifier, path: [] }, 1);
  }
  modulesSeen = loaded.length;
  return names.get(value);
}

function indexGlobals(): void {
  modulesSeen = 0;
  names.set(globalThis, { path: [] });
  names.set(process.env, { path: ["process", "env"] });
  const globals = Object.getOwnPropertyNames(globalThis)
    .filter(isPlatformGlobal)
    .map((name) => [name, /^(process|Buffer)$/.test(name) ? Reflect.get(globalThis, name) : dataAt(globalThis, name)]);
  // Shortest names first, so that `parseInt` is not found as `Number.parseInt`.
  for (const depth of [0, 1]) {
    for (const [name, value] of globals) if (value !== globalThis) index(value, { path: [name] }, depth);
  }
}

/** Some globals load a large module when they are first read, so they are asked for by name. */
function lazyGlobalName(value: object): BuiltInName | undefined {
  const name = typeof value === "function" ? dataAt(value, "name") : undefined;
  if (typeof name !== "string" || !isPlatformGlobal(name)) return undefined;
  return Reflect.get(globalThis, name) === value ? { path: [name] } : undefined;
}

function index(value: unknown, name: BuiltInName, depth: number): void {
  const isObject = typeof value === "function" || (typeof value === "object" && value !== null);
  // Arrays such as `process.argv` differ from process to process, and are copied.
  if (!isObject || (Array.isArray(value) && value !== Array.prototype)) return;
  if (!names.has(value)) names.set(value, name);
  if (depth === 0) return;

  const mayBePatched = PATCHABLE.includes(value);
  for (const key of Object.getOwnPropertyNames(value)) {
    const member = dataAt(value, key);
    if (mayBePatched && typeof member === "function" && !isNative(member)) continue;
    const goesDeeper = key === "prototype" && name.specifier === undefined;
    index(member, { ...name, path: [...name.path, key] }, goesDeeper ? depth : depth - 1);
  }
}

/** An own property's value, without running a getter. */
export function dataAt(object: object, key: PropertyKey): unknown {
  return Object.getOwnPropertyDescriptor(object, key)?.value;
}
