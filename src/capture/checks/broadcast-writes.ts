import { types } from "node:util";
import type { AnyNode } from "acorn";
import { SHARED_HANDLE, type SharedHandle } from "../../core/shared-handle.ts";
import { isObject } from "../../core/value-kind.ts";
import { Refusal, type Trail } from "../refusal.ts";
import { Closure, type Located, ownerOf } from "../runtime/closure.ts";
import { isMarked } from "../runtime/members.ts";
import { isCall, isFunction, type SyntaxTree, splitPath } from "../syntax/syntax-tree.ts";
import { RESULT, type Step, type Use } from "../syntax/uses.ts";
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
  /** This looks through the broadcast's data, so it is asked last. */
  needsWatch(graphHasPackages: boolean): boolean;
}

/** Who gets an object. If the text does not show that, it may be any package that the graph holds. */
type Receiver = "mayIgnoreFreezing" | "unknown" | "safe";

const HOLDERS = /^(Property|ObjectExpression|ArrayExpression|SpreadElement)$/;
/** These methods give a primitive, or an item whose own uses are traced. */
const LOOK_UPS = /^(get|at|has|includes|indexOf|join|keys|test|exec)$/;
/** These report a failed write only by their result. */
const QUIET_WRITERS: readonly unknown[] = [Reflect.set, Reflect.deleteProperty, Reflect.defineProperty];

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
        const receiver = isResultOf(code, own) && !trail.parent ? "safe" : receiverOf(code, own, new Set());
        if (receiver === "safe") continue;
        const path = use.kind === "call" ? own.path.slice(0, -1) : own.path;
        const needsWatch = (graphHasPackages: boolean): boolean =>
          (graphHasPackages || receiver !== "unknown") && !!valuesAt(handle.value, path)?.length;
        yield { handle, name, needsWatch };
      }
    }
  }
}

function handlesAt(root: unknown, path: readonly Step[]): { readonly value: unknown }[] {
  const value = path.reduce((holder, key) => (key === undefined ? undefined : memberOf(holder, key)), root);
  return isBroadcast(value) ? [value] : [];
}

/** The outermost literal that holds the node, or else the node. An object goes wherever that goes. */
function holderOf(tree: SyntaxTree, node: AnyNode): AnyNode {
  const parent = tree.parentOf(node);
  return HOLDERS.test(parent.type) ? holderOf(tree, parent) : node;
}

/** A worker copies the records that a function gives before a library can get them. */
function isResultOf({ facts: { tree, node: fn } }: Located, { node }: Use): boolean {
  const parent = tree.parentOf(holderOf(tree, node));
  return parent === fn || (parent.type === "ReturnStatement" && [...tree.ancestorsOf(parent)].find(isFunction) === fn);
}

function receiverOf(code: Located, { kind, node, path, isFollowed }: Use, followed: Set<unknown>): Receiver {
  if (kind === "write") return code.isStrict ? "safe" : "mayIgnoreFreezing";
  if (kind === "call") return LOOK_UPS.test(path.at(-1) ?? "") ? "safe" : "unknown";
  if (isFollowed || followed.has(node)) return "safe";
  followed.add(node);
  const { tree } = code.facts;
  const argument = holderOf(tree, node);
  const call = tree.parentOf(argument);
  if (!isCall(call)) return call.type === "BinaryExpression" ? "safe" : "unknown";
  const called = splitPath(call.callee);
  const callee = called.path.reduce(memberOf, valueOfName(code, called.root));
  if (typeof callee !== "function") return "unknown";
  if (!isUsers(callee)) {
    const isLibrary = types.isProxy(callee) || ownerOf(callee) === "package";
    return isLibrary || QUIET_WRITERS.includes(callee) ? "mayIgnoreFreezing" : "unknown";
  }
  const helper = new Closure(callee);
  const uses = helper.facts.parameterUses(call.arguments.indexOf(argument as never));
  const receivers = uses.map((use) => receiverOf(helper, use, followed));
  return (["mayIgnoreFreezing", "unknown"] as const).find((worst) => receivers.includes(worst)) ?? "safe";
}

function isBroadcast(value: unknown): value is { readonly value: unknown } {
  if (!isObject(value) || !isMarked(value)) return false;
  return (Reflect.get(value, SHARED_HANDLE) as SharedHandle | undefined)?.kind === "broadcast";
}
