import { SHARED_HANDLE, type SharedHandle } from "../../core/shared-handle.ts";
import { Refusal, type Trail } from "../refusal.ts";
import type { Located } from "../runtime/closure.ts";
import { isMarked, isObject } from "../runtime/members.ts";
import { RESULT, type Use } from "../syntax/uses.ts";

/** A broadcast is frozen on workers. Strict code that writes to it throws there, but other code would go on. */
export function refuseIgnoredWrites(code: Located, uses: readonly Use[], trail: Trail): void {
  if (!isBroadcast(trail.value)) return;
  const write = uses.find(({ kind, path }) => kind === "write" && path[0] === "value" && !path.includes(RESULT));
  if (!write || code.isStrict) return;
  const place = (): string => code.placeOf(write.node);
  throw new Refusal({ ...trail, place }, "it changes, though a broadcast is read-only", "Change a copy of it.");
}

function isBroadcast(value: unknown): boolean {
  if (!isObject(value) || !isMarked(value)) return false;
  return (Reflect.get(value, SHARED_HANDLE) as SharedHandle | undefined)?.kind === "broadcast";
}
