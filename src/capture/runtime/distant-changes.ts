// V8 drops a variable that no function captures, so the object in `const ajv = new Ajv()` may be out of reach, and cannot
// be compared with a worker's. Then it is followed through the program's text instead.
import type { AnyNode } from "acorn";
import { importOfExpression, importOfVariable } from "../packages/imports.ts";
import { loadedImport } from "../packages/loaded-import.ts";
import { isStatement, userNodesOf, userScripts } from "../packages/package-set-up.ts";
import { findPackage } from "../packages/packages.ts";
import { isPlugInCall } from "../packages/suspects.ts";
import {
  type CallSyntax,
  contains,
  type FunctionSyntax,
  isFunction,
  keyOf,
  mentionsOf,
  splitPath,
} from "../syntax/syntax-tree.ts";
import { RESULT, type Use, usesOf, usesOfPattern, withoutNameHelper } from "../syntax/uses.ts";
import type { Located } from "./closure.ts";
import { type Declaration, declarationOfExport, mayChange, setUpAfter } from "./declarations.ts";
import type { Script } from "./scripts.ts";

export interface Found<Node = AnyNode> {
  readonly script: Script;
  readonly node: Node;
}

/** A change in a file that imports the constant, or in a function that is given it. */
export function findDistantChange(declaration: Declaration): Found | undefined {
  const own = declaration.aliases.find(({ script }) => script === declaration.script);
  const setUp = own ? setUpAfter(own) : [];
  for (const { script, use } of distantUsesOf(declaration, { all: false })) {
    const { kind, node, path } = use;
    if (mayChange(script.tree, use, path.length > 0) && (kind !== "write" || path.length > 0)) return { script, node };
    if (kind !== "argument") continue;
    const call = script.tree.parentOf(node) as CallSyntax;
    const isRepeated = script === declaration.script && setUp.some((statement) => contains(statement, node));
    const isFirst = call.arguments[0] === node && path.length === 0;
    if (isFirst && !isRepeated && isPlugInCall(script, call, neighboursOf(declaration))) return { script, node };
  }
  return undefined;
}

/** The uses in files that import the constant and in functions that are given it. With `all`, those in its own file too. */
export function* distantUsesOf(
  declaration: Declaration,
  { all }: { all: boolean },
): Generator<{ script: Script; use: Use }> {
  const own = declaration.aliases.find(({ script }) => script === declaration.script);
  const ownUses = own ? usesOf(own.script.tree, mentionsOf(own.variable)) : [];
  const waiting = [
    ...ownUses.filter((use) => all || use.kind === "argument").map((use) => ({ script: declaration.script, use })),
    ...usesByImporters(declaration),
  ];
  const visited = new Set<AnyNode>();
  for (const { script, use } of waiting) {
    if (use.path.includes(RESULT)) continue;
    yield { script, use };
    if (use.kind !== "argument") continue;
    const call = script.tree.parentOf(use.node) as CallSyntax;
    for (const callee of calleesOf(script, call)) {
      const parameter = callee.node.params[call.arguments.indexOf(use.node as never)];
      if (!parameter || visited.has(parameter)) continue;
      visited.add(parameter);
      for (const inner of usesOfPattern(callee.script.tree, parameter)) {
        waiting.push({
          script: callee.script,
          use: { ...inner, path: all ? [...use.path, ...inner.path] : inner.path },
        });
      }
    }
  }
}

/** A statement that gives the constant to a package which was bundled into the script, and whose code is out of reach. */
export function findUnreadablePlugIn(declaration: Declaration): Found | undefined {
  for (const { script, variable } of declaration.aliases) {
    const { tree } = script;
    const node = mentionsOf(variable).find((mention) => {
      const call = tree.parentOf(mention);
      if (call.type !== "CallExpression" || call.arguments[0] !== mention || !isStatement(tree, call)) return false;
      const imported = importOfExpression(script, call.callee);
      return imported?.inlined && !loadedImport(imported, script, neighboursOf(declaration));
    });
    if (node) return { script, node };
  }
  return undefined;
}

export function neighboursOf({ neighbour }: Declaration): Located[] {
  return neighbour ? [neighbour] : [];
}

function usesByImporters({ script: home, name, initializer }: Declaration): { script: Script; use: Use }[] {
  const others = userScripts().filter((script) => script !== home && script.source.includes(name));
  return others.flatMap((script) =>
    script.tree.variables.flatMap((variable) => {
      const imported = importOfVariable(script, variable);
      if (!imported || (imported.path[0] ?? name) !== name || findPackage(imported, script.folder)) return [];
      const found = declarationOfExport({ script, variable, path: [] }, imported.specifier, name);
      if (found?.initializer !== initializer) return [];
      return usesOf(script.tree, mentionsOf(variable))
        .map((use) => ({ ...use, path: [...imported.path, ...use.path] }))
        .filter(({ path }) => path[0] === name)
        .map((use) => ({ script, use: { ...use, path: use.path.slice(1) } }));
    }),
  );
}

/** Every function, method or class of the program that has the name which is called. */
function calleesOf(script: Script, call: CallSyntax): Found<FunctionSyntax>[] {
  const imported = importOfExpression(script, call.callee);
  const { root, path } = splitPath(call.callee);
  const isGlobal = root.type === "Identifier" && !script.tree.variableOf(root);
  if (isGlobal || (imported && findPackage(imported, script.folder))) return [];
  const name = imported?.path.at(-1) ?? path.at(-1) ?? script.tree.textOf(root);
  return userScripts()
    .filter(({ source }) => source.includes(name))
    .flatMap((other) =>
      userNodesOf(other).flatMap((node) => {
        const fn = functionNamed(node, name);
        return isFunction(fn) ? { script: other, node: fn } : [];
      }),
    );
}

function functionNamed(node: AnyNode, name: string): AnyNode | undefined {
  switch (node.type) {
    case "FunctionDeclaration":
      return node.id?.name === name ? node : undefined;
    case "ExportDefaultDeclaration":
      return name === "default" ? (node.declaration as AnyNode) : undefined;
    case "ClassDeclaration":
    case "ClassExpression": {
      const made = node.body.body.find((member) => member.type === "MethodDefinition" && member.kind === "constructor");
      return node.id?.name === name && made?.type === "MethodDefinition" ? made.value : undefined;
    }
    case "VariableDeclarator":
      return keyOf(node.id, false) === name && node.init ? withoutNameHelper(node.init) : undefined;
    case "AssignmentExpression":
      return splitPath(node.left).path.at(-1) === name ? withoutNameHelper(node.right) : undefined;
    case "Property":
    case "PropertyDefinition":
    case "MethodDefinition":
      return keyOf(node.key, node.computed) === name && node.value ? withoutNameHelper(node.value) : undefined;
    default:
      return undefined;
  }
}
