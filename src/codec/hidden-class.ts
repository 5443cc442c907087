import { types } from "node:util";
import { setFlagsFromString } from "node:v8";

// Looking for symbol keys, and for an array's holes and named properties, costs more than storing a record does.
// V8 already knows the answer: objects with one hidden class have one prototype and the same named properties.

interface HiddenClasses {
  /** False where the hidden class says too little: for a dictionary, or an array that may have holes. */
  isTelling(value: object): boolean;
  areSame(a: object, b: object): boolean;
}

/** Until `consultHiddenClasses` is called, every object is looked at in full. */
export const hiddenClasses: HiddenClasses = { isTelling: () => false, areSame: () => false };

const THROUGH_V8 = `return {
  isTelling: (value) =>
    !isProxy(value) && %HasFastProperties(value) && (!Array.isArray(value) || %HasFastPackedElements(value)),
  areSame: (a, b) => %HaveSameMap(a, b),
};`;

/** For a worker's process only: a library must not change its host's V8 flags. */
export function consultHiddenClasses(): void {
  setFlagsFromString("--allow-natives-syntax");
  try {
    Object.assign(hiddenClasses, new Function("isProxy", THROUGH_V8)(types.isProxy));
  } catch {
    // V8 does not promise these functions. Without them, records are stored just the same, only more slowly.
  }
}
