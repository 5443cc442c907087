// Finds the user's code, in any file and whether or not it has run, that may change a package or a library's object.

import { isBuiltin } from "node:module";
import { types } from "node:util";
import type { AnyNode } from "acorn";
import { isObject } from "../../core/value-kind.ts";
import type { StatePlace } from "../../plan/library-state.ts";
import type { Located } from "../runtime/closure.ts";
import { CHANGES } from "../runtime/declarations.ts";
import { isModule } from "../runtime/members.ts";
import type { Script } from "../runtime/scripts.ts";
import { type CallSyntax, splitPath } from "../syntax/syntax-tree.ts";
import { RESULT, type Step, type Use } from "../syntax/uses.ts";
import { importOfExpression } from "./imports.ts";
import {
  type Call,
  changesCollection,
  type Held,
  heldAt,
  type KeptPlace,
  memberOf,
  placesKeptBy,
  setterCall,
  signatureOf,
} from "./kept-state.ts";
import { loadedImport } from "./loaded-import.ts";
import { CONFIGURES, isStatement, OBJECT_WRITERS, userNodesOf, userScripts } from "./package-set-up.ts";
import { findPackage } from "./packages.ts";

/** Something that code does with a part of a value. */
export interface Act extends Pick<Use, "path" | "kind" | "node"> {
  readonly script: Script;
  /** The code may be about another value, which only has members of the same names. */
  readonly isLookalike?: boolean;
}

/** A place that an act may have changed. */
export interface Suspect {
  readonly act: Act;
  readonly place: StatePlace;
  /** The library's function that the act gives arguments to. */
  readonly callee?: unknown;
  /** The act is a call that is made for its result, and has no name of set-up. */
  readonly looksLikeUse?: boolean;
}

const UNKNOWN_OBJECT = {};

const keptByRoot = new WeakMap<object, WeakMap<object, Map<string, KeptPlace[]>>>();
const actsByScript = new WeakMap<Script, Act[]>();

/** Uses as acts. Compilers write a call of an import as `(0, module.name)(...)`. */
export function actsOf(script: Script, uses: readonly Use[]): Act[] {
  return uses
    .filter(({ path, kind, isFollowed }) => !path.includes(RESULT) && !(kind === "read" && isFollowed))
    .map(({ path, kind, node }) => {
      const parent = script.tree.parentOf(node);
      const isCallee = parent.type === "SequenceExpression" && callAround(script, parent)?.callee === parent;
      return isCallee ? { script, path, kind: "call", node: parent } : { script, path, kind, node };
    });
}

/**
 * `acts` have paths from `root`. Where they pass a value on, it may end up under any name, so all code is suspected that
 * would fit the value. `code` is what `loadedImport` takes.
 */
export function suspectsOf(root: object, acts: readonly Act[], code: readonly Located[]): Suspect[] {
  const whole: Held = { value: root, place: [] };
  const passedOn = new Map<unknown, Held>();
  for (const { kind, path } of acts) {
    const held = kind === "read" || kind === "argument" ? heldAt(whole, path) : undefined;
    const withDefault =
      held && isObject(held.value) && isModule(held.value) ? [held, memberOf(held, "default")] : [held];
    for (const each of withDefault)
      if (each && isObject(each.value) && !each.isEnclosing) passedOn.set(each.value, each);
  }
  const lookalikes = [...passedOn.values()].flatMap((held) =>
    userScripts()
      .flatMap(lookalikeActsIn)
      .flatMap((act) => suspectsOfAct(root, held, act, code)),
  );
  return [...acts.flatMap((act) => suspectsOfAct(root, whole, act, code)), ...lookalikes];
}

function suspectsOfAct(root: object, from: Held, act: Act, code: readonly Located[]): Suspect[] {
  const { kind, path, script, node } = act;
  const at = (held: Held | undefined): Suspect[] => (held?.place ? [{ act, place: held.place }] : []);
  const keptBy = (call: Call, isPlugIn = false): Suspect[] =>
    keptPlaces(root, call, isPlugIn)
      .filter(({ mayBeScratch }) => !(mayBeScratch && looksLikeUse(act)))
      .map(({ place }) => ({ act, place, callee: call.callee.value, looksLikeUse: looksLikeUse(act) }));
  const [holder, held] = [heldAt(from, path.slice(0, -1)), heldAt(from, path)];
  if (!holder) return [];

  if (kind === "write" && path.length > 0) {
    const setter = setterCall(holder, path.at(-1), { held: [], sources: [0] });
    if (setter) return keptBy(setter);
    return act.isLookalike && held?.value === undefined ? [] : at(held);
  }
  const call = callAround(script, node);
  if (!call || !held || !isObject(held.value)) return [];
  if (kind === "call") {
    if (changesCollection(holder, path.at(-1))) return at(holder);
    const receiver = path.length === 0 || node.type === "SequenceExpression" ? [] : [holder];
    return keptBy({ callee: held, receiver, args: call.arguments.map((_, index) => ({ held: [], sources: [index] })) });
  }
  if (call.arguments[0] !== node) return [];
  if (OBJECT_WRITERS.test(script.tree.textOf(call.callee))) return act.isLookalike && path.length === 0 ? [] : at(held);
  const plugIn = plugInCall(script, call, held, code);
  return plugIn ? keptBy(plugIn, true) : [];
}

