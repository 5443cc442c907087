// What a program did to a package before shipping code that uses it, such as `dayjs.extend(utc)`.
import type { AnyNode } from "acorn";
import type { Located } from "../runtime/closure.ts";
import { loadedScripts, type Script } from "../runtime/scripts.ts";
import {
  type CallSyntax,
  descendants,
  isFunction,
  mentionsOf,
  type SyntaxTree,
  splitPath,
} from "../syntax/syntax-tree.ts";
import { usesOf } from "../syntax/uses.ts";
import { type Import, importOfExpression } from "./imports.ts";
import { hasInlinedPackages, inlinedPackageAt } from "./inlined-regions.ts";
import { effectsOfPackage } from "./known-effects.ts";
import { findPackage, packageNameOf } from "./packages.ts";

interface Place {
  readonly script: Script;
  readonly node: AnyNode;
}

export interface SetUp extends Place {
  readonly target: Import;
  /** A `load` or a `call` can be done again on a worker. */
  readonly kind: "load" | "call" | "other";
  readonly with: readonly Import[];
}

export const CONFIGURES =
  /^(extend|use|mixin|locale|plugin|init|config(ure)?|set|(set|register|add|update|enable|disable|define)[A-Z]\w*)$/;
/** In these packages, functions with such names make a value or change their argument, apart from the exceptions. */
const MAKES_VALUES =
  /^(lodash|underscore|ramda|remeda|es-toolkit|date-fns|immutable|zod|valibot|superstruct|joi|ky|got)\b/;
const EXCEPTIONS = /^(mixin|config|setDefaultOptions|setErrorMap|set(Global|Schema|Specific)\w+)$/;
const LOGS = /^(log|trace|debug|info|success|warn|error|fatal)$/;
/** Given nothing, these return the current setting. */
const GETTERS = /^(locale|config)$/;
/** A package's file of translations, which registers itself when it is loaded. */
export const LOCALE_FILE = /\/locales?\//;
const BRANCHES = /^(IfStatement|ConditionalExpression|LogicalExpression|SwitchStatement|CatchClause)$/;
export const OBJECT_WRITERS = /^(Object\.(assign|definePropert(y|ies))|Reflect\.(set|defineProperty))$/;

export const SET_UP_REMEDY = "Do the same set-up in createContext({ workerInit: () => { ... } }).";

const byScript = new WeakMap<Script, SetUp[]>();

export function setUpOf(packageName: string): SetUp[] {
  return userScripts()
    .filter((script) => mayImport(script, packageName))
    .flatMap(setUpIn)
    .filter(({ target }) => packageNameOf(target.specifier) === packageName);
}

/** False only when the script surely does not. It saves parsing the script. */
export function mayImport(script: Script, packageName: string): boolean {
  const isMentioned = ['"', "'", "node_modules/"].some((before) => script.source.includes(before + packageName));
  return isMentioned || hasInlinedPackages(script);
}

export function userScripts(): Script[] {
  return loadedScripts().filter((script) => script.owner === "user" && !script.info.url.endsWith("-wrapper"));
}

/** The script's nodes, but for those of packages that were bundled into it. */
export function userNodesOf(script: Script): AnyNode[] {
  const isUsers = ({ start, end }: AnyNode): boolean => inlinedPackageAt(script, (start + end) >>> 1) === undefined;
  return script.tree.program.body
    .flatMap((statement): AnyNode[] =>
      statement.type === "VariableDeclaration" ? statement.declarations : [statement],
    )
    .filter(isUsers)
    .flatMap((part) => [...descendants(part)]);
}

