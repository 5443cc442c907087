// V8 clones the first object that a literal spreads. That is quick, but on Node 20 a field that is then added
// gives each clone a hidden class of its own, which slows all that touches it. A later spread copies field by field.
import { types } from "node:util";

const ADDING_TO_CLONES_IS_SLOW = process.versions.node.startsWith("20.");

/** The source that `cloned` passed over. No other code runs before `copied` takes it. */
let waiting: unknown;

/** What rewritten literals use. Exactly one of the two gives the source, and the other nothing. */
export const spreadHook: object = {
  /** `names` are the fields that the literal goes on to set, if they are known. */
  cloned(source: unknown, ...names: string[]): unknown {
    if (!ADDING_TO_CLONES_IS_SLOW || hasAll(source, names)) return source;
    waiting = source;
    return undefined;
  },

  copied(): unknown {
    const source = waiting;
    waiting = undefined;
    return source;
  },
};

function hasAll(source: unknown, names: readonly string[]): boolean {
  // A proxy would notice the question.
  if (names.length === 0 || typeof source !== "object" || source === null || types.isProxy(source)) return false;
  return names.every((name) => Object.hasOwn(source, name));
}
