import { types } from "node:util";
import { SHARED_HANDLE, type SharedHandle } from "../../core/shared-handle.ts";
import { Refusal, type Trail } from "../refusal.ts";
import { Closure, type Located, ownerOf } from "../runtime/closure.ts";
import { isMarked, isObject } from "../runtime/members.ts";
import { type CallSyntax, splitPath } from "../syntax/syntax-tree.ts";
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

/** The broadcasts whose objects the code hands to a library, or to a function that is not strict and writes to them. */
export function* broadcastsToWatch(code: Located, trail: Trail): Generator<[handle: object, name: string]> {
  for (const [name, uses] of code.facts.free) {
    const found = code.lookUp(name);
    for (const use of typeof found === "object" ? uses : []) {
      const at = use.path.indexOf("value");
      if (at < 0 || use.kind === "read") continue;
      for (const handle of handlesAt((found as { value: unknown }).value, use.path.slice(0, at))) {
        const inside = uses
          .filter(({ path }) => path[at] === "value")
          .map((other) => ({ ...other, path: other.path.slice(at + 1) }));
        const own = { ...use, path: use.path.slice(at + 1) };
        if (/^(test|exec)$/.test(own.path.at(-1) ?? "")) {
          const change = findChange(code, inside, handle.value, {});
          if (change?.isPatternPosition) throw refusalOfChange(change, { parent: trail, label: name });
        }
        if (mayIgnoreFreezing(code, own, new Set()) && valuesAt(handle.value, own.path)?.length) yield [handle, name];
      }
    }
  }
}

function handlesAt(root: unknown, path: readonly Step[]): { readonly value: unknown }[] {
  const value = path.reduce((holder, key) => (key === undefined ? undefined : memberOf(holder, key)), root);
  return isBroadcast(value) ? [value] : [];
}

function mayIgnoreFreezing(code: Located, { kind, node }: Use, followed: Set<unknown>): boolean {
  if (kind === "write") return !code.isStrict;
  if (kind !== "argument") return false;
  const call = code.facts.tree.parentOf(node) as CallSyntax;
  const { root, path } = splitPath(call.callee);
  const callee = path.reduce(memberOf, valueOfName(code, root));
  if (typeof callee !== "function" || followed.has(call)) return false;
  followed.add(call);
  if (!isUsers(callee)) return types.isProxy(callee) || ownerOf(callee) === "package";
  const helper = new Closure(callee);
  const uses = helper.facts.parameterUses(call.arguments.indexOf(node as never));
  return uses.some((use) => mayIgnoreFreezing(helper, use, followed));
}

function isBroadcast(value: unknown): value is { readonly value: unknown } {
  if (!isObject(value) || !isMarked(value)) return false;
  return (Reflect.get(value, SHARED_HANDLE) as SharedHandle | undefined)?.kind === "broadcast";
}
