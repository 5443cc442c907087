// Decides what each free name of a piece of code means on a worker.

import type { AnyNode } from "acorn";
import { isObject, typeOfObject } from "../../core/value-kind.ts";
import { unreadCode } from "../../plan/effects.ts";
import { localeToShip, PATCHABLE } from "../../plan/environment.ts";
import type { Ref } from "../../plan/shipped-graph.ts";
import { refuseIgnoredWrites } from "../checks/broadcast-writes.ts";
import { findChange, refusalOfChange } from "../checks/mutation.ts";
import { isUninitialized } from "../checks/unset-variables.ts";
import { encodeBuiltIn, encodeImport, isByReference } from "../packages/encode-import.ts";
import { type Import, importOfVariable, mayBeImport, targetOf } from "../packages/imports.ts";
import { hasInlinedPackages } from "../packages/inlined-regions.ts";
import { effectsOfBuiltIn, isOnlyInspected, mayRead, RANDOM } from "../packages/known-effects.ts";
import { Refusal, type Trail } from "../refusal.ts";
import { builtInName, dataAt, isPlatformGlobal } from "../runtime/built-ins.ts";
import { type Located, ownerOf } from "../runtime/closure.ts";
import { declarationOf, Initializer } from "../runtime/declarations.ts";
import { isDriverOnly, isMarked, isModule, ownProperty } from "../runtime/members.ts";
import { FILES_REMEDY, type FunctionFacts, isNative } from "../syntax/function-facts.ts";
import { LOCALE_STAND_INS } from "../syntax/locale-edits.ts";
import { stringOf } from "../syntax/syntax-tree.ts";
import { RESULT, type Use } from "../syntax/uses.ts";
import { IMPORT_STAND_IN } from "../syntax/wrap-code.ts";
import { encodeProperty, isUsersChain } from "./encode-object.ts";
import type { GraphBuilder } from "./graph-builder.ts";
import { encodeUsedParts } from "./pruning.ts";
import { checkUnchanged, encodeRebuilt } from "./rebuild.ts";

type Loading = Pick<Import, "style" | "interop">;

const LOADERS = new Map<string, Loading>([
  ["require", { style: "require", interop: "none" }],
  ["__require", { style: "require", interop: "none" }],
  ["__vite_ssr_dynamic_import__", { style: "import", interop: "vite" }],
]);
const MEMBERS_SAMPLED = 32;
const FILE_NAMES = new Set(["__dirname", "__filename", "import_meta", "$other_meta", "__vite_ssr_import_meta__"]);

export function encodeBindings(builder: GraphBuilder, code: Located, trail: Trail): Map<string, Ref> {
  const { facts } = code;
  const at = (node: AnyNode): Trail => ({ parent: trail, label: "", place: () => code.placeOf(node) });
  if (facts.obstacle) throw new Refusal(at(facts.obstacle.node), facts.obstacle.reason, facts.obstacle.remedy);
  builder.environment.noteWords(facts.strings);
  builder.environment.noteWords(facts.propertyNames);
  for (const name of facts.propertyNames) builder.findings.propertyNames.add(name);
  encodePatches(builder, facts.propertyNames, trail);

  const bindings = new Map<string, Ref>();
  for (const [name, uses] of facts.free) {
    const ref = encodeName(builder, code, uses, { ...at(uses[0].node), label: name });
    if (ref !== undefined) bindings.set(name, ref);
  }
  if (facts.dynamicImports.length > 0) {
    const sources = facts.dynamicImports.map(({ source }) => source);
    const loading: Loading = { style: "import", interop: "none" };
    bindings.set(
      IMPORT_STAND_IN,
      encodeLoader(builder, code, sources, loading, { ...at(sources[0]), label: "import()" }),
    );
  }
  const locale = facts.localeMembers.length > 0 && localeToShip();
  if (locale) bindings.set(LOCALE_STAND_INS, builder.add({ kind: "locale", locale }));
  noteEffects(builder, facts);
  return bindings;
}

/** The effects that the text shows by itself. Those of its free names are noted as each is encoded. */
function noteEffects({ findings }: GraphBuilder, facts: FunctionFacts): void {
  if (facts.looksRandom) findings.note(RANDOM);
  if (facts.formatsNow) findings.note(mayRead("format() with no date, which may read the clock,"));
  if (facts.hasAsyncCode) findings.note(mayRead("an async function"));
  findings.catchesErrors ||= facts.catchesErrors;
}