/** Whether it stands on the way to the shipped code, or in a function that is called from there, however indirectly. */
export function hasRunBefore(setUp: SetUp, user: Located | undefined): boolean {
  const seen = new Set<AnyNode>();
  const waiting: Place[] = [setUp];
  for (const { script, node } of waiting) {
    const userStart = script === user?.script ? user.start : -1;
    // A shipped function or rebuilt declaration does its own set-up. A class's static blocks do not run again.
    if (userStart >= 0 && user?.holds(node) && !user.facts.isClass) continue;
    const within = enclosingFunction(script.tree, node);
    if (!within || (within.start < userStart && node.end <= userStart && userStart < within.end)) return true;
    if (!seen.has(within)) waiting.push(...callsOf(script, within));
    seen.add(within);
  }
  return false;
}

/** Whether the driver may have passed it by on its way to the shipped code. Doing it on workers would be a guess. */
export function isConditional({ script, node }: SetUp, user: Located | undefined): boolean {
  let branch = node;
  for (const above of script.tree.ancestorsOf(node)) {
    const holdsUser = script === user?.script && branch.start <= user.start && user.start < branch.end;
    if (holdsUser) return false;
    if (BRANCHES.test(above.type)) return true;
    branch = above;
  }
  return false;
}

/** The places that run a function: calls by its name, here or where it is imported, or the call that it is written in. */
export function callsOf(script: Script, fn: AnyNode): Place[] {
  const { tree } = script;
  const parent = tree.parentOf(fn);
  if (parent.type === "CallExpression") {
    const { root, path } = splitPath(parent.callee);
    const runsAtOnce = root === fn || root.type === "ArrayExpression" || path.at(-1) === "forEach";
    if (runsAtOnce) return [{ script, node: parent }];
  }
  const declarator = [...tree.ancestorsOf(fn)].slice(0, 2).find(({ type }) => type === "VariableDeclarator");
  const declaration = fn.type === "FunctionDeclaration" ? fn : declarator;
  const variable = declaration && "id" in declaration && declaration.id ? tree.variableOf(declaration.id) : undefined;
  if (!variable) return [];
  const local = usesOf(tree, mentionsOf(variable))
    .filter(({ kind, path }) => kind === "call" && path.length === 0)
    .map(({ node }) => ({ script, node }));
  const mayImportIt = (other: Script): boolean =>
    other !== script && other.source.includes(variable.name) && !enclosingFunction(tree, fn);
  return [
    ...local,
    ...userScripts()
      .filter(mayImportIt)
      .flatMap((other) => importedCalls(other, variable.name)),
  ];
}

function importedCalls(script: Script, name: string): Place[] {
  const callsIt = (node: AnyNode): boolean => {
    const imported = node.type === "CallExpression" ? importOfExpression(script, node.callee) : undefined;
    return imported?.path.at(-1) === name && !findPackage(imported, script.folder);
  };
  return [...descendants(script.tree.program)].filter(callsIt).map((node) => ({ script, node }));
}

function setUpIn(script: Script): SetUp[] {
  let found = byScript.get(script);
  if (!found) {
    found = userNodesOf(script)
      .flatMap((node) => {
        const setUp = classify(script, node);
        return setUp ? [{ ...setUp, script, node }] : [];
      })
      .sort((a, b) => a.node.start - b.node.start);
    byScript.set(script, found);
  }
  return found;
}

/** Whether the node is there for its effect. A minifier joins such statements with commas. */
export function isStatement(tree: SyntaxTree, node: AnyNode): boolean {
  if (node.type === "ImportDeclaration") return true;
  const parent = tree.parentOf(node);
  if (parent.type === "SequenceExpression") return parent.expressions.at(-1) !== node || isStatement(tree, parent);
  return parent.type === "ExpressionStatement";
}

