// A bundled driver may have no node_modules beside it. Workers get the packages' code cut out of the bundle instead.
import type { AnyNode } from "acorn";
import { digest } from "../graph/fingerprint.ts";
import { lastAtOrBefore, type Script } from "../runtime/scripts.ts";
import { descendants, isFunction, mentionsOf, type Variable } from "../syntax/syntax-tree.ts";
import { hasInlinedPackages, inlinedPackageAt } from "./inlined-regions.ts";

/** A top-level value of a package that was bundled into a script. */
export interface Inlined {
  readonly scriptId: string;
  readonly packageName: string;
  /** `format`, or `require_lodash()` for a CommonJS module. */
  readonly expression: string;
  /** This belongs to the variable's declaration. */
  readonly hash: string;
}

/** One declarator, or one other statement, at the top level. */
interface Part {
  readonly node: AnyNode;
  readonly packageName: string | undefined;
  readonly declares: Variable[];
  readonly mentions: Set<Variable>;
}

const COMMON_JS_HELPER = /\{\s*exports:\s*\{\}\s*\}/;
const LAZY_ESM_HELPER = /\(\s*([\w$]+)\s*&&\s*\([\w$]+\s*=.*\(\1\s*=\s*0\)\)/s;

const neededPackages = new WeakMap<Variable, string[]>();

export function inlinedValue(script: Script, variable: Variable | undefined): Inlined | undefined {
  const node = variable?.defs[0]?.node as AnyNode | undefined;
  if (!variable || !node || !hasInlinedPackages(script) || variable.defs[0].type === "ImportBinding") return undefined;
  const packageName = isTopLevel(variable) ? packageOfPart(script, firstExportOf(script, variable) ?? node) : undefined;
  if (packageName === undefined || packageName === "hibana") return undefined;
  const hash = digest(script.tree.textOf(node)).slice(0, 12);
  return { scriptId: script.info.scriptId, packageName, expression: variable.name, hash };
}

/** Handles a call such as `require_lodash()`. */
export function inlinedModule(script: Script, callee: AnyNode): Inlined | undefined {
  const variable = script.tree.variableOf(callee);
  const isModule = variable && isMadeBy(script, variable.defs[0]?.node as AnyNode, COMMON_JS_HELPER);
  const inlined = isModule ? inlinedValue(script, variable) : undefined;
  return inlined && { ...inlined, expression: `${inlined.expression}()` };
}

export function inlinedFunction(script: Script, start: number): Inlined | undefined {
  const isIt = (node: AnyNode): boolean =>
    (node.type === "VariableDeclarator" ? node.init?.start : node.start) === start;
  return inlinedValue(
    script,
    topLevelVariables(script).find(({ defs }) => isIt(defs[0].node as AnyNode)),
  );
}

/** A module whose default export lists a function for each expression, with only the packages that they need. */
export function cutOut(script: Script, expressions: readonly string[]): string {
  const { tree } = script;
  const names = expressions.map((expression) => expression.replace("()", ""));
  const inOrder = partsNeededBy(
    script,
    topLevelVariables(script).filter(({ name }) => names.includes(name)),
  );
  const statements = inOrder.map(
    ({ node }) => `${node.type === "VariableDeclarator" ? "var " : ""}${tree.textOf(node)};`,
  );
  const initializers = inOrder.filter(({ node }) => isMadeBy(script, node, LAZY_ESM_HELPER));
  const calls = initializers.map(({ declares }) => `${declares[0].name}();`);
  const list = `[${expressions.map((expression) => `() => ${expression}`).join(", ")}]`;
  const exporting = script.info.isModule ? `export default ${list};` : `module.exports = { default: ${list} };`;
  return [...statements, ...calls, exporting].join("\n");
}

/** The packages whose code goes along when this expression is cut out. */
export function packagesNeededBy(script: Script, expression: string): string[] {
  const variable = script.tree.variableAt(expression.replace("()", ""), -1);
  if (!variable) return [];
  if (!neededPackages.has(variable)) {
    const names = partsNeededBy(script, [variable]).flatMap(({ packageName }) => packageName ?? []);
    neededPackages.set(variable, [...new Set(names)]);
  }
  return neededPackages.get(variable) as string[];
}

/** A package goes whole, since any of its statements may set something up. So do those that it refers to. */
function partsNeededBy(script: Script, variables: readonly Variable[]): Part[] {
  const parts = partsOf(script);
  const partsByNeed = new Map<Variable | string, Part[]>();
  for (const part of parts) {
    const namespace = exportListTarget(script, part.node);
    for (const need of [...part.declares, part.packageName, namespace]) {
      if (need && !partsByNeed.get(need)?.push(part)) partsByNeed.set(need, [part]);
    }
  }

  const needs = new Set<Variable | string>(variables);
  const kept = new Set<Part>();
  for (const need of needs) {
    for (const part of partsByNeed.get(need) ?? []) {
      kept.add(part);
      if (part.packageName) needs.add(part.packageName);
      for (const mentioned of part.mentions) needs.add(mentioned);
    }
  }
  return parts.filter((part) => kept.has(part));
}

function partsOf(script: Script): Part[] {
  const nodes = script.tree.program.body.flatMap((statement): AnyNode[] => {
    return statement.type === "VariableDeclaration" ? statement.declarations : [statement];
  });
  const parts = nodes.map(
    (node): Part => ({ node, packageName: ownerOfPart(script, node), declares: [], mentions: new Set() }),
  );
  const starts = nodes.map(({ start }) => start);
  const partAround = (node: unknown): Part => parts[lastAtOrBefore(starts, (node as AnyNode).start)];
  for (const variable of topLevelVariables(script)) {
    for (const identifier of variable.identifiers) partAround(identifier).declares.push(variable);
    for (const { identifier } of variable.references) partAround(identifier).mentions.add(variable);
  }
  return parts.filter(({ node }) => !node.type.startsWith("Export"));
}

/** Code that esbuild wrote for the user's next file follows a package with no mapping of its own. */
function ownerOfPart(script: Script, node: AnyNode): string | undefined {
  const packageName = packageOfPart(script, node);
  const isGenerated = exportListTarget(script, node) !== undefined || node.type === "ImportDeclaration";
  return isGenerated ? undefined : packageName;
}

/** A namespace object has no place of its own in a source map, so it counts as its first export does. */
function firstExportOf(script: Script, variable: Variable): AnyNode | undefined {
  const { tree } = script;
  const statements = mentionsOf(variable).map((mention) => tree.parentOf(tree.parentOf(mention)));
  const list = statements.find((statement) => exportListTarget(script, statement) === variable);
  const getters = list ? [...descendants(list)].filter(isFunction) : [];
  return getters.map(({ body }) => tree.variableOf(body)?.defs[0]?.node as AnyNode | undefined).findLast(Boolean);
}

function isTopLevel({ scope }: Variable): boolean {
  return scope.block.type === "Program";
}

function topLevelVariables({ tree }: Script): Variable[] {
  return tree.scopeAt(-1).variables.filter(({ defs }) => defs.length > 0);
}

/** Code is placed by its middle, because the wrappers that esbuild puts around a module belong to no file. */
function packageOfPart(script: Script, node: AnyNode): string | undefined {
  return inlinedPackageAt(script, (node.start + node.end) >>> 1);
}

function isMadeBy({ tree }: Script, node: AnyNode | undefined, helper: RegExp): boolean {
  const call = node?.type === "VariableDeclarator" ? node.init : undefined;
  const declaration = call?.type === "CallExpression" ? tree.variableOf(call.callee)?.defs[0]?.node : undefined;
  const text = declaration ? tree.textOf(declaration as AnyNode) : "";
  return text.length < 400 && helper.test(text);
}

/** The namespace in `__export(namespace, { ... })`. */
function exportListTarget({ tree }: Script, node: AnyNode): Variable | undefined {
  if (node.type !== "ExpressionStatement" || node.expression.type !== "CallExpression") return undefined;
  const [namespace, list] = node.expression.arguments;
  const helper = tree.variableOf(node.expression.callee)?.defs[0]?.node as AnyNode | undefined;
  const isExportList = list?.type === "ObjectExpression" && helper && /get:.*enumerable/s.test(tree.textOf(helper));
  return isExportList ? tree.variableOf(namespace) : undefined;
}