/** The result is undefined when the worker's own global will do. */
function encodeName(builder: GraphBuilder, code: Located, uses: readonly Use[], named: Trail): Ref | undefined {
  const name = named.label;
  if (FILE_NAMES.has(name)) {
    const label = name.includes("meta") ? "import.meta" : name;
    throw new Refusal({ ...named, label }, "names a place on the driver's disk", FILES_REMEDY);
  }
  const loading = LOADERS.get(name);
  if (loading) {
    const sources = uses
      .filter(({ isIndirect }) => !isIndirect)
      .map(({ node, kind, path }) => {
        const call = code.facts.tree.parentOf(node);
        return kind === "call" && path.length === 0 && call.type === "CallExpression" ? call.arguments[0] : undefined;
      });
    return encodeLoader(builder, code, sources, loading, named);
  }

  const found = code.lookUp(name);
  if (found === "uninitialized" || (found && found.value === undefined && isUninitialized(code, name))) {
    throw new Refusal(named, "is not initialized yet", "Declare it before the transformation that uses it.");
  }
  if (!found && !(code instanceof Initializer && code.variable(name))) {
    const onlyConverts = name === "Number" && hasUsualNumber(code) && uses.every((use) => isConversion(code, use));
    return onlyConverts ? builder.add({ kind: "quickNumber" }) : encodeGlobal(builder, code, uses, named);
  }

  const value = found?.value;
  const trail: Trail = { ...named, value, declaration: () => declarationOf(code, name) };
  if (code.facts.isClass && isDriverOnly(value)) return builder.refInClass(value, trail);
  const imported = !found || !isSameFromAnywhere(value) ? importOf(code, name, value) : undefined;
  if (imported && isByReference(imported, code.script)) {
    checkEnvironment(builder, code, uses, trail);
    return encodeImport(builder, imported, code, trail, uses);
  }
  const made = builder.options.rebuilding?.at(-1);
  if (made) checkUnchanged(code, uses, trail, made);
  if (!found) return builder.add(encodeRebuilt(builder, declarationOf(code, name), trail));

  const fillsIt = uses.some(({ kind, path }) => kind === "write" && path.length === 0);
  builder.lazyVariables.note({ code, name, trail }, fillsIt);
  if (fillsIt && builder.shipment.isWorkerInit) {
    throw new Refusal(trail, "it sets, but no other function would see that", "Use sc.perWorker(() => ...) instead.");
  }
  return encodeCaptured(
    builder,
    code,
    uses,
    builder.shipment.toEmpty.has(value) ? { ...trail, value: undefined } : trail,
  );
}

/** `Number(x)`, or something done with its result. */
function isConversion({ facts }: Located, { node, kind, path }: Use): boolean {
  if (path[0] === RESULT) return true;
  const call = facts.tree.parentOf(node);
  if (kind !== "call" || path.length > 0 || call.type !== "CallExpression") return false;
  return call.arguments.length === 1 && call.arguments[0].type !== "SpreadElement";
}

/** Whether the value travels the same way, be it an import or not. */
export function isSameFromAnywhere(value: unknown): boolean {
  return isObject(value) ? isMarked(value) : typeof value !== "symbol";
}

/** The value at the end of `trail`, which the code uses in these ways. */
export function encodeCaptured(builder: GraphBuilder, code: Located, uses: readonly Use[], trail: Trail): Ref {
  refuseIgnoredWrites(code, uses, trail);
  refuseChanges(code, uses, trail, builder.findings.caches);
  checkEnvironment(builder, code, uses, trail);
  return encodeUsedParts(builder, code, uses, trail);
}

/** `caches` gets the objects whose changes are allowed. */
export function refuseChanges(code: Located, uses: readonly Use[], trail: Trail, caches?: Set<object>): void {
  const self = trail.label === "this" ? trail.value : undefined;
  const change = findChange(code, uses, trail.value, { self, caches });
  if (change) throw refusalOfChange(change, trail);
}

function importOf(code: Located, name: string, value: unknown): Import | undefined {
  const { script } = code;
  const isWorthParsing =
    code instanceof Initializer || (hasInlinedPackages(script) ? mayBeLibrary(value) : mayBeImport(script, name));
  return isWorthParsing ? importOfVariable(script, code.variable(name)) : undefined;
}

/** A bundle is slow to parse, so there the value must first look like a library's. */
function mayBeLibrary(value: unknown): boolean {
  if (!isObject(value)) return true;
  if (typeof value === "function") return ownerOf(value) !== "user" && !builtInName(value);
  if (isMarked(value) || builtInName(value) || !/^(object|opaque)$/.test(typeOfObject(value).kind)) return false;
  if (isModule(value) || !isUsersChain(Object.getPrototypeOf(value))) return true;
  return Object.getOwnPropertyNames(value)
    .slice(0, MEMBERS_SAMPLED)
    .some((key) => {
      const member = ownProperty(value, key)?.value;
      return key === "default" || (typeof member === "function" && mayBeLibrary(member));
    });
}

