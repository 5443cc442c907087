// The live module behind one of the user's imports.

import { isBuiltin } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { isObject } from "../../core/value-kind.ts";
import type { PackageImport } from "../../plan/shipped-value.ts";
import type { Located } from "../runtime/closure.ts";
import type { Script } from "../runtime/scripts.ts";
import { mentionsOf } from "../syntax/syntax-tree.ts";
import type { Step } from "../syntax/uses.ts";
import { type Import, importOfVariable } from "./imports.ts";
import { importedNamespace, requiredExports } from "./loaded-modules.ts";
import { findPackage } from "./packages.ts";

export interface LoadedImport {
  readonly module: PackageImport;
  /** The module as Node gives it, before any compiler's wrapping. */
  readonly exports: object;
  /** Turns a path that the compiled code takes into one from `exports`. */
  pathOf(path: readonly Step[]): Step[];
}

const namespaces = new Map<string, unknown>();

/** A package that is bundled into the script can be reached only through the variables of `code`. */
export function loadedImport(
  imported: Import,
  script: Script,
  code: readonly Located[] = [],
): LoadedImport | undefined {
  const module = imported.inlined || !isBuiltin(imported.specifier) ? findPackage(imported, script.folder) : undefined;
  const exports = module && (imported.inlined ? inlinedExports(imported, script, code) : exportsOf(module));
  if (!module || !isObject(exports)) return undefined;
  return { module, exports, pathOf: (path) => unwrappedPath(imported, exports, path) };
}

function exportsOf({ specifier, resolveDir, style }: PackageImport): unknown {
  const request = specifier.startsWith(".") ? join(resolveDir, specifier) : specifier;
  if (style === "require") return requiredExports(request, resolveDir);
  const id = `${request} ${resolveDir}`;
  const url = request === specifier ? request : pathToFileURL(request).href;
  if (!namespaces.get(id)) namespaces.set(id, importedNamespace(url, resolveDir));
  return namespaces.get(id);
}

function inlinedExports({ inlined }: Import, script: Script, code: readonly Located[]): unknown {
  const name = inlined?.expression.replace("()", "") ?? "";
  const own = script.tree.variableAt(name, -1);
  // A CommonJS module is held by another variable, as in `var import_dayjs = __toESM(require_dayjs())`.
  const holders = (own ? mentionsOf(own) : []).flatMap((mention) => {
    const declarator = [...script.tree.ancestorsOf(mention)].find((node) => node.type === "VariableDeclarator");
    return (declarator && script.tree.variableOf(declarator.id)) ?? [];
  });
  for (const variable of own && name === inlined?.expression ? [own] : holders) {
    const reader = code.find(
      (each) => each.scriptId === script.info.scriptId && each.variable(variable.name) === variable,
    );
    const imported = reader && importOfVariable(script, variable);
    const found = imported?.inlined?.expression === inlined?.expression ? reader?.lookUp(variable.name) : undefined;
    if (typeof found !== "object" || imported?.path.length !== 0) continue;
    const value = found.value as { default?: unknown; __esModule?: boolean };
    return imported.interop === "node" || (imported.interop === "babel" && !value.__esModule) ? value.default : value;
  }
  return undefined;
}

function unwrappedPath({ interop }: Import, exports: object, path: readonly Step[]): Step[] {
  const isCompiled = (value: unknown): boolean => isObject(value) && "__esModule" in value;
  if (interop === "vite") {
    const isOfDefault = isCompiled(Reflect.get(exports, "default")) || !((path[0] ?? "default") in exports);
    return isOfDefault ? ["default", ...path] : [...path];
  }
  const isWrapped = interop === "node" || (interop === "babel" && !isCompiled(exports));
  return path.slice(isWrapped && path[0] === "default" ? 1 : 0);
}
