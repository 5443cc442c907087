import { types } from "node:util";
import { SHARED_HANDLE, type SharedHandle } from "../../core/shared-handle.ts";
import { Refusal, type Trail } from "../refusal.ts";
import { Closure, type Located, ownerOf } from "../runtime/closure.ts";
import { isMarked, isObject } from "../runtime/members.ts";
import { isCall, splitPath } from "../syntax/syntax-tree.ts";
import { RESULT, type Step, type Use, usesOfPattern } from "../syntax/uses.ts";
import { isUsers, memberOf, valueOfName, valuesAt } from "./captured-values.ts";
import { findChange, refusalOfChange } from "./mutation.ts";

/** A broadcast is frozen on workers. Strict code that writes to it throws there, but other code would go on. */
export function refuseIgnoredWrites(code: Located, uses: readonly Use[], trail: Trail): void {
  if (!isBroadcast(trail.value)) return;
  const write = uses.find(({ kind, path }) => kind === "write" && path[0] === "value" && !path.includes(RESULT));
  if (!write || code.isStrict) return;
  const place = (): string => code.placeOf(write.node);
  throw new Refusal({ ...trail, place }, "it changes, though a broadcast is read-only", "Change a copy of it.");
}

export interface WatchedBroadcast {
  readonly handle: object;
  readonly name: string;
  /** The objects go to a function that the text does not name. That matters only if the graph holds a package. */
  readonly onlyWithPackages: boolean;
}

type Receiver = "mayIgnoreFreezing" | "unknown" | "safe";

const HOLDERS = /^(Property|ObjectExpression|ArrayExpression|SpreadElement)$/;
/** A method with one of these names, on a value that is not known, is taken for the built-in one. */
const BUILT_IN_PROTOTYPES = [Array.prototype, Map.prototype, Set.prototype, String.prototype];

/** The broadcasts whose objects the code hands to a library, or to a function that is not strict and writes to them. */
export function* broadcastsToWatch(code: Located, trail: Trail): Generator<WatchedBroadcast> {
  for (const [name, uses] of code.facts.free) {
    const found = code.lookUp(name);
    for (const use of typeof found === "object" ? uses : []) {
      const at = use.path.indexOf("value");
      if (at < 0) continue;
      for (const handle of handlesAt((found as { value: unknown }).value, use.path.slice(0, at))) {
        const inside = uses
          .filter(({ path }) => path[at] === "value")
          .map((other) => ({ ...other, path: other.path.slice(at + 1) }));
        const own = { ...use, path: use.path.slice(at + 1) };
        if (use.kind !== "read" && /^(test|exec)$/.test(own.path.at(-1) ?? "")) {
          const change = findChange(code, inside, handle.value, {});
          if (change?.isPatternPosition) throw refusalOfChange(change, { parent: trail, label: name });
        }
        const receiver = receiverOf(code, own, new Set());
        if (receiver === "safe" || !valuesAt(handle.value, own.path)?.length) continue;
        yield { handle, name, onlyWithPackages: receiver === "unknown" };
      }
    }
  }
}

function handlesAt(root: unknown, path: readonly Step[]): { readonly value: unknown }[] {
  const value = path.reduce((holder, key) => (key === undefined ? undefined : memberOf(holder, key)), root);
  return isBroadcast(value) ? [value] : [];
}

function receiverOf(code: Located, use: Use, followed: Set<unknown>): Receiver {
  if (use.kind === "write") return code.isStrict ? "safe" : "mayIgnoreFreezing";
  if (use.kind === "call" || use.node.type === "Property") return "safe";
  const { tree } = code.facts;
  // The object goes wherever a literal that holds it goes.
  let { node } = use;
  while (HOLDERS.test(tree.parentOf(node).type)) node = tree.parentOf(node);
  const call = tree.parentOf(node);
  if (followed.has(node)) return "safe";
  followed.add(node);
  if (node !== use.node && call.type === "VariableDeclarator") {
    const handedOn = usesOfPattern(tree, call.id).filter(({ kind }) => kind === "argument");
    return worstOf(code, handedOn, followed);
  }
  if (!isCall(call) || call.callee === node) return "safe";
  const { root, path } = splitPath(call.callee);
  const callee = path.reduce(memberOf, valueOfName(code, root));
  if (typeof callee !== "function") {
    const method = path.at(-1) ?? "";
    return BUILT_IN_PROTOTYPES.some((prototype) => Object.hasOwn(prototype, method)) ? "safe" : "unknown";
  }
  if (callee === Function.prototype.call || callee === Function.prototype.apply) return "unknown";
  if (!isUsers(callee)) return types.isProxy(callee) || ownerOf(callee) === "package" ? "mayIgnoreFreezing" : "safe";
  const helper = new Closure(callee);
  const uses = helper.facts.parameterUses(call.arguments.indexOf(node as never));
  return worstOf(helper, uses, followed);
}

function worstOf(code: Located, uses: readonly Use[], followed: Set<unknown>): Receiver {
  const receivers = uses.map((use) => receiverOf(code, use, followed));
  return (["mayIgnoreFreezing", "unknown"] as const).find((worst) => receivers.includes(worst)) ?? "safe";
}

function isBroadcast(value: unknown): value is { readonly value: unknown } {
  if (!isObject(value) || !isMarked(value)) return false;
  return (Reflect.get(value, SHARED_HANDLE) as SharedHandle | undefined)?.kind === "broadcast";
}
