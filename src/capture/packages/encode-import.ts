import { isBuiltin } from "node:module";
import { localeToShip } from "../../plan/environment.ts";
import type { Ref } from "../../plan/shipped-graph.ts";
import type { PackageImport } from "../../plan/shipped-value.ts";
import type { GraphBuilder } from "../graph/graph-builder.ts";
import { Refusal, type Trail } from "../refusal.ts";
import type { Located } from "../runtime/closure.ts";
import type { Script } from "../runtime/scripts.ts";
import { shortPlace, sourcePlace } from "../runtime/source-maps.ts";
import { isRandomName } from "../syntax/function-facts.ts";
import type { Use } from "../syntax/uses.ts";
import type { Import } from "./imports.ts";
import { effectsOfBuiltIn, effectsOfPackage, RANDOM, type Usage } from "./known-effects.ts";
import { hasRunBefore, isConditional, LOCALE_FILE, SET_UP_REMEDY, setUpOf } from "./package-set-up.ts";
import { dependenciesOf, findPackage, type PackageExport, packageNameOf } from "./packages.ts";

export function isByReference(imported: Import, script: Script): boolean {
  return isBuiltin(imported.specifier) || findPackage(imported, script.folder) !== undefined;
}

/** `imported` must be by reference. `user` is the code that needs it, and `uses` what that code does with it. */
export function encodeImport(
  builder: GraphBuilder,
  imported: Import,
  user: Located,
  trail: Trail,
  uses?: readonly Use[],
): Ref {
  if (isNodes(imported)) return encodeBuiltIn(builder, imported, uses && { tree: user.facts.tree, uses });
  replaySetUp(builder, packageNameOf(imported.specifier), user, trail);
  noteDependencies(builder, findPackage(imported, user.script.folder), user, trail);
  return addImport(builder, imported, user.script);
}

export function encodeExport(builder: GraphBuilder, { module, packageName, path }: PackageExport, trail: Trail): Ref {
  replaySetUp(builder, packageName, undefined, trail);
  noteDependencies(builder, module, undefined, trail);
  builder.findings.packages.set(module.key, module);
  return addPath(builder, builder.add({ kind: "package", key: module.key, interop: "none" }), path);
}

export function encodeBuiltIn(builder: GraphBuilder, name: Pick<Import, "path"> & Partial<Import>, usage?: Usage): Ref {
  builder.findings.noteBuiltIn(effectsOfBuiltIn(name.specifier, name.path, usage));
  if (name.specifier === undefined) {
    const locale = name.path[0] === "Intl" && localeToShip();
    return addPath(builder, builder.add(locale ? { kind: "locale", locale } : { kind: "global" }), name.path);
  }
  const specifier = name.specifier.replace(/^(node:)?/, "node:");
  const interop = name.style === "import" ? "node" : (name.interop ?? "none");
  return addPath(builder, builder.add({ kind: "builtIn", specifier, interop }), name.path);
}

function isNodes({ specifier, inlined }: Import): boolean {
  return !inlined && isBuiltin(specifier);
}

function addImport(builder: GraphBuilder, imported: Import, script: Script): Ref {
  const module = findPackage(imported, script.folder);
  if (!module || isNodes(imported)) return encodeBuiltIn(builder, imported);
  builder.findings.packages.set(module.key, module);
  return addPath(builder, builder.add({ kind: "package", key: module.key, interop: imported.interop }), imported.path);
}

function addPath(builder: GraphBuilder, root: Ref, path: readonly string[]): Ref {
  if (builder.nodeAt(root).kind === "package" && path.some(isRandomName)) builder.findings.note(RANDOM);
  return path.reduce((of, key) => builder.add({ kind: "member", of, key }), root);
}

/** Set-up of `moment` changes what `moment-timezone` does. */
function noteDependencies(
  builder: GraphBuilder,
  module: PackageImport | undefined,
  user: Located | undefined,
  trail: Trail,
): void {
  const { findings, shipment } = builder;
  for (const name of module ? dependenciesOf(module) : []) {
    if (shipment.isWorkerInit) shipment.setUpByWorkerInit.add(name);
    if (findings.libraries.has(name)) continue;
    findings.libraries.set(name, trail);
    for (const setUp of setUpOf(name)) {
      const { kind, target, script } = setUp;
      const isTranslation = kind === "load" && LOCALE_FILE.test(target.specifier) && isByReference(target, script);
      if (isTranslation && hasRunBefore(setUp, user))
        builder.setUp.push({ kind: "load", module: addImport(builder, target, script) });
    }
  }
}

function replaySetUp(builder: GraphBuilder, packageName: string, user: Located | undefined, trail: Trail): void {
  const { findings, shipment } = builder;
  if (builder.packageNames.has(packageName)) return;
  builder.packageNames.add(packageName);
  findings.libraries.set(packageName, trail);
  findings.note(effectsOfPackage(packageName));
  if (shipment.isWorkerInit) shipment.setUpByWorkerInit.add(packageName);

  for (const setUp of setUpOf(packageName).filter((candidate) => hasRunBefore(candidate, user))) {
    const { script, target } = setUp;
    const isUncertain = setUp.kind === "call" && isConditional(setUp, user);
    if (
      setUp.kind === "other" ||
      isUncertain ||
      ![target, ...setUp.with].every((imported) => isByReference(imported, script))
    ) {
      if (shipment.setUpByWorkerInit.has(packageName)) continue;
      const place = shortPlace(sourcePlace(script, script.positionOf(setUp.node.start)));
      throw new Refusal(
        trail,
        `comes from ${packageName}, and the set-up at ${place} would be lost on workers`,
        SET_UP_REMEDY,
      );
    }
    if (setUp.kind === "load") {
      builder.setUp.push({ kind: "load", module: addImport(builder, target, script) });
      continue;
    }
    findings.repeatedCalls.add(setUp.node);
    builder.setUp.push({
      kind: "call",
      id: JSON.stringify([target, setUp.with]),
      target: addImport(builder, { ...target, path: target.path.slice(0, -1) }, script),
      method: target.path.at(-1) as string,
      with: setUp.with.map((imported) => addImport(builder, imported, script)),
    });
  }
}
