// What a program did to a package before shipping code that uses it, such as `dayjs.extend(utc)`.
import type { AnyNode } from "acorn";
import type { Located } from "../runtime/closure.ts";
import { loadedScripts, type Script } from "../runtime/scripts.ts";
import { descendants, isFunction, mentionsOf, type SyntaxTree, splitPath } from "../syntax/syntax-tree.ts";
import { usesOf } from "../syntax/uses.ts";
import { type Import, importOfExpression } from "./imports.ts";
import { hasInlinedPackages, inlinedPackageAt } from "./inlined-regions.ts";
import { packageNameOf } from "./packages.ts";

export interface SetUp {
  readonly script: Script;
  readonly node: AnyNode;

  readonly target: Import;
  /** A `load` or a `call` can be done again on a worker. */
  readonly kind: "load" | "call" | "other";
  readonly with: readonly Import[];
}

const CONFIGURES =
  /^(extend|use|mixin|locale|plugin|init|config(ure)?|set|(set|register|add|update|enable|disable|define)[A-Z]\w*)$/;
/** These change their first argument, not their package. */
const LODASH_LIKE = /^(lodash|underscore|ramda)/;

const byScript = new WeakMap<Script, SetUp[]>();

export function setUpOf(packageName: string): SetUp[] {
  const isMentioned = (source: string): boolean =>
    source.includes(`"${packageName}`) || source.includes(`'${packageName}`);
  return loadedScripts()
    .filter(
      (script) =>
        script.owner === "user" &&
        !script.info.url.endsWith("-wrapper") &&
        (isMentioned(script.source) || hasInlinedPackages(script)),
    )
    .flatMap(setUpIn)
    .filter(({ target }) => packageNameOf(target.specifier) === packageName);
}

/** Whether it stands on the way to the shipped code, or in a function that is called from there. */
export function hasRunBefore({ script, node }: SetUp, user: Located | undefined): boolean {
  const { tree } = script;
  const userStart = script === user?.script ? user.start : -1;
  const isOnTheWay = (statement: AnyNode): boolean => {
    const within = enclosingFunction(tree, statement);
    return !within || (within.start < userStart && statement.end <= userStart && userStart < within.end);
  };
  const within = enclosingFunction(tree, node);
  if (!within || isOnTheWay(node)) return true;
  if (within.start === userStart) return false;

  const declarator = [...tree.ancestorsOf(within)].slice(0, 2).find(({ type }) => type === "VariableDeclarator");
  const declaration = within.type === "FunctionDeclaration" ? within : declarator;
  const variable = declaration && "id" in declaration && declaration.id ? tree.variableOf(declaration.id) : undefined;
  const uses = usesOf(tree, variable ? mentionsOf(variable) : []);
  return uses.some(({ kind, path, node: callee }) => kind === "call" && path.length === 0 && isOnTheWay(callee));
}

function setUpIn(script: Script): SetUp[] {
  let found = byScript.get(script);
  if (!found) {
    const { tree } = script;
    const isUsers = ({ start, end }: AnyNode): boolean => inlinedPackageAt(script, (start + end) >>> 1) === undefined;
    found = tree.program.body
      .flatMap((statement): AnyNode[] =>
        statement.type === "VariableDeclaration" ? statement.declarations : [statement],
      )
      .filter(isUsers)
      .flatMap((part) => [...descendants(part)])
      .flatMap((node) => {
        const setUp = isStatement(tree, node) ? classify(script, node) : undefined;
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
  if (node.type === "ImportDeclaration") {
    const target: Import = { specifier: String(node.source.value), style: "import", interop: "none", path: [] };
    return node.specifiers.length === 0 ? { target, kind: "load", with: [] } : undefined;
  }
  if (node.type === "AssignmentExpression") {
    const target = node.left.type === "MemberExpression" ? importOfExpression(script, node.left) : undefined;
    return target && { target, kind: "other", with: [] };
  }
  const loaded = importOfExpression(script, node);
  if (loaded?.path.length === 0) return { target: loaded, kind: "load", with: [] };
  if (node.type !== "CallExpression") return undefined;

  const target = importOfExpression(script, node.callee);
  const method = target?.path.at(-1) ?? "";
  if (!target || !CONFIGURES.test(method) || (LODASH_LIKE.test(target.specifier) && method !== "mixin"))
    return undefined;
  const imports = node.arguments.flatMap((argument) => importOfExpression(script, argument) ?? []);
  return { target, kind: imports.length === node.arguments.length ? "call" : "other", with: imports };
}

function enclosingFunction(tree: SyntaxTree, node: AnyNode): AnyNode | undefined {
  const fn = [...tree.ancestorsOf(node)].find(isFunction);
  if (!fn) return undefined;
  // tsx and vitest wrap a whole file in a function.
  const parent = tree.parentOf(fn);
  const statement =
    parent.type === "CallExpression" && splitPath(parent.callee).root === fn ? tree.parentOf(parent) : parent;
  return statement.type === "ExpressionStatement" && tree.parentOf(statement) === tree.program ? undefined : fn;
}
