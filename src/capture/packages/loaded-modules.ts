// Reaches the very instance of a package's module that the driver has loaded, without loading any other.
import { createRequire, Module } from "node:module";
import { join } from "node:path";
import { loadedScripts, pathOfUrl } from "../runtime/scripts.ts";

interface Compilable {
  _compile(source: string, filename: string, format: "module"): void;
  readonly exports: { readonly result: unknown };
}

let moduleCount = 0;

/** What `import * as all from specifier` gives in this folder. It is undefined if that module was never loaded. */
export function importedNamespace(specifier: string, folder: string): unknown {
  try {
    const url = evaluateModule(`export const result = import.meta.resolve(${JSON.stringify(specifier)});`, folder);
    const file = pathOfUrl(url as string);
    if (!loadedScripts().some(({ path }) => path === file)) return undefined;
    return evaluateModule(`export * as result from ${JSON.stringify(url)};`, folder);
  } catch {
    // It is not installed, or has top-level await and so cannot be reached synchronously.
    return undefined;
  }
}

/** The same for `require(specifier)`. */
export function requiredExports(specifier: string, folder: string): unknown {
  const require = createRequire(join(folder, "index.js"));
  try {
    return require.cache[require.resolve(specifier)]?.exports;
  } catch {
    return undefined;
  }
}

/** `require` will not do for an ES module, because under tsx it compiles a second copy. */
function evaluateModule(source: string, folder: string): unknown {
  // No such file is written. In `node_modules`, the script does not count as the user's.
  const filename = join(folder, "node_modules", `hibana-import-${moduleCount++}.mjs`);
  const module = new Module(filename) as unknown as Compilable;
  module._compile(source, filename, "module");
  return module.exports.result;
}
