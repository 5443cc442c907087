// A worker loads packages and makes their objects anew. Wherever the program may have changed the driver's, the worker is
// told what the driver holds there, and refuses to run if it holds something else.
import type { AnyNode } from "acorn";
import { digestOfState, readState, type StateCheck, textOfValue } from "../../plan/library-state.ts";
import type { Ref } from "../../plan/shipped-graph.ts";
import type { Findings } from "../graph/findings.ts";
import { type Import, importOfExpression, importOfVariable } from "../packages/imports.ts";
import { type LoadedImport, loadedImport } from "../packages/loaded-import.ts";
import { mayImport, SET_UP_REMEDY, userNodesOf, userScripts } from "../packages/package-set-up.ts";
import { packageNameOf } from "../packages/packages.ts";
import { type Act, actsOf, type Suspect, suspectsOf } from "../packages/suspects.ts";
import { Refusal, type Trail, USE_PER_WORKER } from "../refusal.ts";
import type { Declaration } from "../runtime/declarations.ts";
import type { Script } from "../runtime/scripts.ts";
import { shortPlace, sourcePlace } from "../runtime/source-maps.ts";
import { mentionsOf } from "../syntax/syntax-tree.ts";
import { usesOf } from "../syntax/uses.ts";

export interface RebuiltObject {
  readonly ref: Ref;
  readonly object: object;
  readonly declaration: Declaration;
  readonly trail: Trail;
}

interface ImportUse {
  readonly imported: Import;
  readonly acts: readonly Act[];
}

const OTHER_VALUE_REMEDY =
  "If it comes from the clock or was changed, keep its value in a const, as a number or a string, and make the object from that inside the function.";

const importsByScript = new WeakMap<Script, ImportUse[]>();

export function checksOfObject(findings: Findings, { ref, object, declaration, trail }: RebuiltObject): StateCheck[] {
  const acts = declaration.aliases.flatMap(({ script, variable, path }) =>
    actsOf(script, usesOf(script.tree, mentionsOf(variable)))
      .filter((act) => path.every((key, index) => act.path[index] === key))
      .map((act) => ({ ...act, path: act.path.slice(path.length) })),
  );
  const { script, initializer } = declaration;
  const exporting: Act[] = isExported(declaration) ? [{ script, node: initializer, kind: "read", path: [] }] : [];
  // To call a library's function is to use it. What it remembers of its calls is no set-up.
  const others = acts.filter(
    (act) => (act.kind !== "call" || act.path.length > 0) && !isPassedOnWorkers(findings, act),
  );
  const suspects = suspectsOf(object, [...others, ...exporting], findings.code);
  const repeated = suspects.filter(({ act }) => isShipped(findings, act));
  const checks = toChecks(findings, object, { ref }, suspects, repeated, (place) => {
    const reason = `differs from the one that its declaration makes on a worker: it may be changed at ${place}`;
    return new Refusal(trail, reason, `${USE_PER_WORKER} Make the change there too.`);
  });

  const text = textOfValue(object);
  if (text === undefined) return checks;
  const refusal = new Refusal(trail, "has another value when a worker evaluates its declaration", OTHER_VALUE_REMEDY);
  return [
    ...checks,
    {
      root: { ref },
      place: [{ text: true }],
      expected: digestOfState(text, "settings"),
      refusal: refusal.messageForWorker,
    },
  ];
}

function isExported({ script: { tree }, initializer, aliases, neighbour }: Declaration): boolean {
  const statement = tree.parentOf(tree.parentOf(tree.parentOf(initializer)));
  return !neighbour || aliases.length > 1 || statement.type === "ExportNamedDeclaration";
}

