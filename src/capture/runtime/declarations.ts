// Finds where a captured constant was declared, and whether code changes its object afterwards.

import { extname, resolve } from "node:path";
import type { AnyNode } from "acorn";
import { importOfExpression, importOfVariable } from "../packages/imports.ts";
import { isStatement } from "../packages/package-set-up.ts";
import { type FunctionFacts, factsOf } from "../syntax/function-facts.ts";
import {
  type CallSyntax,
  contains,
  descendants,
  isFunction,
  mentionsOf,
  type SyntaxTree,
  splitPath,
  stringOf,
  type Variable,
} from "../syntax/syntax-tree.ts";
import { RESULT, type Use, usesOf } from "../syntax/uses.ts";
import { Located, type Lookup } from "./closure.ts";
import { loadedScripts, type Position, type Script } from "./scripts.ts";

/** Where a constant got its value. */
export interface Declaration {
  readonly script: Script;
  readonly name: string;
  readonly initializer: AnyNode;
  /** The pattern, if the constant is only a part of the initializer's value: `{ root }`. */
  readonly pattern?: AnyNode;
  /** Code in the same script, through which live variables can be read. */
  readonly neighbour: Located | undefined;
  /** The constant's names: in its own script, and in one that imports it. */
  readonly aliases: readonly Alias[];
}

export interface Alias {
  readonly script: Script;
  readonly variable: Variable;
  /** When the variable is a whole module, the export's name. */
  readonly path: readonly string[];
}

/** A declaration's initializer, as a function that returns its value. */
export class Initializer extends Located {
  readonly facts: FunctionFacts;
  readonly scriptId: string;
  readonly script: Script;
  readonly start: number;
  readonly #declaration: Declaration;
  readonly #position: Position;

  /** `setUp` holds statements that follow the declaration, and are evaluated with it. */
  constructor(declaration: Declaration, setUp: readonly AnyNode[]) {
    super();
    const { script, name, initializer, pattern } = declaration;
    const opening = pattern ? "()=>{const " : `()=>{const ${name}=`;
    const { start } = pattern ?? initializer;
    let text = script.source.slice(start, initializer.end);
    for (const statement of setUp) {
      const gap = script.source.slice(start + text.length, statement.start);
      text += gap.replace(/[^\n]/g, " ").replace(" ", ";") + script.tree.textOf(statement);
    }
    this.facts = factsOf(`${opening}${text};return ${name}}`);
    this.script = script;
    this.scriptId = script.info.scriptId;
    this.start = Math.max(0, start - opening.length);
    const { line, column } = script.positionOf(start);
    this.#position = { line, column: column - opening.length };
    this.#declaration = declaration;
  }

  /** The opening may be longer than what stands before the initializer on its line. */
  override get position(): Position {
    return this.#position;
  }