function classify(script: Script, node: AnyNode): Pick<SetUp, "target" | "kind" | "with"> | undefined {
  const { tree } = script;
  const changed = changedBy(tree, node);
  if (changed) {
    const target = importOfExpression(script, changed);
    return target && { target, kind: "other", with: [] };
  }
  const loaded = loadedBy(script, node);
  if (loaded) {
    const isBare = node.type === "ImportDeclaration" ? node.specifiers.length === 0 : isBareLoad(tree, node);
    const registersItself = LOCALE_FILE.test(loaded.specifier) && !MAKES_VALUES.test(loaded.specifier);
    return isBare || registersItself ? { target: loaded, kind: "load", with: [] } : undefined;
  }
  if (node.type !== "CallExpression") return undefined;

  const target = importOfExpression(script, node.callee);
  if (!target) return undefined;
  const isIndirect = /^(call|apply|bind)$/.test(target.path.at(-1) ?? "");
  const method = target.path.at(isIndirect ? -2 : -1) ?? "";
  if (!(MAKES_VALUES.test(target.specifier) ? EXCEPTIONS : CONFIGURES).test(method)) {
    return mayBeSetUp(tree, node, target) ? { target, kind: "other", with: [] } : undefined;
  }
  if (node.arguments.length === 0 && GETTERS.test(method) && !isStatement(tree, node)) return undefined;
  const imports = node.arguments.flatMap((argument) => importOfExpression(script, argument) ?? []);
  // In `dayjs.extend(a).extend(b)`, the second call is not made on an import.
  const isChained = tree.parentOf(node).type === "MemberExpression";
  const canRepeat = imports.length === node.arguments.length && !isIndirect && !isChained;
  return { target, kind: canRepeat ? "call" : "other", with: imports };
}

/** vitest 4 gives even a bare import a variable, but lists no imported names for it. */
function isBareLoad(tree: SyntaxTree, load: AnyNode): boolean {
  const parent = tree.parentOf(load);
  const variable = parent.type === "VariableDeclarator" ? tree.variableOf(parent.id) : undefined;
  if (!variable?.name.startsWith("__vite_ssr_import_")) return isStatement(tree, load);
  return mentionsOf(variable).length === 0 && !tree.textOf(load).includes("importedNames");
}

/**
 * A call whose result is dropped is made for its effect, whatever its name. That effect may be on the package itself,
 * unless the call logs, runs a callback or goes to the outside world.
 */
function mayBeSetUp(tree: SyntaxTree, call: CallSyntax, { specifier, path }: Import): boolean {
  if (!isStatement(tree, call) || MAKES_VALUES.test(specifier) || call.arguments.some(isFunction)) return false;
  return !LOGS.test(path.at(-1) ?? "") && !effectsOfPackage(packageNameOf(specifier)).makesCalls;
}

/** The member or object that the node changes, as in `Big.DP = 40` and `Object.assign(axios.defaults, options)`. */
function changedBy(tree: SyntaxTree, node: AnyNode): AnyNode | undefined {
  if (node.type === "CallExpression") {
    const writes = node.callee.type === "MemberExpression" && OBJECT_WRITERS.test(tree.textOf(node.callee));
    return writes ? node.arguments[0] : undefined;
  }
  const isUnary = node.type === "UpdateExpression" || (node.type === "UnaryExpression" && node.operator === "delete");
  const target = node.type === "AssignmentExpression" ? node.left : isUnary ? node.argument : undefined;
  return target?.type === "MemberExpression" ? target.object : undefined;
}

function loadedBy(script: Script, node: AnyNode): Import | undefined {
  if (node.type === "ImportDeclaration") {
    return { specifier: String(node.source.value), style: "import", interop: "none", path: [] };
  }
  const loaded = /^(Call|Await)Expression$/.test(node.type) ? importOfExpression(script, node) : undefined;
  return loaded?.path.length === 0 ? loaded : undefined;
}

export function enclosingFunction(tree: SyntaxTree, node: AnyNode): AnyNode | undefined {
  const fn = [...tree.ancestorsOf(node)].find(isFunction);
  if (!fn) return undefined;
  // tsx and vitest wrap a whole file in a function.
  const parent = tree.parentOf(fn);
  const statement =
    parent.type === "CallExpression" && splitPath(parent.callee).root === fn ? tree.parentOf(parent) : parent;
  return statement.type === "ExpressionStatement" && tree.parentOf(statement) === tree.program ? undefined : fn;
}
