import { compileFunction } from "node:vm";
import { HibanaError } from "../../core/errors.ts";
import { localeStandIns } from "../../plan/locale-stand-ins.ts";
import { RESOURCE_HOLDERS } from "../../plan/package-files.ts";
import type { Interop } from "../../plan/shipped-graph.ts";

type Exports = Record<string, unknown>;

/** Loads the packages that the bundle leaves out. */
export interface FileModules {
  load(entry: string): unknown;
}

/** Node's built-in modules, and the packages of one bundle. A package loads when it is first asked for. */
export class Modules {
  readonly #bundleCode: string | undefined;
  readonly #files: FileModules | undefined;
  #loaders: Record<string, () => unknown> | undefined;

  constructor(bundleCode: string | undefined, files?: FileModules) {
    this.#bundleCode = bundleCode;
    this.#files = files;
  }

  builtIn(specifier: string, interop: Interop): unknown {
    return withInterop(requireBuiltIn(specifier), interop);
  }

  mayHoldResources(key: string): boolean {
    this.#loaders ??= evaluateBundle(this.#bundleCode ?? "", this.#files);
    return (this.#loaders[RESOURCE_HOLDERS]() as string[]).includes(key);
  }

  package(key: string, interop: Interop): unknown {
    this.#loaders ??= evaluateBundle(this.#bundleCode ?? "", this.#files);
    const load = this.#loaders[key];
    if (!load) throw new HibanaError("CANNOT_SHIP", `The job's package bundle lacks ${key}. Please report this.`);
    return withInterop(load(), interop);
  }
}

function evaluateBundle(code: string, files: FileModules | undefined): Record<string, () => unknown> {
  const module = { exports: {} };
  const run = compileFunction(code, ["module", "exports", "require", "localeStandIns", "packageFiles"], {
    filename: "hibana-packages.js",
  });
  run(module, module.exports, requireBuiltIn, localeStandIns, files);
  return module.exports;
}

function requireBuiltIn(specifier: string): unknown {
  const exports = process.getBuiltinModule(specifier);
  if (exports) return exports;
  const remedy = "Only modules that are imported by a literal name are sent to workers.";
  // Libraries look for this code when they probe for an optional dependency.
  throw Object.assign(new Error(`Cannot find module '${specifier}'. ${remedy}`), { code: "MODULE_NOT_FOUND" });
}

function withInterop(loaded: unknown, interop: Interop): unknown {
  const exports = loaded as Exports;
  switch (interop) {
    case "none":
      return exports;
    case "node":
      return asNamespace(exports);
    case "babel":
      return exports?.__esModule ? exports : asNamespace(exports);
    case "vite":
      return (exports.default as Exports | undefined)?.__esModule ? exports.default : exports;
  }
}

export function asNamespace(exports: Exports): Exports {
  const namespace: Exports = { default: exports };
  for (const [key, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(Object(exports)))) {
    if (key === "default") continue;
    const { enumerable, get } = descriptor;
    Object.defineProperty(namespace, key, get ? { enumerable, get: () => exports[key] } : descriptor);
  }
  return namespace;
}
