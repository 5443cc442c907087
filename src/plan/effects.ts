import { type Exchange, limitsOf, type Operation, shippedIn } from "./operation.ts";
import type { Effects } from "./shipped-value.ts";
import type { Sink } from "./sink.ts";

export type { Effects };

export const NO_EFFECTS: Effects = {
  usesRandom: false,
  readsClock: false,
  makesCalls: false,
  mayRead: false,
  mayWrite: false,
  runsUnreadCode: false,
  mayReachVaryingCode: false,
};

/** The effects of code that Hibana cannot read. Nothing is known, so anything is possible. */
export function unreadCode(cause: string): Effects {
  return { ...NO_EFFECTS, mayRead: true, mayWrite: true, runsUnreadCode: true, cause };
}

/** The effects of code that is known to call the outside world. */
export function outsideCalls(cause: string): Effects {
  return { ...NO_EFFECTS, makesCalls: true, mayRead: true, mayWrite: true, cause };
}

/** The effects of running both. */
export function combineEffects(a: Effects, b: Effects): Effects {
  if (a === NO_EFFECTS || a === b) return b;
  if (b === NO_EFFECTS) return a;
  return {
    usesRandom: a.usesRandom || b.usesRandom,
    readsClock: a.readsClock || b.readsClock,
    makesCalls: a.makesCalls || b.makesCalls,
    mayRead: a.mayRead || b.mayRead,
    mayWrite: a.mayWrite || b.mayWrite,
    runsUnreadCode: a.runsUnreadCode || b.runsUnreadCode,
    mayReachVaryingCode: a.mayReachVaryingCode || b.mayReachVaryingCode,
    cause: a.cause ?? b.cause,
  };
}

/** The effects of one operation or sink, without those of its inputs. */
export function effectsOf(part: Operation | Exchange | Sink): Effects {
  const shipped = [...shippedIn(part), ...("routing" in part ? shippedIn(part.routing) : [])];
  const all = shipped.map(({ effects }) => effects);
  if ("type" in part && part.type === "custom") all.unshift(outsideCalls("a custom source"));
  if ("type" in part && part.type === "pipe") all.unshift(outsideCalls("pipe"));
  if ("kind" in part && limitsOf(part)?.makesCalls) all.push({ ...NO_EFFECTS, makesCalls: true });
  return all.reduce(combineEffects, NO_EFFECTS);
}

/** Whether a second run is known to repeat calls, or to give other records. `mayVary` says what is merely possible. */
export function isUnrepeatable({ usesRandom, readsClock, makesCalls }: Effects): boolean {
  return usesRandom || readsClock || makesCalls;
}

/** False only if it is proven that a second run gives the same records. */
export function mayVary(effects: Effects): boolean {
  return effects.usesRandom || effects.runsUnreadCode || effects.mayReachVaryingCode || !dependsOnInputsAlone(effects);
}

/** The last two also cover the code that a function reaches without capturing it, such as its records' methods. */
export function mayRunUnreadCode({ runsUnreadCode, mayWrite, mayReachVaryingCode }: Effects): boolean {
  return runsUnreadCode || mayWrite || mayReachVaryingCode;
}

/** Whether it is proven that nothing outside could notice a second run. */
export function isSafeToCopy({ makesCalls, mayWrite }: Effects): boolean {
  return !makesCalls && !mayWrite;
}

/** Whether it is proven that the records follow from the inputs and from random numbers alone. */
export function dependsOnInputsAlone({ readsClock, mayRead }: Effects): boolean {
  return !readsClock && !mayRead;
}
