// A library's object cannot be copied, but `const s3 = new S3Client({ region })` can be evaluated again on a worker.
import { basename, extname, resolve } from "node:path";
import { types } from "node:util";
import type { AnyNode } from "acorn";
import type { GraphNode } from "../../plan/shipped-graph.ts";
import { findLaterChange } from "../checks/later-changes.ts";
import { importOfVariable } from "../packages/imports.ts";
import { linksOf, Refusal, type Trail, USE_PER_WORKER } from "../refusal.ts";
import { dataAt } from "../runtime/built-ins.ts";
import { Located, type Lookup } from "../runtime/closure.ts";
import { isObject } from "../runtime/members.ts";
import { loadedScripts, type Script } from "../runtime/scripts.ts";
import { shortPlace, sourcePlace } from "../runtime/source-maps.ts";
import { type FunctionFacts, factsOf } from "../syntax/function-facts.ts";
import { descendants, isCall, isFunction, splitPath, type Variable } from "../syntax/syntax-tree.ts";
import { encodeCode } from "./encode-function.ts";
import { digest, fingerprint } from "./fingerprint.ts";
import { buildGraph, type GraphBuilder, type Job } from "./graph-builder.ts";

/** Where a constant got its value. */
export interface Declaration {
  readonly script: Script;
  readonly name: string;
  readonly initializer: AnyNode;
  /** Code in the same script, through which live variables can be read. */
  readonly witness: Located | undefined;
  /** The constant's names: in its own script, and in one that imports it. */
  readonly aliases: readonly Alias[];
}

export interface Alias {
  readonly script: Script;
  readonly variable: Variable;
  /** When the variable is a whole module, the export's name. */
  readonly path: readonly string[];
}

const NESTING_LIMIT = 64;

/** A declaration's initializer, as a function that returns its value. */
export class Initializer extends Located {
  readonly facts: FunctionFacts;
  readonly scriptId: string;
  readonly script: Script;
  readonly start: number;
  readonly #declaration: Declaration;

  constructor(declaration: Declaration) {
    super();
    const { script, name, initializer } = declaration;
    const opening = `()=>{const ${name}=`;
    this.facts = factsOf(`${opening}${script.tree.textOf(initializer)};return ${name}}`);
    this.script = script;
    this.scriptId = script.info.scriptId;
    this.start = Math.max(0, initializer.start - opening.length);
    this.#declaration = declaration;
  }