export function checksOfPackage(findings: Findings, packageName: string, trail: Trail): StateCheck[] {
  const modules = new Map<string, { loaded: LoadedImport; acts: Act[] }>();
  for (const script of userScripts().filter((each) => mayImport(each, packageName))) {
    for (const { imported, acts } of importUsesIn(script)) {
      const isWanted = acts.length > 0 && packageNameOf(imported.specifier) === packageName;
      const loaded = isWanted ? loadedImport(imported, script, findings.code) : undefined;
      if (!loaded) continue;
      const entry = modules.get(loaded.module.key) ?? { loaded, acts: [] };
      entry.acts.push(...acts.map((act) => ({ ...act, path: loaded.pathOf([...imported.path, ...act.path]) })));
      modules.set(loaded.module.key, entry);
    }
  }

  return [...modules.values()].flatMap(({ loaded: { module, exports }, acts }) => {
    const suspects = suspectsOf(
      exports,
      acts.filter((act) => !isPassedOnWorkers(findings, act)),
      findings.code,
    ).filter(({ act }) => !findings.repeatedCalls.has(act.script.tree.parentOf(act.node)));
    const repeated = suspects.filter(({ act }) => !act.isLookalike && isShipped(findings, act));
    const checks = toChecks(findings, exports, { key: module.key }, suspects, repeated, (place) => {
      const reason = `needs ${packageName}, and the set-up at ${place} would be lost on workers`;
      return new Refusal(trail, reason, SET_UP_REMEDY);
    });
    if (checks.length > 0) findings.packages.set(module.key, module);
    return checks;
  });
}

/** What workers do themselves needs no comparison, and a function that they call too keeps only its own scratch state. */
function toChecks(
  findings: Findings,
  value: object,
  root: StateCheck["root"],
  suspects: readonly Suspect[],
  repeated: readonly Suspect[],
  refusalAt: (place: string) => Refusal,
): StateCheck[] {
  const calledOnWorkers = new Set<unknown>(repeated.flatMap(({ callee }) => callee ?? []));
  const writtenOnWorkers = new Set(repeated.map(({ place }) => JSON.stringify(place)));
  const checks = new Map<string, StateCheck>();
  // A message names the first suspect of its place, and an assignment is the likeliest.
  const rankOf = ({ act }: Suspect): number => (act.isLookalike ? 2 : act.kind === "write" ? 0 : 1);
  for (const { act, place, callee, looksLikeUse } of suspects.toSorted((a, b) => rankOf(a) - rankOf(b))) {
    const id = JSON.stringify(place);
    if (checks.get(id)?.expected) continue;
    const isScratch = calledOnWorkers.has(callee) || (looksLikeUse && writtenOnWorkers.has(id));
    const found = isScratch || isShipped(findings, act) ? [] : readState(value, place);
    if (found.length === 0) {
      checks.set(id, { root, place });
      continue;
    }
    const source = shortPlace(sourcePlace(act.script, act.script.positionOf(act.node.start)));
    checks.set(id, {
      root,
      place,
      expected: digestOfState(found[0], "settings"),
      refusal: refusalAt(source).messageForWorker,
    });
  }
  return [...checks.values()];
}

function isPassedOnWorkers(findings: Findings, act: Act): boolean {
  return (act.kind === "read" || act.kind === "argument") && isShipped(findings, act);
}

function isShipped(findings: Findings, { script, node }: Act): boolean {
  return findings.code.some((code) => code.scriptId === script.info.scriptId && code.holds(node));
}

/** What the script does with each thing that it imports. */
function importUsesIn(script: Script): ImportUse[] {
  const known = importsByScript.get(script);
  if (known) return known;
  const { tree } = script;
  const uses = userNodesOf(script).flatMap((node): ImportUse | [] => {
    if (/^Export(All|Named)Declaration$/.test(node.type)) return reExportAt(script, node) ?? [];
    const imported = importAt(script, node);
    return imported ? { imported, acts: actsOf(script, usesOf(tree, [node])) } : [];
  });
  importsByScript.set(script, uses);
  return uses;
}

/** The import that a name or a `require()` stands for. One that only gets a new name is found under that name. */
function importAt(script: Script, node: AnyNode): Import | undefined {
  const parent = script.tree.parentOf(node);
  if (node.type === "Identifier") {
    const variable = script.tree.variableOf(node);
    const isMention = variable && !variable.identifiers.includes(node as never);
    return isMention ? importOfVariable(script, variable) : undefined;
  }
  const isUsedAtOnce = /^(Call|Await)Expression$/.test(node.type) && parent.type === "MemberExpression";
  return isUsedAtOnce ? importOfExpression(script, node) : undefined;
}

function reExportAt(script: Script, node: AnyNode): ImportUse | undefined {
  if (!("source" in node) || node.source?.type !== "Literal") return undefined;
  const imported: Import = { specifier: String(node.source.value), style: "import", interop: "none", path: [] };
  const names =
    node.type === "ExportNamedDeclaration" ? node.specifiers.map(({ local }) => script.tree.textOf(local)) : [];
  const paths = [[], ...names.map((name) => [name])];
  return { imported, acts: paths.map((path) => ({ script, node, kind: "read", path })) };
}