function looksLikeUse({ kind, path, script: { tree }, node }: Act): boolean {
  const name = path.at(-1) ?? "";
  return kind === "call" && !isStatement(tree, tree.parentOf(node)) && !CONFIGURES.test(name) && !CHANGES.test(name);
}

/** `addFormats(ajv)`: a package's function that is given `held` first. */
function plugInCall(script: Script, call: CallSyntax, held: Held, code: readonly Located[]): Call | undefined {
  const imported = importOfExpression(script, call.callee);
  const loaded = imported && loadedImport(imported, script, code);
  const callee = loaded && heldAt({ value: loaded.exports, place: undefined }, loaded.pathOf(imported.path));
  return callee && { callee, receiver: [], args: [{ held: [held], sources: [] }] };
}

/** Whether the call gives its first argument to a package's function that changes it. That object may be out of reach. */
export function isPlugInCall(script: Script, call: CallSyntax, code: readonly Located[], value?: unknown): boolean {
  const held = isObject(value) ? { value, place: [] } : { value: UNKNOWN_OBJECT, place: [], isEnclosing: true };
  const plugIn = call.type === "CallExpression" ? plugInCall(script, call, held, code) : undefined;
  return !!plugIn && !types.isAsyncFunction(plugIn.callee.value) && keptPlaces(held.value, plugIn, true).length > 0;
}

function keptPlaces(root: object, call: Call, isPlugIn: boolean): KeptPlace[] {
  const { value: fn, place } = call.callee;
  if (typeof fn !== "function") return [];
  const byFunction = keptByRoot.get(root) ?? new WeakMap<object, Map<string, KeptPlace[]>>();
  const bySignature = byFunction.get(fn) ?? new Map<string, KeptPlace[]>();
  keptByRoot.set(root, byFunction.set(fn, bySignature));
  const signature = JSON.stringify(place) + signatureOf(call);
  if (!bySignature.has(signature)) bySignature.set(signature, placesKeptBy(call, isPlugIn));
  return bySignature.get(signature) as KeptPlace[];
}

function callAround({ tree }: Script, node: AnyNode): CallSyntax | undefined {
  const parent = tree.parentOf(node);
  return parent.type === "CallExpression" ? parent : undefined;
}

/** In `this.api.defaults.timeout = 5`, the value may be `this.api`, or `this.api.defaults`. Each gives an act. */
function lookalikeActsIn(script: Script): Act[] {
  const acts = actsByScript.get(script) ?? userNodesOf(script).flatMap((node) => lookalikeActsAt(script, node));
  actsByScript.set(script, acts);
  return acts;
}

function lookalikeActsAt(script: Script, node: AnyNode): Act[] {
  const { tree } = script;
  const acts = (kind: Act["kind"], at: AnyNode, chain: AnyNode, ending: Step[], shortest: number): Act[] => {
    const { root, path } = splitPath(chain);
    if (root.type === "Identifier" ? !tree.variableOf(root) : !/^(This|Call|Member)Expression$/.test(root.type))
      return [];
    // What code does through a package's own import is known exactly.
    const imported = importOfExpression(script, root);
    if (imported && (isBuiltin(imported.specifier) || findPackage(imported, script.folder))) return [];
    const suffixes = [...path.map((_, index) => path.slice(index)), []].filter(({ length }) => length >= shortest);
    // `this` is one of the user's own objects.
    const possible = root.type === "ThisExpression" ? suffixes.slice(1) : suffixes;
    return possible.map((suffix) => ({ script, kind, node: at, path: [...suffix, ...ending], isLookalike: true }));
  };
  if (node.type === "AssignmentExpression" && node.left.type === "MemberExpression") {
    const { left } = node;
    return splitPath(left).root === left
      ? acts("write", left, left.object, [undefined], 1)
      : acts("write", left, left, [], 1);
  }
  if (node.type !== "CallExpression") return [];
  const [first] = node.arguments;
  const isReturned = /^(ReturnStatement|ArrowFunctionExpression)$/.test(tree.parentOf(node).type);
  const given = first && (isStatement(tree, node) || isReturned) ? acts("argument", first, first, [], 0) : [];
  return [...acts("call", node.callee, node.callee, [], 1), ...given];
}