function checkEnvironment(builder: GraphBuilder, code: Located, uses: readonly Use[], trail: Trail): void {
  const trailOf = ({ node }: Use): Trail => ({ ...trail, place: () => code.placeOf(node) });
  builder.environment.checkUses(uses, trail.value, trailOf, builder.options.rebuilding !== undefined);
}

function encodeGlobal(builder: GraphBuilder, code: Located, uses: readonly Use[], named: Trail): Ref | undefined {
  const name = named.label;
  if (!isPlatformGlobal(name) || isReplacedGlobal(name)) {
    if (name in globalThis)
      return encodeCaptured(builder, code, uses, { ...named, value: Reflect.get(globalThis, name) });
    if (!uses.every((use) => isOnlyInspected(code.facts.tree, use)))
      builder.findings.note(unreadCode(`the global ${name}`));
    if (!builder.shipment.isWorkerInit)
      refuseChanges(
        code,
        uses.filter(({ path }) => path.length === 0),
        named,
      );
    return undefined;
  }

  if (name === "Intl" && localeToShip()) return encodeBuiltIn(builder, { path: [name] });
  const isGlobalObject = name === "globalThis" || name === "global";
  if (isGlobalObject || name === "process") {
    checkEnvironment(builder, code, uses, { ...named, value: isGlobalObject ? globalThis : process });
  }
  const globalNames = isGlobalObject ? uses.flatMap(({ path }) => path[0] ?? []) : [name];
  builder.findings.noteBuiltIn(effectsOfBuiltIn(undefined, [name], { tree: code.facts.tree, uses }));
  const added = globalNames.find((key) => Object.hasOwn(globalThis, key) && !isPlatformGlobal(key));
  if (added && !builder.shipment.isWorkerInit) {
    throw new Refusal(
      { ...named, label: `${name}.${added}` },
      "is set on the driver only",
      "Copy it to a const first.",
    );
  }
  return undefined;
}

/** Whether `Number` means the built-in to this code, wherever the code does not declare that name itself. */
export function hasUsualNumber(code: Located): boolean {
  if (!code.facts.free.has("Number") || code.facts.isClass || code.lookUp("Number")) return false;
  return !(code instanceof Initializer && code.variable("Number")) && !isReplacedGlobal("Number");
}

/** Whether the program has replaced the global, as `globalThis.fetch = myFetch` does. */
function isReplacedGlobal(name: string): boolean {
  const value = dataAt(globalThis, name);
  return typeof value === "function" && !isNative(value) && ownerOf(value) === "user";
}

function encodeLoader(
  builder: GraphBuilder,
  code: Located,
  sources: readonly (AnyNode | undefined)[],
  loading: Loading,
  trail: Trail,
): Ref {
  const modules = sources.map((source): [string, Ref] => {
    const specifier = stringOf(source);
    const imported = { ...loading, ...targetOf(specifier ?? ".", code.script), path: [] };
    if (specifier !== undefined && isByReference(imported, code.script)) {
      return [specifier, encodeImport(builder, imported, code, trail)];
    }
    const label = loading.style === "import" ? "import()" : "require()";
    const reason = "can load only an installed package or one of Node's modules, by a literal name";
    throw new Refusal({ ...trail, label }, reason, "Import it at the top of the file instead.");
  });
  builder.findings.note(unreadCode(loading.style === "import" ? "import()" : "require()"));
  return builder.add({ kind: "loader", modules, isAsync: loading.style === "import" });
}

/** Sends along the methods that the program added to built-ins, as in `Array.prototype.sum = ...`, under these names. */
function encodePatches(builder: GraphBuilder, propertyNames: ReadonlySet<string>, trail: Trail): void {
  const names = propertyNames.has("stringify") ? [...propertyNames, "toJSON"] : propertyNames;
  for (const name of names) {
    if (builder.patchedNames.has(name)) continue;
    builder.patchedNames.add(name);
    for (const target of PATCHABLE) {
      const descriptor = Object.getOwnPropertyDescriptor(target, name);
      const method: unknown = descriptor?.value ?? descriptor?.get;
      if (!descriptor || typeof method !== "function" || isNative(method) || ownerOf(method) !== "user") continue;
      const patched = { parent: trail, label: "a patched built-in" };
      const property = encodeProperty(builder, name, { ...descriptor, configurable: true }, patched);
      builder.setUp.push({ kind: "patch", target: builder.ref(target, patched), property });
    }
  }
}