  override variable(name: string): Variable | undefined {
    return this.script.tree.variableAt(name, this.#declaration.initializer.start);
  }

  lookUp(name: string): Lookup {
    const { witness } = this.#declaration;
    const variable = this.variable(name);
    if (!variable || witness?.variable(name) !== variable) return undefined;
    // V8 keeps a variable only if some inner function mentions it. An outer one of the same name must not stand in.
    const { variableScope } = variable.scope;
    const isKept = variable.references.some(({ from }) => from.variableScope !== variableScope);
    return isKept || !variableScope.upper?.upper ? witness.lookUp(name) : undefined;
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
  return initializer && { script, name, initializer, witness: code, aliases: [alias] };
}

/** For `clients_1.s3` and `exports.s3`, as compilers write an import and an export. */
export function declarationOfMember(code: Located, name: string, key: string): Declaration | undefined {
  const { script } = code;
  if (name === "exports") return exportIn(script, key, []);
  const variable = code.variable(name);
  const imported = importOfVariable(script, variable);
  if (!variable || imported?.path.length !== 0) return undefined;
  return declarationOfExport({ script, variable, path: [key] }, imported.specifier, key);
}

function declarationOfExport(alias: Alias, specifier: string, key: string): Declaration | undefined {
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
  return value && { script, name: key, initializer: value, witness: undefined, aliases: [...own, ...aliases] };
}

function initializerOf(variable: Variable): AnyNode | undefined {
  const node = variable.defs[0]?.node as AnyNode | undefined;
  if (variable.defs[0]?.type === "FunctionName") return node;
  return node?.type === "VariableDeclarator" && node.id.type === "Identifier" ? (node.init ?? undefined) : undefined;
}

/** Marks the nearest constant on the refusal's trail for rebuilding. Throws the refusal when there is none. */
export function findRebuildable(refusal: Refusal, job: Job): void {
  for (const link of refusal.mayRebuild ? linksOf(refusal.trail) : []) {
    const declaration = isObject(link.value) && !job.toRebuild.has(link.value) ? link.declaration?.() : undefined;
    if (!declaration || isFunction(declaration.initializer)) continue;
    job.toRebuild.set(link.value, declaration);
    return;
  }
  throw refusal;
}

export function encodeRebuilt(builder: GraphBuilder, declaration: Declaration | undefined, trail: Trail): GraphNode {
  const refuse = (why: string): never => {
    throw new Refusal(trail, `cannot be copied, nor made again on a worker: ${why}`, USE_PER_WORKER);
  };
  if (!declaration) return refuse("its value is out of reach");
  const outer = builder.options.rebuilding ?? [];
  if (outer.length > NESTING_LIMIT || outer.some(({ initializer }) => initializer === declaration.initializer)) {
    refuse("its declaration depends on itself");
  }
  const objection = objectionTo(declaration, trail.value);
  if (objection) refuse(objection);

  // Refusals from inside must not lead to rebuilding what lies outside.
  const inner = buildGraph(
    builder.job,
    (innerBuilder) => {
      // Handles are numbered across a whole payload.
      for (const [object, handle] of builder.findings.handles) innerBuilder.findings.handles.set(object, handle);
      return innerBuilder.add(encodeCode(innerBuilder, new Initializer(declaration), trail));
    },
    { rebuilding: [...outer, declaration] },
  );
  const { usesRandom, readsClock } = inner.findings.effects;
  if (usesRandom || readsClock) refuse("it is made from the clock or from random numbers");
  if (inner.findings.callsThroughNode) refuse("making it touches files or the network");
  builder.findings.absorb(inner.findings);
  for (const [userClass, classTrail] of inner.findings.classes) builder.findings.classes.set(userClass, classTrail);

  const handles = inner.graph.nodes.some(({ kind }) => kind === "handle") ? [...inner.findings.handles.values()] : [];
  const identity = [
    basename(declaration.script.info.url),
    declaration.initializer.start,
    handles,
    fingerprint(inner.graph),
  ];
  return { kind: "rebuilt", id: digest(JSON.stringify(identity)), graph: inner.graph };
}

/** While a constant is rebuilt, what it was made from must still be as it was. */
export function checkUnchanged(code: Located, trail: Trail): void {
  const variable = code.variable(trail.label);
  const change =
    variable &&
    findLaterChange({ script: code.script, variable, path: [] }, code instanceof Initializer ? code.start : 0);
  if (!change) return;
  const reason = `is changed at ${placeIn(code.script, change)}, so what was made from it cannot be made again`;
  throw new Refusal(trail, reason, USE_PER_WORKER);
}

function objectionTo({ script, initializer, aliases }: Declaration, value: unknown): string | undefined {
  for (const alias of aliases) {
    const change = findLaterChange(alias, 0);
    if (change) return `it is changed at ${placeIn(alias.script, change)}`;
  }
  const { tree } = script;
  const isRunAtOnce = (node: AnyNode): boolean => {
    return ![...tree.ancestorsOf(node)].some((above) => isFunction(above) && above.start >= initializer.start);
  };
  const nodes = [...descendants(initializer)];
  if (nodes.some((node) => /^(Await|Yield|This)Expression$/.test(node.type) && isRunAtOnce(node))) {
    return "its declaration uses `await` or `this`";
  }
  // `dayjs()` and its like read the clock when they are given nothing.
  const isBareCall = (node: AnyNode): boolean =>
    isCall(node) && node.arguments.length === 0 && !isCall(splitPath(node.callee).root);
  const holdsDate = isObject(value) && Object.keys(value).some((key) => types.isDate(dataAt(value, key)));
  return holdsDate && nodes.some(isBareCall) ? "it is made from the clock" : undefined;
}

function placeIn(script: Script, node: AnyNode): string {
  return shortPlace(sourcePlace(script, script.positionOf(node.start)));
}
