// Knows an import by its declaration, as written or as a compiler left it.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { AnyNode } from "acorn";
import type { Interop } from "../../plan/shipped-graph.ts";
import type { Script } from "../runtime/scripts.ts";
import { isReassigned, keyOf, type SyntaxTree, splitPath, stringOf, type Variable } from "../syntax/syntax-tree.ts";
import { type Inlined, inlinedModule, inlinedValue } from "./inlined-packages.ts";

export interface Import {
  readonly specifier: string;
  readonly style: "import" | "require";
  readonly interop: Interop;
  /** These properties lead from the module to the value. */
  readonly path: readonly string[];
  readonly inlined?: Inlined;
  /** The package's file, if a compiler has resolved the import. `specifier` is then its path in `node_modules`. */
  readonly file?: string;
}

const ALIAS_LIMIT = 16;
const LOADS_MODULE = /(?:\bfrom|require\(|import(?:__)?\(|\b[\w$]{1,2}\()\s*["'][^."']/g;
const DECLARATION_REACH = 4000;
const RESOLVED_BY_VITE = /^(?:\/@fs|file:\/\/)?((?:\/.*)?\/node_modules\/([^.?][^?]*))/;

const candidates = new WeakMap<Script, Set<string>>();

/** False only when the name is surely not an import of a package. It saves parsing the script. */
export function mayBeImport(script: Script, name: string): boolean {
  let names = candidates.get(script);
  if (!names) {
    names = new Set();
    for (const { index } of script.source.matchAll(LOADS_MODULE)) {
      const before = script.source.slice(Math.max(0, index - DECLARATION_REACH), index);
      for (const [word] of before.slice(before.lastIndexOf(";") + 1).matchAll(/[\w$]+/g)) names.add(word);
    }
    candidates.set(script, names);
  }
  return names.has(name);
}

export function importOfVariable(script: Script, variable: Variable | undefined, aliases = 0): Import | undefined {
  const inlined = inlinedValue(script, variable);
  if (inlined) return importOfInlined(inlined);
  const definition = variable?.defs[0];
  if (!definition || isReassigned(variable) || aliases > ALIAS_LIMIT) return undefined;
  const node = definition.node as AnyNode;
  if (definition.type === "ImportBinding") {
    const imported = node.type === "ImportSpecifier" ? [keyOf(node.imported, false) as string] : ["default"];
    const path = node.type === "ImportNamespaceSpecifier" ? [] : imported;
    return { specifier: String(definition.parent.source.value), style: "import", interop: "none", path };
  }
  if (node.type !== "VariableDeclarator" || !node.init) return undefined;
  const path = pathInPattern(node.id, definition.name as AnyNode);
  const whole = path && importOfExpression(script, node.init, aliases + 1);
  return whole && { ...whole, path: [...whole.path, ...path] };
}

export function importOfExpression(script: Script, expression: AnyNode, aliases = 0): Import | undefined {
  const { root, path } = splitPath(expression);
  const whole = importOfRoot(script, root, aliases);
  return whole && { ...whole, path: [...whole.path, ...path] };
}

function importOfRoot(script: Script, root: AnyNode, aliases: number): Import | undefined {
  const { tree } = script;
  if (root.type === "Identifier") return importOfVariable(script, tree.variableOf(root), aliases);
  if (root.type === "AwaitExpression") return awaitedImport(script, root.argument);
  if (root.type !== "CallExpression") return undefined;
  if (root.arguments.length === 0) {
    const inlined = inlinedModule(script, root.callee);
    return inlined && importOfInlined(inlined);
  }

  const [first, isNodeMode] = root.arguments;
  const specifier = stringOf(first);
  if (specifier !== undefined) {
    const isRequire =
      /^_*require$/.test(tree.textOf(root.callee)) ||
      declarationSays(tree, root.callee, /createRequire|Dynamic require/);
    return isRequire ? { specifier, style: "require", interop: "none", path: [] } : undefined;
  }
  const isInterop =
    /__(toESM|importDefault|importStar)$/.test(tree.textOf(root.callee)) ||
    declarationSays(tree, root.callee, /\.__esModule/);
  const inner = isInterop ? importOfExpression(script, first, aliases + 1) : undefined;
  return inner?.path.length === 0 ? { ...inner, interop: isNodeMode ? "node" : "babel" } : undefined;
}

export function importOfInlined(inlined: Inlined): Import {
  return { specifier: inlined.packageName, style: "require", interop: "none", path: [], inlined };
}

function awaitedImport(script: Script, promise: AnyNode): Import | undefined {
  const { tree } = script;
  const load = (source: AnyNode | undefined, interop: Interop): Import | undefined => {
    const specifier = stringOf(source);
    return specifier === undefined ? undefined : { ...targetOf(specifier, script), style: "import", interop, path: [] };
  };
  if (promise.type === "ImportExpression") return load(promise.source, "none");
  if (promise.type !== "CallExpression") return undefined;
  if (/^__vite_ssr_(dynamic_)?import__$/.test(tree.textOf(promise.callee))) return load(promise.arguments[0], "vite");
  // tsx follows each `import()` with a `.then` that unwraps a compiled module.
  const { root } = splitPath(promise.callee);
  return root.type === "ImportExpression" && tree.textOf(promise).includes("__esModule")
    ? load(root.source, "vite")
    : undefined;
}

/** vitest 4 writes `"/node_modules/zod/index.js"` for `"zod"`: a path from the project's root, or an absolute one. */
export function targetOf(specifier: string, script: Script): Pick<Import, "specifier" | "file"> {
  const [, path, inPackages] = RESOLVED_BY_VITE.exec(specifier) ?? [];
  if (!path) return { specifier };
  for (let root = script.folder; ; root = dirname(root)) {
    if (existsSync(join(root, path))) return { specifier: inPackages, file: join(root, path) };
    if (root === dirname(root)) return { specifier };
  }
}

/** A minifier renames a compiler's helpers, but their text gives them away. */
function declarationSays(tree: SyntaxTree, name: AnyNode, pattern: RegExp): boolean {
  const declaration = tree.variableOf(name)?.defs[0]?.node as AnyNode | undefined;
  return declaration?.type === "VariableDeclarator" && pattern.test(tree.textOf(declaration));
}

function pathInPattern(pattern: AnyNode, name: AnyNode): string[] | undefined {
  if (pattern === name) return [];
  if (pattern.type !== "ObjectPattern") return undefined;
  for (const property of pattern.properties) {
    if (property.type !== "Property") continue;
    const [key, rest] = [keyOf(property.key, property.computed), pathInPattern(property.value, name)];
    if (key !== undefined && rest) return [key, ...rest];
  }
  return undefined;
}
