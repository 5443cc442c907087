import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { AnyNode } from "acorn";
import { LRUCache } from "lru-cache";
import { isObject } from "../../core/value-kind.ts";
import { isWorkspaceCode, packageNameOf } from "../../packages/installed-package.ts";
import type { PackageImport } from "../../plan/shipped-value.ts";
import type { Closure } from "../runtime/closure.ts";
import { ownProperty } from "../runtime/members.ts";
import { loadedScripts, type Script, scriptById } from "../runtime/scripts.ts";
import { type Import, importOfInlined } from "./imports.ts";
import { inlinedFunction, packagesNeededBy } from "./inlined-packages.ts";
import { importedNamespace, requiredExports } from "./loaded-modules.ts";

export { packageNameOf };

export interface PackageExport {
  readonly module: PackageImport;
  readonly packageName: string;
  readonly path: readonly string[];
}

const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/;
const installed = new LRUCache<string, { found: ReturnType<typeof findInstalled> }, [name: string, folder: string]>({
  max: 1024,
  memoMethod: (_key, _stale, { context }) => ({ found: findInstalled(...context) }),
});

const manifests = new LRUCache<string, { version?: string; dependencies?: object; peerDependencies?: object }>({
  max: 1024,
  memoMethod(root) {
    const file = join(root, "package.json");
    return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  },
});

/** The result is undefined for the user's own files, path aliases and linked workspace packages, which all travel by value. */
export function findPackage({ specifier, style, inlined, file }: Import, folder: string): PackageImport | undefined {
  if (inlined) {
    const key = `inlined ${inlined.expression} of ${specifier}@${inlined.hash}`;
    return { key, specifier: inlined.expression, resolveDir: folder, style, inlinedIn: inlined.scriptId };
  }
  const name = packageNameOf(specifier);
  if (/^[./#]|^file:/.test(specifier) || name === "hibana") return undefined;
  if (file) return importOfFile(file, style);
  const { found } = installed.memo(`${name} ${folder}`, { context: [name, folder] });
  return found && { key: `${style} ${specifier}@${found.version}`, specifier, resolveDir: found.resolveDir, style };
}

/** The package's `exports` may hide the file, so it is named from the package's own folder. */
function importOfFile(file: string, style: PackageImport["style"]): PackageImport {
  const [root, folderName] = PACKAGE_FOLDER.exec(file) as string[];
  const specifier = `./${relative(root, file).replaceAll(sep, "/")}`;
  const key = `${style} ${folderName.replaceAll(sep, "/")}@${versionAt(root)}${specifier.slice(1)}`;
  return { key, specifier, resolveDir: root, style };
}

function findInstalled(name: string, folder: string): { resolveDir: string; version: string } | undefined {
  for (let resolveDir = folder; ; resolveDir = dirname(resolveDir)) {
    const root = join(resolveDir, "node_modules", name);
    if (existsSync(root)) {
      return isWorkspaceCode(realpathSync(root)) ? undefined : { resolveDir, version: versionAt(root) };
    }
    if (resolveDir === dirname(resolveDir)) return undefined;
  }
}

function versionAt(root: string): string {
  return manifests.memo(root).version || "0";
}

/** The names of the packages that the module's own package builds on. */
export function dependenciesOf({ specifier, resolveDir, inlinedIn }: PackageImport): string[] {
  if (inlinedIn) return packagesNeededBy(scriptById(inlinedIn) as Script, specifier);
  const root = specifier.startsWith(".") ? resolveDir : join(resolveDir, "node_modules", packageNameOf(specifier));
  const { dependencies, peerDependencies } = manifests.memo(root);
  return Object.keys({ ...dependencies, ...peerDependencies });
}

const exported = new WeakMap<object, PackageExport | undefined>();

/** Looks for a function that has no declaration in sight, as in `map(camelCase)`, among its package's exports. */
export function findExport(closure: Closure): PackageExport | undefined {
  if (!exported.has(closure.fn)) exported.set(closure.fn, searchPackage(closure));
  return exported.get(closure.fn);
}

function searchPackage(closure: Closure): PackageExport | undefined {
  const { fn, script: home } = closure;
  if (home.owner === "user") return inlinedExport(closure);
  const definedIn = home.path ?? "";
  const [root, folderName] = PACKAGE_FOLDER.exec(definedIn) ?? [];
  if (!root || !folderName) return undefined;
  const scripts = loadedScripts().filter(({ path }) => path?.startsWith(root + sep));
  scripts.sort((a, b) => Number(b.path === definedIn) - Number(a.path === definedIn));

  for (const { path: file = "", info } of scripts) {
    const declared = file === definedIn && info.isModule ? declaredExport(closure) : undefined;
    const exports = (): unknown =>
      info.isModule ? importedNamespace(pathToFileURL(file).href, root) : requiredExports(file, root);
    const path = declared ? [declared] : pathTo(fn, exports());
    const packageName = folderName.replaceAll(sep, "/");
    if (path) return { module: importOfFile(file, info.isModule ? "import" : "require"), packageName, path };
  }
  return undefined;
}

function inlinedExport({ script, start }: Closure): PackageExport | undefined {
  const inlined = inlinedFunction(script, start);
  const module = inlined && findPackage(importOfInlined(inlined), script.folder);
  return module && { module, packageName: inlined.packageName, path: [] };
}

/** The name under which an ES module exports a function that it declares. */
function declaredExport({ script, start }: Closure): string | undefined {
  const isIt = (node: AnyNode | null | undefined): boolean => node?.start === start;
  for (const statement of script.tree.program.body) {
    if (statement.type === "ExportDefaultDeclaration" && isIt(statement.declaration as AnyNode)) return "default";
    if (statement.type !== "ExportNamedDeclaration") continue;
    const { declaration, specifiers } = statement;
    if (declaration && declaration.type !== "VariableDeclaration" && isIt(declaration)) return declaration.id.name;
    const declarator =
      declaration?.type === "VariableDeclaration" ? declaration.declarations.find(({ init }) => isIt(init)) : undefined;
    if (declarator) return script.tree.textOf(declarator.id);
    const specifier = specifiers.find(({ local }) => isIt(script.tree.variableOf(local)?.defs[0]?.node as AnyNode));
    if (specifier) return script.tree.textOf(specifier.exported);
  }
  return undefined;
}

function pathTo(fn: object, exports: unknown): string[] | undefined {
  if (exports === fn) return [];
  if (!isObject(exports)) return undefined;
  const key = Object.keys(exports).find((name) => ownProperty(exports, name)?.value === fn);
  return key === undefined ? undefined : [key];
}