  override variable(name: string): Variable | undefined {
    return this.script.tree.variableAt(name, this.#declaration.initializer.start);
  }

  lookUp(name: string): Lookup {
    const { neighbour } = this.#declaration;
    const variable = this.variable(name);
    if (!variable || neighbour?.variable(name) !== variable) return undefined;
    // V8 keeps a variable only if some inner function mentions it. An outer one of the same name must not stand in.
    const { variableScope } = variable.scope;
    const isKept = variable.references.some(({ from }) => from.variableScope !== variableScope);
    return isKept || !variableScope.upper?.upper ? neighbour.lookUp(name) : undefined;
  }
}

export function declarationOf(code: Located, name: string): Declaration | undefined {
  const { script } = code;
  const variable = code.variable(name);
  if (!variable) return undefined;
  const alias = { script, variable, path: [] };
  const imported = importOfVariable(script, variable);
  if (imported?.path.length === 1 && imported.specifier.startsWith(".")) {
    return declarationOfExport(alias, imported.specifier, imported.path[0]);
  }
  const initializer = initializerOf(variable);
  return initializer && { script, name, initializer, pattern: patternOf(variable), neighbour: code, aliases: [alias] };
}

/** Finds the declaration behind `clients_1.s3` or `exports.s3`, as compilers write an import and an export. */
export function declarationOfMember(code: Located, name: string, key: string): Declaration | undefined {
  const { script } = code;
  if (name === "exports") return exportIn(script, key, []);
  const variable = code.variable(name);
  const imported = importOfVariable(script, variable);
  if (!variable || imported?.path.length !== 0) return undefined;
  return declarationOfExport({ script, variable, path: [key] }, imported.specifier, key);
}

export function declarationOfExport(alias: Alias, specifier: string, key: string): Declaration | undefined {
  const stem = (path: string): string => path.slice(0, path.length - extname(path).length);
  const target = specifier.startsWith(".") ? resolve(alias.script.folder, specifier) : specifier;
  const stems = [target, stem(target), resolve(target, "index")];
  const matches = loadedScripts().filter(({ path, owner }) => {
    // vitest names a file from the project's root.
    const isTarget = (candidate: string): boolean =>
      stem(path ?? "") === candidate || (specifier.startsWith("/") && stem(path ?? "").endsWith(candidate));
    return owner === "user" && stems.some(isTarget);
  });
  return matches.length === 1 ? exportIn(matches[0], key, [alias]) : undefined;
}

function exportIn(script: Script, key: string, aliases: Alias[]): Declaration | undefined {
  const { tree } = script;
  const nodes = [...descendants(tree.program)];
  if (
    nodes.some(
      (node) =>
        node.type === "ExportSpecifier" && tree.textOf(node.exported) === key && tree.textOf(node.local) !== key,
    )
  ) {
    return undefined;
  }
  const variables = tree.variables.filter((variable) => variable.name === key && variable.scope.type !== "class");
  const assigned = nodes.flatMap((node) => {
    const isExport = node.type === "AssignmentExpression" && tree.textOf(node.left) === `exports.${key}`;
    return isExport && !/void 0$/.test(tree.textOf(node.right)) ? [node.right] : [];
  });
  const initializer =
    assigned.length === 1 ? assigned[0] : variables.length === 1 ? initializerOf(variables[0]) : undefined;
  if (!initializer || assigned.length > 1) return undefined;
  const isAlias = initializer.type === "Identifier" && initializer.name === key;
  const own = variables.length === 1 ? [{ script, variable: variables[0], path: [] }] : [];
  const value = isAlias ? own[0] && initializerOf(own[0].variable) : initializer;
  const pattern = own[0] && value === initializerOf(own[0].variable) ? patternOf(own[0].variable) : undefined;
  return (
    value && { script, name: key, initializer: value, pattern, neighbour: undefined, aliases: [...own, ...aliases] }
  );
}

function initializerOf(variable: Variable): AnyNode | undefined {
  const node = variable.defs[0]?.node as AnyNode | undefined;
  if (variable.defs[0]?.type === "FunctionName") return node;
  return node?.type === "VariableDeclarator" ? (node.init ?? undefined) : undefined;
}

function patternOf(variable: Variable): AnyNode | undefined {
  const node = variable.defs[0]?.node as AnyNode | undefined;
  return node?.type === "VariableDeclarator" && node.id.type !== "Identifier" ? node.id : undefined;
}

/**
 * The statements that directly follow a constant's declaration and may set its object up: an assignment,
 * `client.use(...)`, `pool.on("error", ...)`, or a call of an import that is given the object. No function can have been
 * shipped before they ran.
 */
export function setUpAfter({ script, variable }: Alias): AnyNode[] {
  const { tree } = script;
  const declarator = variable.defs[0]?.node as AnyNode | undefined;
  const declaration = declarator && tree.parentOf(declarator);
  if (declaration?.type !== "VariableDeclaration" || declaration.declarations.at(-1) !== declarator) return [];
  const above = tree.parentOf(declaration);
  const statement = above.type === "ExportNamedDeclaration" ? above : declaration;
  const block = tree.parentOf(statement);
  const siblings: AnyNode[] = block.type === "Program" || block.type === "BlockStatement" ? block.body : [];

  const isOnIt = (node?: AnyNode): boolean => !!node && tree.variableOf(splitPath(node).root) === variable;
  const setsUp = (node: AnyNode): boolean => {
    if (node.type === "ExpressionStatement") return setsUp(node.expression);
    if (node.type === "AssignmentExpression") return node.left.type === "MemberExpression" && isOnIt(node.left);
    if (node.type !== "CallExpression") return false;
    if (!isOnIt(node.callee)) return isOnIt(node.arguments[0]) && importOfExpression(script, node.callee) !== undefined;
    const method = splitPath(node.callee).path.at(-1);
    return method === "use" || (method === "on" && stringOf(node.arguments[0]) === "error");
  };
  const following = siblings.slice(siblings.indexOf(statement) + 1);
  const end = following.findIndex((node) => !setsUp(node));
  return end < 0 ? following : following.slice(0, end);
}

/** These methods are called for their effect on something else, or to check a value. */
const LEAVES_UNCHANGED =
  /^(parse\w*|safeParse\w*|validate\w*|assert\w*|send|query|then|catch|finally|forEach|destroy|close|end|log|trace|debug|info|warn|error)$/;
export const CHANGES = /^(push|unshift|splice|use|on|once|register\w*|(add|set|remove)([A-Z]\w*)?|delete|clear)$/;

/**
 * Code that may give a constant's object another state than its declaration did. Assignments to the variable that
 * stand before the offset `madeAt`, in the function that declares it, do not count, nor does `setUpAfter`.
 */
export function findLaterChange({ script, variable, path }: Alias, madeAt: number): AnyNode | undefined {
  const { tree } = script;
  const declarer = variable.scope.variableScope.block as AnyNode;
  const uses = usesOf(tree, mentionsOf(variable)).filter((use) => path.every((key, index) => use.path[index] === key));
  const setUp = setUpAfter({ script, variable, path });
  return uses.find((use) => {
    if (setUp.some((statement) => contains(statement, use.node))) return false;
    const isEarlier =
      use.node.end < madeAt && ([...tree.ancestorsOf(use.node)].find(isFunction) ?? tree.program) === declarer;
    return (
      !isEarlier &&
      !use.path.includes(RESULT) &&
      use.path.length >= path.length &&
      mayChange(tree, use, use.path.length > path.length)
    );
  })?.node;
}

export function mayChange(tree: SyntaxTree, { kind, node, path }: Use, isInside: boolean): boolean {
  if (kind === "write") return true;
  if (kind === "read") return false;
  const call = tree.parentOf(node) as CallSyntax;
  if (kind === "argument")
    return call.arguments[0] === node && /^Object\.(assign|definePropert)/.test(tree.textOf(call.callee));
  if (!isInside) return false;

  const method = path.at(-1) ?? "";
  // A result that is kept is taken for a new object, as `schema.extend(...)` and `date.add(...)` give.
  let chain: AnyNode = call;
  while (
    /^(Member|Call|Chain)Expression$/.test(tree.parentOf(chain).type) &&
    tree.parentOf(chain).start === chain.start
  ) {
    chain = tree.parentOf(chain);
  }
  if (!isStatement(tree, chain)) return false;
  return chain === call ? !LEAVES_UNCHANGED.test(method) : CHANGES.test(method);
}
